"""The database: histories, what waits for the knowledge branch, and the workers' heartbeats."""
