"""Runs each pull request against a contract, gates the merge, and keeps what it learned."""
