"""The App's comments on pull requests. Each carries a hidden key, so that it is edited rather than repeated."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from maker_checker.github.api import Api, Request
from maker_checker.github.limits import COMMENT_BYTES, fit
from maker_checker.github.models import AppIdentity, Comment


@dataclass(frozen=True)
class Comments:
    api: Api
    path: str
    identity: Callable[[], AppIdentity]

    def find(self, number: int, key: str) -> Comment | None:
        # Anyone can type the marker, so the author counts too.
        ours = self.identity().bot_login
        comments = self.api.pages(f"{self.path}/issues/{number}/comments", Comment)
        return next((c for c in comments if c.user.login == ours and c.body.startswith(_marker(key))), None)

    def put(self, number: int, key: str, body: str) -> Comment:
        """Create the comment that has this key, or bring it up to date."""
        text = fit(f"{_marker(key)}\n{body}", COMMENT_BYTES)
        existing = self.find(number, key)
        if existing is None:
            request = Request("POST", f"{self.path}/issues/{number}/comments", body={"body": text})
            return self.api.call(request, Comment, done=lambda: self.find(number, key))
        if existing.body == text:
            return existing
        return self.api.call(
            Request("PATCH", f"{self.path}/issues/comments/{existing.id}", body={"body": text}), Comment
        )


def _marker(key: str) -> str:
    return f"<!-- maker-checker:{quote(key)} -->"
