"""The containers in which all of a pull request's code runs."""
