"""`python -m demo`: the real service checks pull requests on a local stand-in for GitHub."""
