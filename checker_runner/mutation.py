"""Run some tests on each of several edits to the code, one at a time, until the time is used up."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict

from .context import Context, Json
from .events import FAIL_FAST
from .tests import run_tests


class Edit(TypedDict):
    files: dict[str, str]
    only: list[str]


class Request(TypedDict):
    command: str
    edits: list[Edit]
    marker: str
    seconds: float
    most_survivors: int


def observe(request: Request, context: Context) -> Json:
    ends = min(context.deadline, time.monotonic() + request["seconds"])
    outcomes: list[Json] = []
    os.environ[FAIL_FAST] = "1"
    for number, edit in enumerate(request["edits"]):
        with _edited({context.root / path: text for path, text in edit["files"].items()}, number):
            run = run_tests(request["command"], context._replace(deadline=ends), edit["only"])
        if run["timed_out"]:
            break
        seen = {*run["seen_outside_tests"], *(name for test in run["results"] for name in test.get("seen", ()))}
        wanted = [test for test in run["results"] if _function(test["id"]) in edit["only"]]
        passed = {_function(test["id"]) for test in wanted if test["outcome"] == "passed"}
        failed = any(test["outcome"] in ("failed", "error") for test in wanted)
        outcomes.append({"ran": request["marker"] in seen, "noticed": failed or not passed.issuperset(edit["only"])})
        if sum(outcome["ran"] and not outcome["noticed"] for outcome in outcomes) == request["most_survivors"]:
            break
    return {"outcomes": outcomes}


def _function(test: str) -> str:
    return test.partition("[")[0] if test.endswith("]") else test


@contextmanager
def _edited(files: dict[Path, str], number: int) -> Iterator[None]:
    originals = {file: (file.read_bytes(), file.stat().st_mtime) for file in files}
    for file, text in files.items():
        file.write_bytes(text.encode())
        # Compiled copies are kept by size and time, which two edits within a second could share.
        os.utime(file, (time.time() + number + 1,) * 2)
    yield
    for file, (content, modified) in originals.items():
        file.write_bytes(content)
        os.utime(file, (modified, modified))
