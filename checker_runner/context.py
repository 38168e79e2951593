"""The context that every step is given, and the error that a step raises."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]


class StepError(Exception):
    """The step could not gather its evidence."""

    def __init__(self, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.output = output


class Context(NamedTuple):
    root: Path
    """The repository's root folder."""
    folder: Path
    """The project's folder, which is also the working directory."""
    tools: Path
    preload: str | None
    deadline: float
    """A `time.monotonic()` value just before the sandbox's time limit, so that a step can still report."""
    sets_no_color: bool = False
    """Whether the project itself sets `NO_COLOR`."""
    notify: Callable[[str], None] | None = None
    """Sends one line to the app at once, if the app listens."""

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0.0)

    def locate(self, file: str | None) -> str | None:
        """Return a file's path relative to the repository's root, or None if it is not in the repository."""
        if not file:
            return None
        path = Path(os.path.normpath(self.folder / file))
        inside = path.is_relative_to(self.root) and not {"site-packages", "node_modules"} & set(path.parts)
        return path.relative_to(self.root).as_posix() if inside and os.path.isfile(path) else None  # noqa: PTH113
