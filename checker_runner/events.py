"""The file to which a test runner's recorder appends events, one JSON object a line.

    {"event": "start", "runner": NAME}       a run begins; a command may have several
    {"event": "collected", "ids": [ID]}      the tests that are going to run
    {"event": "running", "id": ID, "file": PATH, "line": N}
    {"event": "result", "id": ID, "outcome": OUTCOME, "file": PATH, "line": N,
     "exception": TYPE, "message": TEXT, "detail": TEXT, "rerun": COMMAND}
    {"event": "finish"}                      the run ended in an orderly way

An outcome is `passed`, `failed`, `error` (the test could not start), `skipped` or `xfailed`.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from .context import Json

EVENTS_FILE = "MAKER_CHECKER_TEST_EVENTS"
SELECTION_FILE = "MAKER_CHECKER_TEST_SELECTION"
"""Names a JSON list of the only tests that need to run, without their parameters. A recorder may ignore it."""
SPARED_FILE = "MAKER_CHECKER_SPARED_TESTS"
"""Names a JSON list of the ids of tests that need not run. A recorder may ignore it too."""
TEST_LISTENERS: list[Callable[[str, str | None], None]] = []
"""Each is told the id and the file of a test as it starts."""


class EventLog:
    def __init__(self, path: str) -> None:
        # Opened once, since tests patch `open` and fake the file system.
        self._descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
        self._write, self._encode = os.write, json.JSONEncoder().encode

    def add(self, event: str, **fields: object) -> None:
        self._write(self._descriptor, self._encode({"event": event, **fields}).encode() + b"\n")

    def add_running(self, place: Json) -> None:
        self.add("running", **place)
        for listener in TEST_LISTENERS:
            listener(place["id"], place["file"])


def listed_tests(variable: str) -> set[str] | None:
    """The variable is taken away, so that runners which the tests start do not follow it."""
    file = os.environ.pop(variable, None)
    return set(json.loads(Path(file).read_text())) if file else None


def read_events(file: Path) -> Iterator[Json]:
    with file.open("rb") as lines:
        for line in lines:
            if line.endswith(b"\n"):  # a run that was killed may leave half a line
                yield json.loads(line)
