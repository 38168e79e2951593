"""One repository as the App sees it, with its pull requests and comments."""

import base64
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from urllib.parse import quote

from maker_checker.git.repository import Remote
from maker_checker.github import models
from maker_checker.github.api import Api, InstallationSigner, Request
from maker_checker.github.checks import Checks
from maker_checker.github.errors import ForbiddenError, GitHubError, NotFoundError

NEW_TOKEN_PAUSES = (3, 10, 30)
"""The seconds between tries while git refuses a new token, which can take a while to reach GitHub's git servers."""
_NOT_IN_INSTALLATION = 422
"""GitHub's answer to a request for a token for a repository that the installation lacks."""


@dataclass(frozen=True)
class Pulls:
    api: Api
    path: str

    def get(self, number: int) -> models.PullRequest:
        return self.api.get(f"{self.path}/pulls/{number}", models.PullRequest)

    def open_with_head(self, sha: str) -> list[models.PullRequest]:
        """Find the open pull requests with this head commit. Check events omit pull requests from forks."""
        pulls = self.api.pages(f"{self.path}/pulls", models.PullRequest, state="open")
        return [pull for pull in pulls if pull.head.sha == sha]

    def open_with_base(self, branch: str) -> list[models.PullRequest]:
        return list(self.api.pages(f"{self.path}/pulls", models.PullRequest, state="open", base=branch))


@dataclass(frozen=True)
class Comments:
    api: Api
    path: str
    identity: Callable[[], models.AppIdentity]

    def find(self, number: int, key: str) -> models.Comment | None:
        # Anyone can type the marker, so the author counts too.
        ours = self.identity().bot_login
        comments = self.api.pages(f"{self.path}/issues/{number}/comments", models.Comment)
        return next((c for c in comments if c.user.login == ours and c.body.startswith(_marker(key))), None)

    def put(self, number: int, key: str, body: str) -> models.Comment:
        """Create the comment that has this key, or bring it up to date."""
        text = models.fit_field(f"{_marker(key)}\n{body}", models.COMMENT_BYTES)
        existing = self.find(number, key)
        if existing is None:
            request = Request("POST", f"{self.path}/issues/{number}/comments", body={"body": text})
            return self.api.call(request, models.Comment, done=lambda: self.find(number, key))
        if existing.body == text:
            return existing
        return self.api.call(
            Request("PATCH", f"{self.path}/issues/comments/{existing.id}", body={"body": text}), models.Comment
        )


def _marker(key: str) -> str:
    return f"<!-- maker-checker:{quote(key)} -->"


class _Access(models.ResponseModel):
    permission: models.Permission


class _Rule(models.ResponseModel):
    type: str


class _Branch(models.ResponseModel):
    protected: bool


class _Commit(models.ResponseModel):
    sha: str


class _File(models.ResponseModel):
    encoding: str = ""
    content: str = ""


class GitHubRepository:
    def __init__(
        self, app: Api, identity: Callable[[], models.AppIdentity], github_url: str, ref: models.RepositoryRef
    ) -> None:
        self.ref = ref
        self.html_url = f"{github_url}/{quote(ref.full_name)}"
        self._app = app
        self._api = Api(app.connection, InstallationSigner(app, ref.installation_id, ref.id))
        self._path = f"/repos/{quote(ref.full_name)}"
        self.pulls = Pulls(self._api, self._path)
        self.checks = Checks(self._api, self._path, identity)
        self.comments = Comments(self._api, self._path, identity)

    def remote(self, *, write: bool = False) -> Remote:
        """Return a remote for one job. It gets a new token, because git cannot renew an expired one."""
        permissions = {"contents": "write" if write else "read"}
        signer = InstallationSigner(self._app, self.ref.installation_id, self.ref.id, permissions)
        pauses = list(NEW_TOKEN_PAUSES)

        def wait_for_token() -> bool:
            if not pauses:
                return False
            self._app.connection.sleep(pauses.pop(0))
            return True

        return Remote(f"{self.html_url}.git", signer.token(), wait_for_token)

    def file_of_sibling(self, name: str, paths: Iterable[str]) -> tuple[str, bytes] | None:
        """Read the first of `paths` on the default branch of another repository of this owner.

        Returns None if there is no such file or repository, or if the App is not installed on it.
        """
        full_name = f"{self.ref.full_name.partition('/')[0]}/{name}"
        signer = InstallationSigner(self._app, self.ref.installation_id, name, {"contents": "read"})
        for path in paths:
            try:
                file = Api(self._app.connection, signer).get(f"/repos/{quote(f'{full_name}/contents/{path}')}", _File)
            except NotFoundError:
                continue
            except ForbiddenError as error:
                if error.status == _NOT_IN_INSTALLATION:
                    return None
                raise
            if file.encoding != "base64":
                raise GitHubError(f"Cannot read {path} in {full_name}: it is too large, or not a plain file.")
            return path, base64.b64decode(file.content)
        return None

    def permission(self, login: str) -> models.Permission:
        """Return a user's access, also through teams and organisations. Maintainers have `write`, triagers `read`."""
        try:
            return self._api.get(f"{self._path}/collaborators/{quote(login, safe='')}/permission", _Access).permission
        except NotFoundError:
            return "none"

    def branch_rules(self, branch: str) -> list[str]:
        """Return the types of the ruleset rules that apply to a branch, even one that does not exist yet."""
        return [rule.type for rule in self._api.pages(f"{self._path}/rules/branches/{quote(branch, safe='')}", _Rule)]

    def is_protected(self, branch: str) -> bool | None:
        """Tell whether a branch is protected, or return None if there is no such branch."""
        try:
            return self._api.get(f"{self._path}/branches/{quote(branch, safe='')}", _Branch).protected
        except NotFoundError:
            return None

    def create_commit(self, message: str, tree: str, parent: str) -> str:
        """With no author or committer given, the commit is the App's, and GitHub signs it."""
        body = {"message": message, "tree": tree, "parents": [parent]}
        return self._api.call(Request("POST", f"{self._path}/git/commits", body=body), _Commit).sha

    def fast_forward(self, branch: str, commit: str) -> None:
        path = f"{self._path}/git/refs/{quote(f'heads/{branch}', safe='')}"
        self._api.call(Request("PATCH", path, body={"sha": commit, "force": False}), models.ResponseModel)
