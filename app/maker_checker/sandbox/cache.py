"""What is kept between checks: installed environments, and the base's evidence.

    cache/REPOSITORY/SHELF/KEY/

A shelf belongs to one base branch or one change, and holds only what code from there has written.
An entry never changes once it is there.
"""

import hashlib
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic import PositiveInt

from maker_checker.locks import locked
from maker_checker.sandbox import folders
from maker_checker.settings import OperatorSettings

_SIZE_FILE = "size"


class CacheSettings(OperatorSettings):
    cache_mb: PositiveInt = 20_000
    cache_hours: PositiveInt = 24
    """Dependencies that are not pinned are looked up again after this long."""


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Shelf:
    folder: Path
    lifetime: timedelta

    @contextmanager
    def borrow(self, key: str) -> Iterator[Path | None]:
        """The entry, if there is one. It is not pruned while borrowed."""
        with locked(_lock_of(self.folder.parent), shared=True):
            yield self.folder / key if self.has(key) else None

    def has(self, key: str) -> bool:
        return _age(self.folder / key) < self.lifetime

    def put(self, key: str, fill: Callable[[Path], None], cancel: threading.Event) -> None:
        """Does nothing if the entry is there; an expired one stays until it is pruned."""

        def fill_and_measure(draft: Path) -> None:
            fill(draft)
            (draft / _SIZE_FILE).write_text(str(folders.written_since(draft, 0)))

        with locked(_lock_of(self.folder.parent), shared=True):
            folders.build_once(self.folder / key, fill_and_measure, cancel)

    def clear(self) -> None:
        with locked(_lock_of(self.folder.parent), shared=True):
            folders.remove(self.folder)


class Cache:
    def __init__(self, settings: CacheSettings) -> None:
        self._root = settings.data_dir / "cache"
        self._lifetime = timedelta(hours=settings.cache_hours)
        self._most_bytes = settings.cache_mb * 2**20

    def shelf(self, repository: str, *owner: str) -> Shelf:
        return Shelf(self._root / digest(repository) / digest(*owner), self._lifetime)

    def forget(self, repository: str) -> None:
        folder = self._root / digest(repository)
        with locked(_lock_of(folder)):
            folders.remove(folder)

    def prune(self) -> None:
        """Remove what has expired, then the oldest entries until the rest fit. A repository in use is passed over."""
        kept_bytes = 0
        for entry in sorted((path for path in self._root.glob("*/*/*") if path.is_dir()), key=_age):
            with suppress(FileNotFoundError):
                kept_bytes += int((entry / _SIZE_FILE).read_text() or 0)
            if kept_bytes > self._most_bytes or _age(entry) >= self._lifetime:
                with suppress(BlockingIOError), locked(_lock_of(entry.parents[1]), wait=False):
                    _remove_entry(entry)


def _remove_entry(entry: Path) -> None:
    (entry / _SIZE_FILE).unlink(missing_ok=True)  # from here on it counts as expired, should the removal be cut short
    folders.remove(entry)
    entry.with_name(f"{entry.name}.lock").unlink(missing_ok=True)
    with suppress(OSError):
        entry.parent.rmdir()


def _lock_of(repository: Path) -> Path:
    return repository.with_suffix(".lock")


def _age(entry: Path) -> timedelta:
    try:
        return datetime.now(UTC) - datetime.fromtimestamp((entry / _SIZE_FILE).stat().st_mtime, UTC)
    except FileNotFoundError:
        return timedelta.max
