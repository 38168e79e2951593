"""Read from a pull request's commits what its lessons quote. A commit that is gone leaves the quote empty."""

import os

from maker_checker.core.contract import versions
from maker_checker.core.learning.excerpts import excerpt, files_to_quote
from maker_checker.core.learning.record import Case, CheckedCommit
from maker_checker.git.repository import GitError, Repository
from maker_checker.git.tree import GitTree

_MAX_BYTES = 200_000
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames")


class Quoter:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._changed: dict[tuple[str, str], set[str]] = {}

    def fix(self, case: Case, failing: CheckedCommit, fixed: CheckedCommit) -> str:
        commits = (failing.head, fixed.head)
        if commits not in self._changed:
            # What came in with a merge of the base is no part of the fix.
            own = self._paths(f"{failing.base}...{failing.head}") | self._paths(f"{fixed.base}...{fixed.head}")
            self._changed[commits] = self._paths(*commits) & own
        paths = files_to_quote(case, self._changed[commits])
        return excerpt(case, {path: self._diff(commits, path) for path in paths})

    def contract(self, commit: str, path: str) -> str | None:
        if self._repository.commit_of(commit) is None:
            return None
        snapshot = versions.load(GitTree(self._repository, commit), path).snapshot
        return snapshot.text if snapshot else None

    def _paths(self, *commits: str) -> set[str]:
        listing = self._repository.attempt(*_DIFF, "--name-only", "-z", "--end-of-options", *commits, "--").stdout
        return {os.fsdecode(path) for path in listing.split(b"\0") if path}

    def _diff(self, commits: tuple[str, str], path: str) -> str:
        arguments = (*_DIFF, "--unified=2", "--end-of-options", *commits, "--", path)
        try:
            return self._repository.first_bytes(*arguments, limit=_MAX_BYTES).decode(errors="replace")
        except GitError:
            return ""
