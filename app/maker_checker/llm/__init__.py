"""The model Checker. Only `conversation.py` and `providers.py` import pydantic-ai, and only once a model is asked."""
