"""The file to which a test runner's recorder appends events, one JSON object a line.

    {"event": "start", "runner": NAME}       a run begins; a command may have several
    {"event": "collected", "ids": [ID]}      the tests that are going to run
    {"event": "running", "id": ID, "file": PATH, "line": N}
    {"event": "result", "id": ID, "outcome": OUTCOME, "file": PATH, "line": N,
     "exception": TYPE, "message": TEXT, "detail": TEXT, "rerun": COMMAND}
    {"event": "finish"}                      the run ended in an orderly way
    {"event": "ended", "id": ID}             a test is over, and its result comes later
    {"event": "seen", "what": WHAT}          a process tried to reach the `network`, or ran the marker with this name
    {"event": "command", "exit_code": N}     one command of a list has ended
    {"event": "tap", "process": N, "folder": PATH, "file": PATH, "text": TEXT}     some TAP, which `tap.py` translates

A `seen` event belongs to the test in its `id` if it has one, or else to the running tests, or to the next that ends.
An empty `id` stands for no test in particular.
An outcome is `passed`, `failed`, `error` (the test could not start), `skipped` or `xfailed`.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from .context import Json

EVENTS_FILE = "MAKER_CHECKER_TEST_EVENTS"
SEEN_FILE = "MAKER_CHECKER_SEEN_EVENTS"
"""The variable that names the same file for `seen` events. It stays set in the processes that tests start."""
SELECTION_FILE = "MAKER_CHECKER_TEST_SELECTION"
"""The variable for a JSON file of the only tests to run, named without parameters. A recorder may ignore it."""
SKIP_LIST_FILE = "MAKER_CHECKER_TEST_SKIP_LIST"
"""The variable for a JSON file of the ids of tests to leave out. A recorder may ignore it too."""
FAIL_FAST = "MAKER_CHECKER_FAIL_FAST"
"""If this variable is set, a recorder may end the run once a chosen test has failed."""
TEST_LISTENERS: list[Callable[[str, str | None], None]] = []
"""Functions that are called with a test's id and file when the test starts."""


class EventLog:
    def __init__(self, path: str) -> None:
        # Opened once, since tests patch `open` and fake the file system.
        self._descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
        self._write, self._encode = os.write, json.JSONEncoder().encode

    def add(self, event: str, **fields: object) -> None:
        self._write(self._descriptor, self._encode({"event": event, **fields}).encode() + b"\n")

    def add_running(self, test: Json) -> None:
        self.add("running", **test)
        for listener in TEST_LISTENERS:
            listener(test["id"], test["file"])


def take_test_list(variable: str) -> set[str] | None:
    """Read the list in the file that a variable names, and unset the variable so that nested test runs ignore it."""
    file = os.environ.pop(variable, None)
    return set(json.loads(Path(file).read_text())) if file else None


def read_events(file: Path) -> Iterator[Json]:
    with file.open("rb") as lines:
        for line in lines:
            if line.endswith(b"\n"):  # a run that was killed may leave half a line
                yield json.loads(line)
