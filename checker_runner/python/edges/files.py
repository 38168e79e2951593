"""Let a call write files, see what it wrote, and put them back as they were."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Any

from .running import WRITE_FLAGS, SideEffectGuard

_MAX_BYTES = 1_000_000
_PATH_COUNTS = {"os.remove": 1, "os.rename": 2, "os.mkdir": 1}
"""How many of each audit event's first arguments are paths."""


class FileGuard(SideEffectGuard):
    """Still stops a call that starts a process, opens a connection or changes what cannot be restored."""

    def __init__(self) -> None:
        super().__init__()
        self._before: dict[Path, bytes | None] = {}

    def restore(self) -> list[str]:
        """Return the contents of the files that the call left, in the order of writing. Names are often random."""
        written = [path.read_bytes().decode(errors="replace") for path in self._before if path.is_file()]
        for path, content in reversed(self._before.items()):
            with contextlib.suppress(OSError):
                if content is not None:
                    path.write_bytes(content)
                elif path.is_dir():
                    path.rmdir()
                else:
                    path.unlink()
        return written

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        count = 1 if event == "open" and args[2] & WRITE_FLAGS else _PATH_COUNTS.get(event, 0)
        if not self._active or (count and isinstance(args[0], int)):
            return
        for name in args[:count]:
            self._remember(Path(os.fsdecode(name)).absolute(), is_folder=event == "os.mkdir")
        if not count:
            super()._audit(event, args)

    def _remember(self, path: Path, *, is_folder: bool) -> None:
        if path in self._before or "__pycache__" in path.parts or str(path) == os.devnull:
            return
        if not path.exists():
            self._before[path] = None
        elif path.is_file() and path.stat().st_size <= _MAX_BYTES:
            self._before[path] = path.read_bytes()
        elif not is_folder:
            self._stop("effects")
