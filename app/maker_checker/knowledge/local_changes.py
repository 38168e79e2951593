"""The changes that `check --learn` has seen and that are not merged yet.

Each checked commit is held by a ref, so that a later fix can be compared with it even if it was never committed.
"""

import re
from dataclasses import dataclass

from maker_checker.core.learning.layout import slug
from maker_checker.git.repository import Repository

_REFS = "refs/maker-checker/checked"
_COMMITS_SEARCHED = 1000


@dataclass(frozen=True)
class LocalChanges:
    own: Repository

    def open_keys(self) -> list[str]:
        return sorted({ref.split("/")[-2] for ref in self._refs(_REFS)})

    def key_of(self, branch: str) -> str | None:
        return next((key for key in self.open_keys() if re.fullmatch(rf"{_prefix(branch)}[0-9a-f]{{7}}", key)), None)

    def hold(self, scratch: Repository, branch: str, head: str) -> tuple[str, str]:
        """The change's key and the commit to record: an earlier one, if that had the very same files."""
        key = self.key_of(branch) or _prefix(branch) + head[:7]
        if self.own.commit_of(head) is None:
            tree = _tree(scratch, head)
            for ref in self._refs(f"{_REFS}/{key}"):
                if _tree(self.own, ref) == tree:
                    return key, ref.split("/")[-1]
            self.own.take(scratch, head, since=f"{head}^")
        self.own.run("update-ref", f"{_REFS}/{key}/{head}", head)
        return key, head

    def forget(self, key: str) -> None:
        deletions = "".join(f"delete {ref}\n" for ref in self._refs(f"{_REFS}/{key}"))
        self.own.run("update-ref", "--stdin", stdin=deletions.encode())

    def _refs(self, folder: str) -> list[str]:
        return self.own.text("for-each-ref", "--format=%(refname)", f"{folder}/").split()


def has_landed(scratch: Repository, head: str, base: str) -> bool:
    """Whether `base` has this change: by a merge, as a later commit of the same files, or squashed or rebased."""
    if scratch.commit_of(head) is None:
        return False
    if scratch.is_ancestor(head, base):
        return True
    since = scratch.text("log", f"--max-count={_COMMITS_SEARCHED}", "--format=%T", base, f"^{head}", "--").split()
    if not since:
        return False
    merge = scratch.attempt("merge-tree", "--write-tree", base, head)
    adds_nothing = merge.returncode == 0 and merge.stdout.decode().strip() == _tree(scratch, base)
    return adds_nothing or _tree(scratch, head) in since


def _prefix(branch: str) -> str:
    return f"local-{slug(branch, 40)}-"


def _tree(repository: Repository, commit: str) -> str:
    return repository.text("rev-parse", f"{commit}^{{tree}}")
