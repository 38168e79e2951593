"""Load a project's entry points, each in a new process."""

from __future__ import annotations

from pathlib import Path

from ..context import Context, Json, StepError
from .script import ask


def observe(request: Json, context: Context) -> Json:
    failures = {}
    for label, entry in request["entries"].items():
        failures[label] = load(entry["way"], entry["specifier"], context.folder / entry["folder"], context)
    return {"failures": failures}


def load(way: str, specifier: str, folder: Path, context: Context) -> Json | None:
    """What went wrong, if anything did."""
    if context.seconds_left < 1:
        raise StepError("there was no time to load every entry point")
    answer = ask("load.mjs", {"way": way, "specifier": specifier, "folder": str(folder)}, context)
    if answer.facts:
        failure: Json | None = answer.facts["failure"]
        return failure
    # An entry point that is also a program may well do its work and leave.
    ended_well = answer.run.exit_code == 0 and not answer.run.timed_out
    return None if ended_well else {"message": f"it {answer.ending}", "detail": answer.run.output[-3000:]}
