"""Durable queues and the worker that empties them. Nothing else imports DBOS."""
