"""The REST operations that the fake serves, by their ids in GitHub's OpenAPI description."""

from fake_github.rest import apps, checks, repos

OPERATIONS = apps.OPERATIONS | checks.OPERATIONS | repos.OPERATIONS
