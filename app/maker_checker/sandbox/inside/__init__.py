"""The first process of every container. It uses the standard library alone, and runs on Python 3.9 and later."""
