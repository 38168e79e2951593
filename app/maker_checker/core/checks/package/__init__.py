"""Whether the package that users install still works."""
