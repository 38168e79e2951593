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
from collections.abc import Iterator
from pathlib import Path

from .context import Json

EVENTS_FILE = "MAKER_CHECKER_TEST_EVENTS"
SELECTION_FILE = "MAKER_CHECKER_TEST_SELECTION"
"""Names a JSON list of the only tests that need to run, without their parameters. A recorder may ignore it."""


class EventLog:
    def __init__(self, path: str) -> None:
        # Opened once, since tests patch `open` and fake the file system.
        self._descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
        self._write, self._encode = os.write, json.JSONEncoder().encode

    def add(self, event: str, **fields: object) -> None:
        self._write(self._descriptor, self._encode({"event": event, **fields}).encode() + b"\n")


def read_events(file: Path) -> Iterator[Json]:
    with file.open("rb") as lines:
        for line in lines:
            if line.endswith(b"\n"):  # a run that was killed may leave half a line
                yield json.loads(line)
