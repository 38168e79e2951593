"""Put new commits on a branch: a new one in the user's repository, or a pull request's. Neither is ever forced."""

from dataclasses import dataclass

from maker_checker.core.making.names import numbered
from maker_checker.git.local import LocalRepository
from maker_checker.git.repository import GitError, Remote, Repository


@dataclass
class NewBranch:
    """It appears with its first commit. The user's files, index and other branches stay as they are."""

    local: LocalRepository
    name: str
    start: str
    tip: str | None = None

    def advance(self, commit: str) -> None:
        self.local.own.take(self.local.scratch, commit, since=self.tip or self.start)
        if self.local.own.is_checked_out(self.name):
            raise GitError(f"{self.name} was checked out meanwhile. To catch up: `git merge --ff-only {commit}`.")
        self.local.own.run("update-ref", f"refs/heads/{self.name}", commit, self.tip or "")
        self.tip = commit


def free_branch_name(repository: Repository, topic: str) -> str:
    branches = _branches(repository)
    stem = f"maker-{topic}" if "maker" in branches else f"maker/{topic}"
    return next(name for name in numbered(stem) if not _in_the_way(name, branches))


def require_free(repository: Repository, name: str) -> None:
    if (
        name == "HEAD"
        or name.startswith("-")
        or repository.attempt("check-ref-format", f"refs/heads/{name}").returncode
    ):
        raise GitError(f"{name!r} is not a valid name for a branch.")
    if other := _in_the_way(name, _branches(repository)):
        raise GitError(f"The Maker works on a new branch, and {other} exists already. Choose another name.")


def push_on_top(repository: Repository, remote: Remote, commit: str, branch: str) -> None:
    repository.run("push", "--quiet", "--", remote.url, f"{commit}:refs/heads/{branch}", remote=remote)


def _branches(repository: Repository) -> list[str]:
    return repository.text("for-each-ref", "--format=%(refname:strip=2)", "refs/heads").splitlines()


def _in_the_way(name: str, branches: list[str]) -> str | None:
    """`a` and `a/b` cannot both be branches."""
    return next((old for old in branches if f"{name}/".startswith(f"{old}/") or old.startswith(f"{name}/")), None)
