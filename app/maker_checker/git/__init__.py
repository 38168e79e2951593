"""Repositories, through the `git` program."""
