"""Install a project, with the first of its set-up commands that works."""

from __future__ import annotations

import importlib.metadata
import json
import os
import sys
from pathlib import Path

from .context import Context, Json, StepError
from .node.managers import provide_manager
from .python.pytest_version import settle_pytest
from .shell import run_program, run_shell
from .submodules import fetch_submodules

_BUILD_TOOLS = ("setuptools", "setuptools_scm", "hatchling", "poetry/core")


def observe(request: Json, context: Context) -> Json:
    Path.home().mkdir(parents=True, exist_ok=True)
    environment = os.environ["VIRTUAL_ENV"]
    is_new = not Path(environment).exists()
    if is_new:
        make_environment(environment, context, with_pip=request["seed"])
        _lend_pip(Path(environment), context)
        # Later steps cannot keep what they compile. A cached environment has its bytecode already.
        os.environ["UV_COMPILE_BYTECODE"] = "1"
    else:
        _uninstall_project(environment, context)
    # Or `uv sync` would replace the environment with one for `.python-version`, whatever the contract says.
    os.environ.setdefault("UV_PYTHON", "{}.{}".format(*sys.version_info))
    missing = fetch_submodules(request["submodules"], context)
    if request["package_manager"]:
        provide_manager(request["package_manager"], context)
    attempts = []
    for command in request["commands"]:
        done = run_shell(command, context.seconds_left)
        attempts.append({"command": command, **done._asdict()})
        if done.exit_code == 0 or done.timed_out:
            break
    if is_new and done.exit_code == 0:
        _compile_build_tools(context)
    settles = request["chooses_runner"] and done.exit_code == 0
    other_runner = settle_pytest(Path(environment), context, is_new=is_new) if settles else None
    return {"attempts": attempts, "missing_submodules": missing, "other_runner": other_runner}


def make_environment(folder: str, context: Context, *, with_pip: bool) -> None:
    uv = str(context.tools / "bin/uv")
    options = ["--quiet", "--no-project", "--no-config", "--python", sys.executable, *(["--seed"] if with_pip else [])]
    done = run_program([uv, "venv", *options, folder], context.seconds_left)
    if done.exit_code:
        raise StepError("no virtual environment could be made", done.output)


def _lend_pip(environment: Path, context: Context) -> None:
    """Any script may call pip. Ours costs nothing to offer, and gives way to one that the project installs."""
    for folder in environment.glob("lib/*/site-packages"):
        (folder / "maker_checker_pip.pth").write_text(f"{context.tools / 'pip'}\n")
    command = f"{environment}/bin/python -I {Path(__file__).parent}/python/pip_command.py {context.tools}/bin/uv"
    for script in (environment / "bin/pip", environment / "bin/pip3"):
        if not script.exists():
            script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            script.chmod(0o755)


def _compile_build_tools(context: Context) -> None:
    """uv copies them from its cache for every build, which would then compile them again. A copy has a new date."""
    cache = Path(os.environ["UV_CACHE_DIR"])
    if folders := [str(folder) for name in _BUILD_TOOLS for folder in cache.glob(f"archive*/*/{name}")]:
        options = ["-q", "-j2", "-x", "/tests/", "--invalidation-mode", "checked-hash"]
        run_program([sys.executable, "-I", "-m", "compileall", *options, *folders], context.seconds_left)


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
