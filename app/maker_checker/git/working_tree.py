"""The files of a working copy that git does not ignore, as a tree. It needs no commit."""

from functools import cached_property
from pathlib import Path

from maker_checker.core.change import MAX_FILE_BYTES
from maker_checker.git.local import run_users_git
from maker_checker.git.repository import GitError


class WorkingTree:
    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise GitError(f"{path} is not a folder.")
        self.root = Path(run_users_git(path, "rev-parse", "--show-toplevel"))

    @cached_property
    def paths(self) -> frozenset[str]:
        listed = run_users_git(self.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
        return frozenset(path for path in listed if path and (self.root / path).exists())

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes | None:
        file = self.root / path
        if path not in self.paths or file.is_symlink() or not file.is_file():
            return None
        with file.open("rb") as stream:
            return stream.read(limit)
