"""Find a version of pytest that starts. An old suite can crash the newest, and an old pin can crash on our Python."""

from __future__ import annotations

import json
import re
import shlex
from pathlib import Path

from ..context import Context, Json
from ..shell import Finished, run_shell

COLLECT = "python -m pytest --collect-only -q -p no:cacheprovider"
COLLECT_SECONDS = 60
OLDEST_MAJOR = 7
_NO_TESTS = 5
_NOT_ITS_FAULT = re.compile(r"No module named '(?!_?pytest|py')|[Cc]onnection refused|ImproperlyConfigured|KeyError")


def settle_pytest(environment: Path, context: Context, *, is_new: bool) -> Json | None:
    """What was put in place of the installed version, if anything. A cached environment keeps its choice."""
    record = environment / "other-pytest.json"
    if not is_new:
        kept: Json | None = json.loads(record.read_text()) if record.exists() else None
        if kept:
            _install(kept["requirement"], context)
        return kept
    first = _collect(context)
    if first.exit_code in (0, _NO_TESTS) or first.timed_out or _NOT_ITS_FAULT.search(first.output):
        return None
    frozen = run_shell("uv pip freeze --quiet --exclude-editable", context.seconds_left).output
    installed = re.search(r"^pytest==(\d+)\..*", frozen, re.MULTILINE)
    for requirement in _alternatives(int(installed[1])) if installed else ():
        if _install(requirement, context) and _count(_collect(context)) > _count(first):
            choice = {"requirement": requirement, "failure": {"command": COLLECT, **first._asdict()}}
            record.write_text(json.dumps(choice))
            return choice
    if installed:
        _install(installed[0], context)
    return None


def _alternatives(major: int) -> list[str]:
    older = [f"pytest<{limit}" for limit in range(major, OLDEST_MAJOR, -1)][:2]
    return older if major >= OLDEST_MAJOR else [f"pytest=={OLDEST_MAJOR}.*"]


def _install(requirement: str, context: Context) -> bool:
    """Plugins are named too, so that they move to versions that fit."""
    frozen = run_shell("uv pip freeze --quiet --exclude-editable", context.seconds_left).output
    plugins = " ".join(re.findall(r"^(pytest-[\w-]+)==", frozen, re.MULTILINE))
    return run_shell(f"uv pip install {shlex.quote(requirement)} {plugins}", context.seconds_left).exit_code == 0


def _collect(context: Context) -> Finished:
    return run_shell(COLLECT, min(COLLECT_SECONDS, context.seconds_left))


def _count(collection: Finished) -> int:
    found = re.findall(r"(\d+) tests? collected", collection.output)
    return int(found[-1]) if found else 0
