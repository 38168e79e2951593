"""The coding agent: its brief, its process in the sandbox, and its way to a model."""
