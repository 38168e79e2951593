"""What runs inside the sandbox. It observes one tree and judges nothing.

It uses the standard library alone and runs on Python 3.9 and later, under the project's interpreter.
Its imports are relative, because it is loaded under a name that no project's package can have.
"""
