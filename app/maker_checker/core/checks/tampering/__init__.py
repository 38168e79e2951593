"""Whether the tests were bent to fit the change."""
