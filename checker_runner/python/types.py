"""Run a type check. Where the project's environment has no mypy, ours answers to that name."""

from __future__ import annotations

import importlib.util
import sys
import sysconfig
from pathlib import Path

from ..context import Context, Json
from ..shell import run_shell

KEPT_BYTES = 4_000_000

# mypy takes everything on sys.path for the project's packages, so ours are served by a finder instead.
_FINDER = """\
import sys
from importlib.machinery import PathFinder


class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return None if path else PathFinder.find_spec(name, [{folder!r}])


if any("mypy" in argument for argument in getattr(sys, "orig_argv", ["mypy"])):
    sys.meta_path.insert(0, Finder)
"""
_SCRIPT = "#!{python}\nfrom mypy.__main__ import console_entry\nconsole_entry()\n"


def observe(request: Json, context: Context) -> Json:
    ours = importlib.util.find_spec("mypy") is None and sys.prefix != sys.base_prefix
    if ours:
        _lend_mypy(context.tools / "mypy")
    done = run_shell(request["command"], context.seconds_left, env={"MYPY_FORCE_COLOR": "0"}, keep=KEPT_BYTES)
    return {**done._asdict(), "own_checker": not ours}


def _lend_mypy(folder: Path) -> None:
    packages = Path(sysconfig.get_path("purelib"))
    (packages / "_maker_checker_mypy.py").write_text(_FINDER.format(folder=str(folder)))
    (packages / "maker_checker_mypy.pth").write_text("import _maker_checker_mypy\n")
    script = Path(sysconfig.get_path("scripts"), "mypy")
    script.write_text(_SCRIPT.format(python=sys.executable))
    script.chmod(0o755)
