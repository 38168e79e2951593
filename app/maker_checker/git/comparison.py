"""The two commits that a check compares: the base, and the head merged into it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from maker_checker.core.change import Change, FileChange, Overlay, Task
from maker_checker.git.diff import diff
from maker_checker.git.repository import GitError, Repository
from maker_checker.git.tree import GitTree

_CONFLICT, _BAD_USAGE = 1, (128, 129)


@dataclass(frozen=True)
class Comparison:
    base: GitTree
    head: GitTree
    change: Change
    against_tip: Change
    """The same against the base branch as it is now, even on a conflict. Contracts are read from this one."""
    conflict: bool
    """The head does not merge, so it stands alone against the merge base."""
    back_to_head: Mapping[str, FileChange]
    """By path, how to get from the merged file to the one in the head commit."""


def compare(repository: Repository, base: str, head: str, task: Task) -> Comparison:
    found = repository.attempt("merge-base", base, head)
    if found.returncode:
        raise GitError(
            f"{base[:10]} and {head[:10]} have no commit in common. In a shallow clone, run `git fetch --unshallow`."
        )
    merge_base = found.stdout.decode().strip()
    merged = head if merge_base == base else _merge(repository, base, head)
    old, new = (base, merged) if merged else (merge_base, head)
    old_tree, new_tree = GitTree(repository, old), GitTree(repository, new)
    back = diff(repository, new, head) if new != head else ()
    change = against_tip = Change(old_tree, new_tree, diff(repository, old, new), task)
    if merged is None:
        tip = GitTree(repository, base)
        against_tip = replace(change, base=tip, head=Overlay(tip, new_tree, change.paths))
    return Comparison(
        base=old_tree,
        head=new_tree,
        change=change,
        against_tip=against_tip,
        conflict=merged is None,
        back_to_head={file.old_path: file for file in back if file.old_path},
    )


def _merge(repository: Repository, base: str, head: str) -> str | None:
    done = repository.attempt("merge-tree", "--write-tree", "--no-messages", base, head)
    if done.returncode == _CONFLICT:
        return None
    if done.returncode:
        hint = " Merging needs git 2.38 or later." if done.returncode in _BAD_USAGE else ""
        raise GitError(f"git merge-tree failed: {done.stderr.decode(errors='replace').strip()}{hint}")
    # With the head's date, the same two commits always give the same merge.
    date = repository.text("show", "--no-patch", "--format=%cI", head)
    dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
    return repository.text(
        "commit-tree", done.stdout.decode().strip(), "-p", base, "-p", head, "-m", "Merge", env=dates
    )
