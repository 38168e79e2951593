"""Run a test command, with each test's own result where a recorder knows its runner."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from .context import Context, Json
from .events import EVENTS_FILE, SELECTION_FILE, SPARED_FILE, read_events
from .node.recording import recording_environment as recording_node
from .python.recording import recording_environment as recording_python
from .shell import run_shell

RECORDERS = (recording_python, recording_node)
"""For each language, a function that gives the variables under which its test runners write events."""
MAX_DETAILED_FAILURES = 200
_BY_SEVERITY = ("passed", "xfailed", "skipped", "error", "failed")


def observe(request: Json, context: Context) -> Json:
    return run_tests(request["command"], context, request.get("only", ()))


def run_tests(command: str, context: Context, only: Sequence[str] = (), spared: Sequence[str] = ()) -> Json:
    folder = Path(tempfile.mkdtemp())
    events = folder / "events"
    events.touch()
    env = {EVENTS_FILE: str(events)}
    for recorder in RECORDERS:
        env.update(recorder())
    for variable, tests in ((SELECTION_FILE, only), (SPARED_FILE, spared)):
        if tests:
            (folder / variable).write_text(json.dumps(tests))
            env[variable] = str(folder / variable)
    done = run_shell(command, context.seconds_left, env=env)
    return {**done._asdict(), **_fold(read_events(events), context)}


def failing_in(run: Json) -> list[str]:
    return [result["id"] for result in run["results"] if result["outcome"] in ("failed", "error")]


def _fold(events: Iterable[Json], context: Context) -> Json:
    results: dict[str, Json] = {}
    running: dict[str, Json] = {}
    collected: set[str] = set()
    runner, open_runs, failures = None, 0, 0
    for event in events:
        kind = event.pop("event")
        if "file" in event:
            event["path"] = context.locate(event.pop("file"))
        if kind == "start":
            runner, open_runs = event["runner"], open_runs + 1
        elif kind == "finish":
            open_runs -= 1
        elif kind == "collected":
            collected.update(event["ids"])
        elif kind == "running":
            running[event["id"]] = event
        elif kind == "result":
            running.pop(event["id"], None)
            failures += bool(event.get("detail"))
            if failures > MAX_DETAILED_FAILURES:
                event.pop("detail", None)
            results[event["id"]] = max(results.get(event["id"], event), event, key=_severity)
    for name, test in running.items():
        results[name] = {**test, "outcome": "failed", "message": "the run ended while this test was running"}
    return {
        "runner": runner,
        "finished": open_runs == 0,
        "results": list(results.values()),
        "never_ran": len(collected - results.keys()),
    }


def _severity(result: Json) -> int:
    return _BY_SEVERITY.index(result["outcome"])
