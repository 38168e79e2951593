"""Run a search in a new interpreter whose hash seed is fixed, keeping what it found even if it dies."""

import json
import os
import pkgutil
import sys
import tempfile
from pathlib import Path
from typing import TypedDict, Union

from ...command import run_program
from ...context import Context, Json, StepError
from ...events import EventLog, read_events
from ..hooks import code_to_call

_SEARCHES = {
    "explore": "explore:explore",
    "probes": "explore:run_probes",
    "replay": "running:replay",
    "watch": "watching:watch",
}
# A search counts its own CPU time, so that a busy machine does not shorten it. This only ends one that hangs.
_WALL_SECONDS_PER_CPU_SECOND = 6


class _OptionalKeys(TypedDict, total=False):
    calls: list[Json]
    entries: list[list[str]]
    spans: dict[str, list[list[int]]]
    lines: list[list[Union[str, int]]]
    words: list[Union[str, float]]
    examples: list[str]
    subclasses: list[list[str]]
    probes: list[str]
    cases: list[Json]
    apart: bool


class Request(_OptionalKeys):
    search: str
    roots: list[str]
    modules: dict[str, str]
    seconds: int
    seed: int


def observe(request: Request, context: Context) -> Json:
    """Run the search that `search` names, and return the cases that it ran with their outcomes."""
    folder = Path(tempfile.mkdtemp())
    log, job = folder / "cases", folder / "job"
    log.touch()
    job.write_text(json.dumps({"request": {**request, "root": context.root}, "context": context}, default=str))
    code = "import sys; del sys.path[0]; " + code_to_call("edges.worker", "run_search", str(folder))
    seconds = min(context.seconds_left, request["seconds"] * _WALL_SECONDS_PER_CPU_SECOND)
    done = run_program([sys.executable, "-sBc", code], seconds, env={"PYTHONHASHSEED": str(request["seed"])})
    events = list(read_events(log))
    if not events:
        raise StepError("the project could not be loaded", done.output)
    last, runs = events[-1]["event"], [event for event in events if event["event"] == "run"]
    timed_out = done.timed_out or last == "out of time"
    died = last not in ("end", "out of calls") and not timed_out
    return {"runs": runs, "timed_out": timed_out, "exhausted": last == "out of calls", "died": died}


def run_search(folder: str) -> None:
    from ..isolation import enter_project  # slow to import, and only this process needs it

    job = json.loads(Path(folder, "job").read_text())
    log = EventLog(f"{folder}/cases")
    search = pkgutil.resolve_name(f"{__package__}.{_SEARCHES[job['request']['search']]}")
    root, project, tools, *rest = job["context"]
    enter_project(job["request"]["roots"], Context(Path(root), Path(project), Path(tools), *rest))
    log.add("start")
    try:
        for run in search(job["request"]):
            log.add("run", **run)
    except OutOfTimeError:
        log.add("out of time")
    except OutOfCallsError:
        log.add("out of calls")
    else:
        log.add("end")
    os._exit(0)  # not waiting for threads that the project left


class OutOfTimeError(Exception):
    """The search has used up its CPU time."""


class OutOfCallsError(Exception):
    """The search has used up its budget of calls."""
