"""Run a search in a new interpreter whose hash seed is fixed, keeping what it found even if it dies."""

from __future__ import annotations

import importlib
import json
import os
import sys
import tempfile
from pathlib import Path

from ...context import Context, Json, StepError
from ...events import EventLog, read_events
from ...shell import run_program
from ..bootstrap import bootstrap

# A search counts its own CPU time, so that a busy machine does not shorten it. This only ends one that hangs.
_WALL_SECONDS_PER_CPU_SECOND = 15


def observe(request: Json, context: Context) -> Json:
    """`search` names a module of this package, whose `search(request)` yields the cases that it has run."""
    folder = Path(tempfile.mkdtemp())
    log, job = folder / "cases", folder / "job"
    log.touch()
    job.write_text(json.dumps({"request": {**request, "root": context.root}, "context": context}, default=str))
    code = "import sys; del sys.path[0]; " + bootstrap("edges.worker", "work", str(folder))
    seconds = min(context.seconds_left, request["seconds"] * _WALL_SECONDS_PER_CPU_SECOND)
    done = run_program([sys.executable, "-sBc", code], seconds, env={"PYTHONHASHSEED": str(request["seed"])})
    events = list(read_events(log))
    if not events:
        raise StepError("the project could not be loaded", done.output)
    last, runs = events[-1]["event"], [event for event in events if event["event"] == "run"]
    timed_out = done.timed_out or last == "out of time"
    return {"runs": runs, "timed_out": timed_out, "died": last != "end" and not timed_out}


def work(folder: str) -> None:
    from ..isolation import enter_project  # slow to import, and only this process needs it

    job = json.loads(Path(folder, "job").read_text())
    log = EventLog(f"{folder}/cases")
    search = importlib.import_module(f".{job['request']['search']}", __package__).search
    root, project, tools, preload, deadline = job["context"]
    enter_project(job["request"]["roots"], Context(Path(root), Path(project), Path(tools), preload, deadline))
    log.add("start")
    try:
        for run in search(job["request"]):
            log.add("run", **run)
    except OutOfTimeError:
        log.add("out of time")
    else:
        log.add("end")
    os._exit(0)  # not waiting for threads that the project left


class OutOfTimeError(Exception):
    pass
