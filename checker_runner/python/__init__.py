"""The steps for Python projects."""
