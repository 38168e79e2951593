"""Run a type check command. If the project's environment has no mypy, the bundled one is provided."""

import importlib.util
import os
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import TypedDict

from ..command import run_shell
from ..context import Context, Json
from .hooks import run_at_startup

MAX_OUTPUT_BYTES = 4_000_000

# mypy treats everything on sys.path as the project's packages, so the bundled ones come from an import finder.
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


class Request(TypedDict):
    command: str


def observe(request: Request, context: Context) -> Json:
    use_bundled = importlib.util.find_spec("mypy") is None and sys.prefix != sys.base_prefix
    if use_bundled:
        _provide_mypy(context.tools / "mypy")
    for folder, inner, _ in os.walk(context.folder):
        inner[:] = [name for name in inner if name not in ("node_modules", ".git")]
        if "__pycache__" in inner:  # a fresh clone has none, and mypy fails if a pattern such as `app/**` matches one
            shutil.rmtree(Path(folder, "__pycache__"), ignore_errors=True)
    done = run_shell(request["command"], context.seconds_left, env={"MYPY_FORCE_COLOR": "0"}, keep=MAX_OUTPUT_BYTES)
    return {**done._asdict(), "own_checker": not use_bundled}


def _provide_mypy(folder: Path) -> None:
    Path(sysconfig.get_path("purelib"), "_maker_checker_mypy.py").write_text(_FINDER.format(folder=str(folder)))
    run_at_startup("mypy", "import _maker_checker_mypy")
    script = Path(sysconfig.get_path("scripts"), "mypy")
    script.write_text(_SCRIPT.format(python=sys.executable))
    script.chmod(0o755)
