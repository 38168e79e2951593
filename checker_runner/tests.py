"""Run a test command, and report each test's result if its test runner has a recorder."""

from __future__ import annotations

import importlib
import json
import os
import re
import shlex
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, TypedDict
from urllib.parse import unquote

from .command import MAX_STEP_OUTPUT_BYTES, CommandResult, run_shell
from .compiled.hooks import recording_environment as recording_compiled
from .context import Context, Json
from .events import EVENTS_FILE, SEEN_FILE, SELECTION_FILE, SKIP_LIST_FILE, read_events
from .junit import junit_events
from .node.hooks import recording_environment as recording_node
from .notices import following_failures
from .python.hooks import recording_environment as recording_python
from .tap import tap_events, with_tap_results

RECORDERS = (recording_python, recording_node)
"""For each language, a function that gives the variables under which its test runners write events to a file."""
MAX_DETAILED_FAILURES = 200
_BY_SEVERITY = ("passed", "xfailed", "skipped", "error", "failed")
_LISTED_COMMAND = re.compile(r"\{ (.*?)\n\}(?: && (?=\{ )|\Z)", re.DOTALL)
"""A contract's list of commands arrives as `{ FIRST\\n} && { SECOND\\n}`."""
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_END_OF_COMMAND = "[end of command {}]"
_FRAME = re.compile(
    r"""^(?:( +at )(?:async )?(?:[^/\n]*? \()?(file://)?| *File ")?([^\s:"][^\n:"]{0,250})(?::|", line )(\d{1,7})""",
    re.MULTILINE,
)


class _OptionalKeys(TypedDict, total=False):
    only: list[str]
    skip: list[str]
    seconds: int | None
    to_mark: dict[str, Any]
    """Python files in which to put markers first."""


class Request(_OptionalKeys):
    command: str


def observe(request: Request, context: Context) -> Json:
    marked = {}
    if seconds := request.get("seconds"):
        context = context._replace(deadline=min(context.deadline, time.monotonic() + seconds))
    if sources := request.get("to_mark"):
        marked = importlib.import_module(".python.coverage", __package__).observe(sources, context)
    run = run_tests(request["command"], context, request.get("only", ()), request.get("skip", ()))
    return {**run, "marked": marked}


def run_tests(command: str, context: Context, only: Sequence[str] = (), skip: Sequence[str] = ()) -> Json:
    folder = Path(tempfile.mkdtemp())
    events = folder / "events"
    events.touch()
    env = {EVENTS_FILE: str(events), SEEN_FILE: str(events)}
    for recorder in RECORDERS:
        env.update(recorder(str(events)))
    env.update(recording_compiled(env.get("PATH", os.environ["PATH"])))
    for variable, tests in ((SELECTION_FILE, only), (SKIP_LIST_FILE, skip)):
        if tests:
            (folder / variable).write_text(json.dumps(tests))
            env[variable] = str(folder / variable)
    commands = _listed_commands(command)
    started, written_since = time.monotonic(), events.stat().st_mtime
    script = _script_for(commands, events) if commands else command
    if not context.sets_no_color:
        os.environ.pop("NO_COLOR", None)  # CI does not set it, and a program that prints colours tests them
    with following_failures(events, context.notify) if context.notify else nullcontext():
        whole = run_shell(script, context.seconds_left, env=env, keep=MAX_STEP_OUTPUT_BYTES)
    whole = whole._replace(output=_COLOUR.sub("", whole.output))
    done, last = whole.shortened(), {"event": "command", "exit_code": whole.exit_code}
    run = {**done._asdict(), **_summarise_events(with_tap_results(chain(read_events(events), [last])), context)}
    if not run["runner"]:
        reported = junit_events(written_since, context) or ([] if commands else tap_events(whole.output))
        run.update(_summarise_events(reported, context) if reported else {})
    run["seconds"] = time.monotonic() - started
    if commands:
        run["commands"] = _command_results(commands, with_tap_results(read_events(events)), done)
        run["exit_code"] = next((each["exit_code"] for each in run["commands"] if each["exit_code"]), 0)
    return run


def _listed_commands(command: str) -> list[str]:
    """Return the commands of a list, or nothing for a single command."""
    commands: list[str] = _LISTED_COMMAND.findall(command)
    is_list = len(commands) > 1 and command == " && ".join(f"{{ {each}\n}}" for each in commands)
    return commands if is_list else []


def _script_for(commands: Sequence[str], events: Path) -> str:
    """Run every command even if one fails. They share a shell, since one may `cd` or `export` for the next."""
    lines = []
    for number, command in enumerate(commands[:-1]):
        lines += [
            f"{{ {command}\n}} && _exit_code=0 || _exit_code=$?",
            f"""printf '{{"event": "command", "exit_code": %d}}\\n' $_exit_code >>{shlex.quote(str(events))}""",
            f"echo '{_END_OF_COMMAND.format(number + 1)}'",
        ]
    return "\n".join([*lines, commands[-1]])


def _command_results(commands: Sequence[str], events: Iterable[Json], done: CommandResult) -> list[Json]:
    """Return how each command ended. One that never began has no exit code."""
    exit_codes: list[int] = []
    with_failures = set()
    for event in events:
        if event["event"] == "command":
            exit_codes.append(event["exit_code"])
        elif event.get("outcome") in ("failed", "error"):
            with_failures.add(len(exit_codes))
    exit_codes.append(done.exit_code)
    results = []
    for number, command in enumerate(commands):
        output = done.output.partition(_END_OF_COMMAND.format(number + 1))[0]
        results.append(
            {
                "command": command,
                "exit_code": exit_codes[number] if number < len(exit_codes) else None,
                "output": output.rpartition(_END_OF_COMMAND.format(number))[2],
                "has_failing_tests": number in with_failures,
            }
        )
    return results


def failing_ids(run: Json) -> list[str]:
    return [result["id"] for result in run["results"] if result["outcome"] in ("failed", "error")]


def _summarise_events(events: Iterable[Json], context: Context) -> Json:
    results: dict[str, Json] = {}
    running: dict[str, Json] = {}
    collected: set[str] = set()
    runner, runs, open_runs, failures = None, 0, 0, 0
    seen = _Seen()
    for event in events:
        kind = event.pop("event")
        seen.add(kind, event, running)
        if "file" in event:
            event["path"] = context.locate(event.pop("file"))
        if kind == "start":
            runner, runs, open_runs = event["runner"], runs + 1, open_runs + 1
        elif kind == "finish":
            open_runs -= 1
        elif kind == "collected":
            collected.update(event["ids"])
        elif kind == "running":
            running[event["id"]] = event
        elif kind == "result":
            running.pop(event["id"], None)
            event.update({key: _COLOUR.sub("", event[key]) for key in ("message", "detail") if event.get(key)})
            failures += bool(event.get("detail"))
            if failures > MAX_DETAILED_FAILURES:
                event.pop("detail", None)
            event["raised_at"] = _raised_at(event.get("detail", ""), context)
            results[event["id"]] = max(results.get(event["id"], event), event, key=_severity)
    for name, test in running.items():
        results[name] = {**test, "outcome": "failed", "message": "the run ended while this test was running"}
    return {
        "seen_outside_tests": sorted(
            seen.outside_tests.union(*(seen.by_test[n] for n in seen.by_test.keys() - results))
        ),
        "runner": runner,
        "runs": runs,
        "finished": open_runs == 0,
        "results": [{**result, **seen.of(name)} for name, result in results.items()],
        "never_ran": len(collected - results.keys()),
    }


class _Seen:
    """Works out which test each `seen` event belongs to."""

    def __init__(self) -> None:
        self.by_test: dict[str, set[str]] = defaultdict(set)
        self.outside_tests: set[str] = set()
        self._pending: set[str] = set()
        self._ended: set[str] = set()

    def add(self, kind: str, event: Json, running: Iterable[str]) -> None:
        if kind == "seen":
            tests = [event["id"]] if "id" in event else list(running)
            for owner in [self.by_test[test] for test in tests] or [self._pending]:
                owner.add(event["what"])
        elif kind in ("ended", "result") and event["id"] not in self._ended and event.get("outcome") != "skipped":
            self._ended.add(event["id"])
            self._give_pending_to(self.by_test[event["id"]] if self._pending else set())
        elif kind == "running":
            self._give_pending_to(self.outside_tests)
        elif kind == "command":
            self._give_pending_to(set() if event["exit_code"] else self.outside_tests)

    def of(self, test: str) -> Json:
        return {"seen": sorted(self.by_test[test])} if test in self.by_test else {}

    def _give_pending_to(self, owner: set[str]) -> None:
        owner.update(self._pending)
        self._pending.clear()


def _raised_at(traceback: str, context: Context) -> Json | None:
    """Return the innermost line of the repository in a traceback. Node prints it first, and Python last."""
    frames = _FRAME.findall(traceback)
    for _, is_url, file, line in [frame for frame in frames if frame[0]] or reversed(frames):
        if path := context.locate(unquote(file) if is_url else file):
            return {"path": path, "line": int(line)}
    return None


def _severity(result: Json) -> int:
    return _BY_SEVERITY.index(result["outcome"])
