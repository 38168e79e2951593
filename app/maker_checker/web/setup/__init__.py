"""The page that creates the GitHub App. It exists only while the service has none."""

from maker_checker.web.setup.flow import Setup

__all__ = ["Setup"]
