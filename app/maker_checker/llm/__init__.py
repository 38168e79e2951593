"""The Checker's model. pydantic-ai takes seconds to import, so only `asking.ask` brings it in."""
