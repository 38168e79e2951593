"""Measures what a command writes. No quota can be set on a folder without a special file system."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from maker_checker.sandbox.folders import written_since
from maker_checker.sandbox.interface import SandboxError

_RESERVE = 512 << 20
_SHORTEST_PAUSE = 0.2


class DiskWatch:
    def __init__(self, run: Path, folders: Sequence[Path], limit: int) -> None:
        self._run = run
        self._folders = [run, *folders]
        self._limit = limit
        marker = run / "started"
        marker.touch()
        self._since = marker.stat().st_ctime_ns
        self._free_at_start = shutil.disk_usage(run).free
        self._due = time.monotonic() + _SHORTEST_PAUSE

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def exceeded(self) -> bool:
        began = time.monotonic()
        written = sum(written_since(folder, self._since) for folder in self._folders)
        self._due = time.monotonic() + max(_SHORTEST_PAUSE, 10 * (time.monotonic() - began))
        if written < self._limit:
            self._keep_reserve()
        return written >= self._limit

    def _keep_reserve(self) -> None:
        """The last defence, as a file that is deleted but still open cannot be found by looking."""
        if shutil.disk_usage(self._run).free < min(_RESERVE, self._free_at_start // 2):
            raise SandboxError("The disk that holds the data folder is nearly full, so the command was ended.")
