"""Run the tests, and record the calls that they make into the project."""

import json
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from ...context import Context, Json, StepError
from ...events import read_events
from ...tests import failing_ids, run_tests
from ..hooks import code_to_call, run_at_startup

MAX_CALLS = 6000
_WALL_SECONDS_PER_CPU_SECOND = 6


class Request(TypedDict):
    command: str
    roots: list[str]
    modules: dict[str, str]
    changed: list[str]
    spared: list[str]
    seconds: int
    seed: int


def start_in_each_process(module: str, request: Mapping[str, object], context: Context) -> Path:
    """Have every new Python process call the module's `start`. Return the log to which those write."""
    folder = Path(tempfile.mkdtemp())
    log, settings = folder / "log", folder / "settings"
    log.touch()
    settings.write_text(json.dumps({**request, "log": str(log), "root": str(context.root)}))
    run_at_startup(module, code_to_call(f"edges.{module}", "start", str(settings)))
    return log


def observe(request: Request, context: Context) -> Json:
    if sys.prefix == sys.base_prefix:
        raise StepError("the project has no environment of its own")
    log = start_in_each_process("recorder", request, context)
    deadline = min(context.deadline, time.monotonic() + request["seconds"] * _WALL_SECONDS_PER_CPU_SECOND)
    run = run_tests(request["command"], context._replace(deadline=deadline), skip=request["spared"])
    events: dict[str, dict[str, Json]] = {"call": {}, "caller": {}, "raised": {}, "out of time": {}}
    for event in read_events(log):
        events[event.pop("event")].setdefault(json.dumps(event), event)
    return {
        "calls": list(events["call"].values())[:MAX_CALLS],
        "callers": list(events["caller"].values()),
        "raised": list(events["raised"].values()),
        "failing": failing_ids(run),
        "timed_out": run["timed_out"] or bool(events["out of time"]),
    }
