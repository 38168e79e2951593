"""How a request to GitHub can fail. The messages hold no secret, so they may be shown and logged."""

from maker_checker.core.errors import UserError


class GitHubError(UserError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class CredentialsError(GitHubError):
    pass


class ForbiddenError(GitHubError):
    """A permission is missing, or the installation is suspended."""


class NotFoundError(GitHubError):
    """It does not exist, or the App may not see it."""


class RejectedError(GitHubError):
    """GitHub found the request invalid."""


class UnavailableError(GitHubError):
    """An outage or a rate limit. The same work may succeed after `retry_after` seconds."""

    def __init__(
        self, message: str, status: int | None = None, retry_after: float = 0, *, is_guess: bool = False
    ) -> None:
        super().__init__(message, status)
        self.retry_after = retry_after
        self.is_guess = is_guess
        """GitHub did not say how long to wait."""
