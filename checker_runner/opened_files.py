"""Find out which of the repository's files an install opens. A change to the others cannot alter its result."""

from __future__ import annotations

import os
import select
import shutil
import struct
import threading
from pathlib import Path

_MODIFY, _ATTRIB, _OPEN, _MOVED_FROM, _DELETE = 0x2, 0x4, 0x20, 0x40, 0x200
_OVERFLOW, _IS_FOLDER = 0x4000, 0x40000000
_HEADER = struct.Struct("iIII")
_MOST_FOLDERS = 4000
_MOST_FILES = 20_000


class OpenedFiles:
    """Watches the folders of a fresh checkout with inotify. A link to a file, or its removal, counts as opening it."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._before = {folder: set(os.listdir(root / folder)) for folder in _folders(root)}  # noqa: PTH208
        self._folders: dict[int, Path] = {}
        self._opened: set[str] = set()
        self._stop = threading.Event()
        self._is_complete = len(self._before) <= _MOST_FOLDERS and self._start()

    def finish(self) -> list[str] | None:
        """The paths of the files, or None if some may have been missed."""
        if self._is_complete:
            self._stop.set()
            self._reader.join()
            os.close(self._descriptor)
        return sorted(self._opened) if self._is_complete and len(self._opened) <= _MOST_FILES else None

    def listing(self) -> dict[Path, int]:
        """What the watched folders hold now, with each file's time of change."""
        paths = (path for folder in self._before for path in (self._root / folder).glob("*"))
        return {path: 0 if path.is_dir() else path.lstat().st_mtime_ns for path in paths if path.name != "__pycache__"}

    def undo_since(self, listing: dict[Path, int]) -> bool:
        """Delete what has been added since that listing. False if something else has changed."""
        now = self.listing()
        for path in now.keys() - listing.keys():
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        return listing.items() <= now.items()

    def _start(self) -> bool:
        try:
            import ctypes

            libc = ctypes.CDLL(None)
            self._descriptor = libc.inotify_init1(os.O_CLOEXEC)
        except (ImportError, AttributeError):
            return False
        mask = _MODIFY | _ATTRIB | _OPEN | _MOVED_FROM | _DELETE
        for folder in self._before:
            self._folders[libc.inotify_add_watch(self._descriptor, bytes(self._root / folder), mask)] = folder
        if -1 in self._folders:
            return False
        # Some file systems accept a watch, and then report nothing.
        os.close(os.open(self._root, os.O_RDONLY))
        if not select.select([self._descriptor], [], [], 1)[0]:
            return False
        os.read(self._descriptor, 1 << 16)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        return True

    def _read(self) -> None:
        while True:
            is_last = self._stop.is_set()
            if select.select([self._descriptor], [], [], 0 if is_last else 0.02)[0]:
                self._note(os.read(self._descriptor, 1 << 16))
            elif is_last:
                return

    def _note(self, events: bytes) -> None:
        start = 0
        while start < len(events):
            watch, mask, _, length = _HEADER.unpack_from(events, start)
            start += _HEADER.size + length
            name = os.fsdecode(events[start - length : start].rstrip(b"\0"))
            if mask & _OVERFLOW or (mask & _IS_FOLDER and mask & _MOVED_FROM and self._was_there(watch, name)):
                self._is_complete = False
            elif not mask & _IS_FOLDER and self._was_there(watch, name):
                self._opened.add((self._folders[watch] / name).as_posix())

    def _was_there(self, watch: int, name: str) -> bool:
        return name in self._before[self._folders[watch]]


def _folders(root: Path) -> list[Path]:
    """With `.git` itself, whose `HEAD` is read by whatever asks for the commit."""
    found = []
    for folder, inner, _ in os.walk(root):
        found.append(Path(folder).relative_to(root))
        inner[:] = [] if found[-1].name == ".git" else inner
    return found
