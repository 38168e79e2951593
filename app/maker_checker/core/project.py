"""One project of a repository: how it is installed and run."""

import posixpath
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from maker_checker.core.change import Change, FileChange, Tree


@dataclass(frozen=True)
class Project:
    language: str
    path: str = "."
    setups: tuple[str, ...] = ()
    """Install commands; the first that works counts."""
    tests: str | None = None
    has_tests: bool = False
    types: str | None = None
    """The contract's own command. Without one, the `types` check finds its own."""
    env: Mapping[str, str] = field(default_factory=dict)
    services: tuple[str, ...] = ()
    preload: str | None = None
    python: str | None = None
    image: str | None = None
    dependency_files: tuple[str, ...] = ()
    """From the repository's root. An environment is reused for as long as these stay the same."""
    needs_history: bool = False
    """Its build asks git for tags or commits."""

    def in_repository(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.path, path))

    def holds(self, path: str) -> bool:
        return self.path == "." or path.startswith(f"{self.path}/")

    def changed_files(self, change: Change) -> list[FileChange]:
        return [file for file in change.files if self.holds(file.new_path or "") or self.holds(file.old_path or "")]

    def as_typed(self, command: str) -> str:
        """What a person types at the repository's root to run a command as the sandbox did."""
        lines = [f"cd {shlex.quote(self.path)}"] if self.path != "." else []
        lines += [f"export {name}={shlex.quote(value)}" for name, value in self.env.items()]
        return "\n".join([*lines, *self.services, command])


class Folder:
    """A folder of a tree, as a tree of its own."""

    def __init__(self, tree: Tree, path: str) -> None:
        self._tree = tree
        self._prefix = "" if path == "." else f"{path}/"

    @cached_property
    def paths(self) -> frozenset[str]:
        return frozenset(path.removeprefix(self._prefix) for path in self._tree.paths if path.startswith(self._prefix))

    def read(self, path: str, limit: int | None = None) -> bytes | None:
        path = posixpath.normpath(self._prefix + path)
        return self._tree.read(path) if limit is None else self._tree.read(path, limit)
