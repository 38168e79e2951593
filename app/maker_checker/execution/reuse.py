"""Decide whether the base's install can serve the head too: it can if it opened no file that the change edits."""

from collections.abc import Collection
from pathlib import Path, PurePosixPath

from maker_checker.git.tree import GitTree

_PLAIN_FILE, _PROGRAM = "100644", "100755"
_MOST_BYTES = 2_000_000


def edited_paths(base: GitTree, head: GitTree) -> list[str] | None:
    """The files that turn the base's checkout into the head's. None unless they are few and plain."""
    old, new = base.entries, head.entries
    paths = sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path))
    modes = [[side[path].mode if path in side else _PLAIN_FILE for side in (old, new)] for path in paths]
    is_plain = all(before == after and after in (_PLAIN_FILE, _PROGRAM) for before, after in modes)
    is_small = sum(new[path].size for path in paths if path in new) <= _MOST_BYTES
    affects_checkout = any(path.endswith(".gitattributes") or "\\" in path for path in paths)
    return paths if is_plain and is_small and not affects_checkout else None


def could_matter(paths: Collection[str], base: GitTree, head: GitTree, opened: Collection[str], project: str) -> bool:
    """Whether an install that opened these files on the base might have another result with the `paths` edited."""
    if ".git/HEAD" in opened:
        return True  # it may take a version from the commit
    kept = base.entries.keys() & head.entries.keys()
    read, known = ({_kind(path) for path in files} for files in (opened, kept))

    def is_like_unread_files(path: str) -> bool:
        at_top = str(PurePosixPath(path).parent) in (".", project)  # where a build looks for settings and modules
        return not at_top and _kind(path) in known and _kind(path) not in read

    return any(path in opened if path in kept else not is_like_unread_files(path) for path in paths)


def _kind(path: str) -> tuple[PurePosixPath, str]:
    return PurePosixPath(path).parent, PurePosixPath(path).suffix


def contents(paths: Collection[str], checkout: Path) -> dict[str, bytes | None]:
    """Read from a checkout and not from git, which may convert line endings."""
    return {path: (checkout / path).read_bytes() if (checkout / path).exists() else None for path in paths}
