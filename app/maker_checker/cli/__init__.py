"""The `maker-checker` command."""
