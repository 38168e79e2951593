"""Install a project, with the first of its set-up commands that works."""

from __future__ import annotations

import importlib.metadata
import json
import os
import sys
from pathlib import Path

from .context import Context, Json, StepError
from .shell import run_program, run_shell


def observe(request: Json, context: Context) -> Json:
    Path.home().mkdir(parents=True, exist_ok=True)
    environment = os.environ["VIRTUAL_ENV"]
    if Path(environment).exists():
        _uninstall_project(environment, context)
    else:
        make_environment(environment, context, with_pip=request["with_pip"])
        # Later steps cannot keep what they compile. A cached environment has its bytecode already.
        os.environ["UV_COMPILE_BYTECODE"] = "1"
    attempts = []
    for command in request["commands"]:
        done = run_shell(command, context.seconds_left)
        attempts.append({"command": command, **done._asdict()})
        if done.exit_code == 0 or done.timed_out:
            break
    return {"attempts": attempts}


def make_environment(folder: str, context: Context, *, with_pip: bool) -> None:
    uv = str(context.tools / "bin/uv")
    options = ["--quiet", "--no-project", "--no-config", "--python", sys.executable, *(["--seed"] if with_pip else [])]
    done = run_program([uv, "venv", *options, folder], context.seconds_left)
    if done.exit_code:
        raise StepError("no virtual environment could be made", done.output)


def _uninstall_project(environment: str, context: Context) -> None:
    """A cached environment holds another commit's build, which an installer might take to be up to date."""
    folders = [str(folder) for folder in Path(environment).glob("lib/*/site-packages")]
    names = [
        dist.metadata["Name"]
        for dist in importlib.metadata.distributions(path=folders)
        if json.loads(dist.read_text("direct_url.json") or "{}").get("url", "").startswith("file:")
    ]
    if names:
        uv = str(context.tools / "bin/uv")
        done = run_program([uv, "pip", "uninstall", "--no-config", "--", *names], context.seconds_left)
        if done.exit_code:
            raise StepError("the cached environment could not be cleaned", done.output)
