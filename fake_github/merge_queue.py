"""A pull request's place in a merge queue."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fake_github.records import CheckRun
from fake_github.state import DEFAULT_TIMEOUT

if TYPE_CHECKING:
    from fake_github.pull import FakePull

_QUEUE = "github-merge-queue[bot]"


class MergeGroup:
    def __init__(self, pull: FakePull, base_sha: str) -> None:
        self._pull, self._repo = pull, pull.repo
        self.base_sha = base_sha
        self.head_sha = pull.repo.git.merge(base_sha, pull.head_sha, f"Merge pull request #{pull.number}", pull.author)
        self.head_ref = f"refs/heads/gh-readonly-queue/{pull.base}/pr-{pull.number}-{base_sha}"
        self._repo.git.run("update-ref", self.head_ref, self.head_sha)
        self._announce("checks_requested")

    @property
    def check_runs(self) -> list[CheckRun]:
        return [run for run in self._repo.check_runs if run.head_sha == self.head_sha]

    def wait_for_check(self, timeout: float = DEFAULT_TIMEOUT) -> CheckRun:
        return self._repo.wait_for_check(self.head_sha, timeout)

    def merge(self) -> None:
        self._pull.land(self.head_sha, _QUEUE)
        self.destroy("merged")

    def destroy(self, reason: str = "dequeued") -> None:
        self._repo.git.run("update-ref", "-d", self.head_ref)
        self._announce("destroyed", reason=reason)

    def _announce(self, action: str, **fields: Any) -> None:
        group = {
            "head_sha": self.head_sha,
            "head_ref": self.head_ref,
            "base_sha": self.base_sha,
            "base_ref": f"refs/heads/{self._pull.base}",
        }
        self._repo.send("merge_group", action, _QUEUE, merge_group=group, **fields)
