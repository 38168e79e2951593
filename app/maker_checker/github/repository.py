"""One repository, as the App sees it."""

from collections.abc import Callable
from urllib.parse import quote

from maker_checker.git.repository import Remote
from maker_checker.github.api import Api
from maker_checker.github.checks import Checks
from maker_checker.github.comments import Comments
from maker_checker.github.errors import NotFoundError
from maker_checker.github.models import Answer, AppIdentity, Permission, RepositoryRef
from maker_checker.github.pulls import Pulls
from maker_checker.github.tokens import InstallationSigner


class _Access(Answer):
    permission: Permission


class _Rule(Answer):
    type: str


class _Branch(Answer):
    protected: bool


class GitHubRepository:
    def __init__(self, app: Api, identity: Callable[[], AppIdentity], github_url: str, ref: RepositoryRef) -> None:
        self.ref = ref
        self.html_url = f"{github_url}/{quote(ref.full_name)}"
        self._app = app
        self._api = Api(app.connection, InstallationSigner(app, ref.installation_id, ref.id))
        self._path = f"/repos/{quote(ref.full_name)}"
        self.pulls = Pulls(self._api, self._path)
        self.checks = Checks(self._api, self._path, identity)
        self.comments = Comments(self._api, self._path, identity)

    def remote(self, *, write: bool = False) -> Remote:
        """For one fetch or push. Its token is new each time, as git could not renew one that has expired."""
        permissions = {"contents": "write" if write else "read"}
        signer = InstallationSigner(self._app, self.ref.installation_id, self.ref.id, permissions)
        return Remote(f"{self.html_url}.git", signer.token())

    def permission(self, login: str) -> Permission:
        """Counts teams and organisations. Maintainers have `write`, triagers `read`."""
        try:
            return self._api.get(f"{self._path}/collaborators/{quote(login, safe='')}/permission", _Access).permission
        except NotFoundError:
            return "none"

    def branch_rules(self, branch: str) -> list[str]:
        """The types of the rulesets' rules that apply, even before the branch exists."""
        return [rule.type for rule in self._api.pages(f"{self._path}/rules/branches/{quote(branch, safe='')}", _Rule)]

    def is_protected(self, branch: str) -> bool | None:
        """None if there is no such branch."""
        try:
            return self._api.get(f"{self._path}/branches/{quote(branch, safe='')}", _Branch).protected
        except NotFoundError:
            return None
