"""What is kept between checks: installed environments, and the base's evidence.

    cache/REPOSITORY/OWNER/KEY/

An owner is one base branch or one change, and its folder holds only what code from there has written.
An entry never changes once it is there, and is not removed while a check holds it.
"""

import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

from pydantic import PositiveInt

from maker_checker.sandbox import folders
from maker_checker.sandbox.folders import digest
from maker_checker.settings import OperatorSettings
from maker_checker.util.locks import locked
from maker_checker.value import Value

ValueT = TypeVar("ValueT", bound=Value)
_SIZE_FILE, _VALUE_FILE = "size", "evidence.json"


class CacheSettings(OperatorSettings):
    cache_mb: PositiveInt = 20_000
    cache_hours: PositiveInt = 24
    """Dependencies that are not pinned are looked up again after this long."""


@dataclass(frozen=True)
class CacheFolder:
    folder: Path
    lifetime: timedelta

    @contextmanager
    def hold(self, key: str) -> Iterator[Path | None]:
        """The entry, if there is one. It is not removed until the block ends."""
        with ExitStack() as held:
            held.enter_context(locked(_lock_of(self.folder.parent), shared=True))
            is_held = self.has(key) and held.enter_context(_holding(self.folder / key, fcntl.LOCK_SH))
            yield self.folder / key if is_held and self.has(key) else None

    def has(self, key: str) -> bool:
        return _age(self.folder / key) < self.lifetime

    def made_at(self, key: str) -> float | None:
        """When the entry was made, which tells it from an earlier one with the same key."""
        return _made_at(self.folder / key) if self.has(key) else None

    def put(self, key: str, fill: Callable[[Path], None], cancel: threading.Event, *, anew: bool = False) -> None:
        """An entry that is there stays, unless it has expired or `anew` is set, and nobody holds it."""

        def fill_and_measure(draft: Path) -> None:
            fill(draft)
            (draft / _SIZE_FILE).write_text(str(folders.written_since(draft, 0)))

        with locked(_lock_of(self.folder.parent), shared=True):
            if anew or not self.has(key):
                _remove_unless_held(self.folder / key)
            folders.build_once(self.folder / key, fill_and_measure, cancel)

    def load(self, key: str, shape: type[ValueT]) -> ValueT | None:
        with self.hold(key) as entry:
            return shape.model_validate_json((entry / _VALUE_FILE).read_bytes()) if entry else None

    def store(self, key: str, value: Value, cancel: threading.Event, *, anew: bool = False) -> None:
        def fill(entry: Path) -> None:
            (entry / _VALUE_FILE).write_text(value.model_dump_json(), encoding="utf-8")

        self.put(key, fill, cancel, anew=anew)

    def clear(self) -> None:
        with locked(_lock_of(self.folder.parent), shared=True):
            folders.remove(self.folder)


class Cache:
    def __init__(self, settings: CacheSettings) -> None:
        self._root = settings.data_dir / "cache"
        self._lifetime = timedelta(hours=settings.cache_hours)
        self._most_bytes = settings.cache_mb * 2**20

    def folder(self, repository: str, *owner: str) -> CacheFolder:
        return CacheFolder(self._root / digest(repository) / digest(*owner), self._lifetime)

    def forget(self, repository: str) -> None:
        folder = self._root / digest(repository)
        with locked(_lock_of(folder)):
            folders.remove(folder)

    def prune(self) -> None:
        """Remove what has expired, then the oldest entries until the rest fit."""
        kept_bytes = 0
        for entry in sorted((path for path in self._root.glob("*/*/*") if path.is_dir()), key=_age):
            with suppress(FileNotFoundError):
                kept_bytes += int((entry / _SIZE_FILE).read_text() or 0)
            if kept_bytes > self._most_bytes or _age(entry) >= self._lifetime:
                _prune_entry(entry)


def _prune_entry(entry: Path) -> None:
    repository = _lock_of(entry.parents[1])
    if not entry.suffix:
        with locked(repository, shared=True):
            _remove_unless_held(entry)
    # A draft or an owner's empty folder may be about to be filled, unless the whole repository is idle.
    with suppress(BlockingIOError), locked(repository, wait=False):
        if entry.suffix:
            folders.remove(entry)
            entry.with_suffix(".lock").unlink(missing_ok=True)
        with suppress(OSError):
            entry.parent.rmdir()


def _remove_unless_held(entry: Path) -> None:
    with _holding(entry, fcntl.LOCK_EX | fcntl.LOCK_NB) as is_held:
        if is_held:
            (entry / _SIZE_FILE).unlink(missing_ok=True)  # it now counts as expired, should the removal be cut short
            entry.with_suffix(".lock").unlink(missing_ok=True)
            folders.remove(entry)


@contextmanager
def _holding(entry: Path, mode: int) -> Iterator[bool]:
    """False if the entry is not there, is locked by another, or was replaced while we waited."""
    with ExitStack() as stack:
        try:
            handle = stack.enter_context(folders.locked_folder(entry, mode))
            is_held = os.path.samestat(os.fstat(handle), entry.stat())
        except (FileNotFoundError, BlockingIOError):
            is_held = False
        yield is_held


def _lock_of(repository: Path) -> Path:
    return repository.with_suffix(".lock")


def _made_at(entry: Path) -> float | None:
    try:
        return (entry / _SIZE_FILE).stat().st_mtime
    except FileNotFoundError:
        return None


def _age(entry: Path) -> timedelta:
    made = _made_at(entry)
    return timedelta.max if made is None else timedelta(seconds=time.time() - made)
