"""Decide whether the base's install can serve the head too: it can if it opened no file that the change edits."""

from collections.abc import Collection
from pathlib import Path, PurePosixPath

from maker_checker.git.tree import GitTree

_PLAIN_FILE, _PROGRAM = "100644", "100755"
_MOST_BYTES = 2_000_000


def edited_paths(base: GitTree, head: GitTree) -> list[str] | None:
    """The files that turn the base's checkout into the head's. None if writing a few plain files is not enough."""
    old, new = base.entries, head.entries
    paths = sorted(path for path, entry in new.items() if old.get(path) != entry)
    modes = [(old[path].mode if path in old else _PLAIN_FILE, new[path].mode) for path in paths]
    is_plain = all(before == after and after in (_PLAIN_FILE, _PROGRAM) for before, after in modes)
    is_small = sum(new[path].size for path in paths) <= _MOST_BYTES
    affects_checkout = any(path.endswith(".gitattributes") or "\\" in path for path in paths)
    return paths if is_plain and is_small and not affects_checkout and old.keys() <= new.keys() else None


def could_matter(paths: Collection[str], base: GitTree, opened: Collection[str], project: str) -> bool:
    """Whether an install that opened these files on the base might have another result with the `paths` edited."""
    if ".git/HEAD" in opened:
        return True  # it may take a version from the commit
    read, known = ({_kind(path) for path in files} for files in (opened, base.paths))

    def is_like_unread_files(path: str) -> bool:
        at_top = str(PurePosixPath(path).parent) in (".", project)  # where a build looks for settings and modules
        return not at_top and _kind(path) in known and _kind(path) not in read

    return any(path in opened if path in base.paths else not is_like_unread_files(path) for path in paths)


def _kind(path: str) -> tuple[PurePosixPath, str]:
    return PurePosixPath(path).parent, PurePosixPath(path).suffix


def contents(paths: Collection[str], checkout: Path) -> dict[str, bytes | None]:
    """Read from a checkout and not from git, which may convert line endings."""
    return {path: (checkout / path).read_bytes() for path in paths}
