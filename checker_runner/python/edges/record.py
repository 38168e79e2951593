"""Run the tests, and write down the calls that they make into the project."""

from __future__ import annotations

import json
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from ...context import Context, Json, StepError
from ...events import read_events
from ...tests import failing_in, run_tests
from ..bootstrap import bootstrap

MOST_CALLS = 6000
_WALL_SECONDS_PER_CPU_SECOND = 6


def observe(request: Json, context: Context) -> Json:
    if sys.prefix == sys.base_prefix:
        raise StepError("the project has no environment of its own")
    folder = Path(tempfile.mkdtemp())
    log, settings = folder / "calls", folder / "settings"
    log.touch()
    settings.write_text(json.dumps({**request, "log": str(log), "root": str(context.root)}))
    hook = Path(sysconfig.get_path("purelib"), "maker_checker_calls.pth")
    hook.write_text(bootstrap("edges.watching", "start", str(settings)) + "\n")
    deadline = min(context.deadline, time.monotonic() + request["seconds"] * _WALL_SECONDS_PER_CPU_SECOND)
    run = run_tests(request["command"], context._replace(deadline=deadline), spared=request["spared"])
    events: dict[str, dict[str, Json]] = {"call": {}, "raised": {}, "out of time": {}}
    for event in read_events(log):
        events[event.pop("event")].setdefault(json.dumps(event), event)
    return {
        "calls": list(events["call"].values())[:MOST_CALLS],
        "raised": list(events["raised"].values()),
        "failing": failing_in(run),
        "timed_out": run["timed_out"] or bool(events["out of time"]),
    }
