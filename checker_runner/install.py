"""Install a project: fetch its submodules, run the first set-up command that works, and find a pytest that starts."""

from __future__ import annotations

import importlib.metadata
import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypedDict

from .command import CommandResult, run_program, run_shell
from .compiled import install as compiled
from .context import Context, Json
from .node.managers import MANAGERS, provide_compiler, provide_manager
from .node.runtime import Runtime
from .node.versions import tools_folder
from .opened_files import OpenedFiles

_BUILD_TOOLS = ("setuptools", "setuptools_scm", "hatchling", "poetry/core")
_SSH_OR_GIT_URL = re.compile(r"url\s*=\s*\"?((?:ssh://)?\w+@([\w.-]+)[:/]|git://([\w.-]+)/)")
COLLECT_COMMAND = "python -m pytest --collect-only -q -p no:cacheprovider"
COLLECT_SECONDS = 60
OLDEST_PYTEST_MAJOR = 7
_EXIT_NO_TESTS = 5
_PROJECT_ERROR = re.compile(r"No module named '(?!_?pytest|py')|[Cc]onnection refused|ImproperlyConfigured|KeyError")


class Request(TypedDict):
    commands: list[str]
    virtual_env: bool
    seed: bool
    package_manager: str
    node: str
    node_required: bool
    members: list[str]
    submodules: list[str]
    chooses_runner: bool
    language: str
    origin: str
    tests: str


def observe(request: Request, context: Context) -> Json:
    Path.home().mkdir(parents=True, exist_ok=True)
    environment = os.environ["VIRTUAL_ENV"] if request["virtual_env"] else ""
    is_new = bool(environment) and not Path(environment).exists()
    watch = OpenedFiles(context.root)
    collects = request["chooses_runner"] and "pytest" in request["tests"]
    if is_new:
        make_environment(environment, context, with_pip=request["seed"])
        _provide_pip(Path(environment), context)
        # Later steps cannot keep what they compile. Collecting the tests compiles just what they import.
        os.environ["UV_COMPILE_BYTECODE"] = "0" if collects else "1"
    elif environment:
        _uninstall_project(environment, context)
    # Or `uv sync` would replace the environment with one for `.python-version`, whatever the contract says.
    os.environ.setdefault("UV_PYTHON", "{}.{}".format(*sys.version_info))
    missing = fetch_submodules(request["submodules"], context, request["origin"])
    node = _provide_tools(request, context)
    compiled.prepare(request["language"], request["commands"], context)
    attempts = _run_until_one_works(request["commands"], context)
    if node and node.raise_for_dependencies(request["members"]):
        shutil.rmtree("node_modules", ignore_errors=True)  # native modules are built for one version
        attempts = _run_until_one_works(request["commands"], context)
    works = attempts[-1]["exit_code"] == 0
    if works:
        compiled.precompile(request["language"], request["tests"], context)
    if node and works:
        provide_compiler(context)
    may_choose = request["chooses_runner"] and works
    if works and collects and not any(Path(environment).glob("lib/*/site-packages/pytest")):
        _install_pytest("pytest", context)  # the base's test command applies to a head that has left pytest
    opened, installed = watch.finish(), watch.listing()
    with ThreadPoolExecutor(1) as beside:
        if is_new and works:
            beside.submit(_compile_build_tools, context)
        other_runner = choose_pytest_version(Path(environment), context, is_new=is_new) if may_choose else None
    # What this commit's code wrote while the tests were collected must not reach another commit's tests.
    opened = opened if watch.undo_since(installed) else None
    toolchain = {"notes": node.notes, "shortfalls": node.shortfalls} if node else {}
    result = {"attempts": attempts, "missing_submodules": missing, "other_runner": other_runner, "opened": opened}
    return {**result, **toolchain}


def _provide_tools(request: Request, context: Context) -> Runtime | None:
    """Provide the package manager and Node.js in the versions asked for. Return the latter if the project uses it."""
    name, _, version = request["package_manager"].partition("@")
    if name == "uv":
        _provide_uv(version, context)
    if name in ("", "uv") and not request["node"]:
        return None
    runtime = Runtime(request["node"], context, required=request["node_required"])
    runtime.provide(provide_manager(name if name in MANAGERS else "npm", version if name in MANAGERS else "", context))
    return runtime


def _provide_uv(specifier: str, context: Context) -> None:
    """Put another uv on the path if ours refuses the project's `required-version`."""
    if run_program(["uv", "cache", "dir"], context.seconds_left).exit_code:
        install = ["pip", "install", "--no-config", "--python", sys.executable, "--prefix", str(tools_folder())]
        done = run_program([f"{context.tools}/bin/uv", *install, "--", f"uv{specifier}"], context.seconds_left)
        done.raise_if_failed(f"`uv{specifier}`, which the project requires, could not be installed")


def _run_until_one_works(commands: Sequence[str], context: Context) -> list[Json]:
    attempts = []
    for command in commands:
        done = run_shell(command, context.seconds_left)
        attempts.append({"command": command, **done._asdict()})
        if done.exit_code == 0 or done.timed_out:
            break
    return attempts


def make_environment(folder: str, context: Context, *, with_pip: bool) -> None:
    options = ["--quiet", "--no-project", "--no-config", "--python", sys.executable, *(["--seed"] if with_pip else [])]
    done = run_program([f"{context.tools}/bin/uv", "venv", *options, folder], context.seconds_left)
    done.raise_if_failed("no virtual environment could be made")


def _provide_pip(environment: Path, context: Context) -> None:
    """Make the bundled pip available to set-up scripts. A pip that the project installs takes precedence."""
    for folder in environment.glob("lib/*/site-packages"):
        (folder / "maker_checker_pip.pth").write_text(f"{context.tools / 'pip'}\n")
    command = f"{environment}/bin/python -I {Path(__file__).parent}/python/pip_command.py {context.tools}/bin/uv"
    for script in (environment / "bin/pip", environment / "bin/pip3"):
        if not script.exists():
            script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            script.chmod(0o755)


def _compile_build_tools(context: Context) -> None:
    """Compile the build tools in uv's cache once. The bytecode is checked by hash, as each build gets a new copy."""
    cache = Path(os.environ["UV_CACHE_DIR"])
    if folders := [str(folder) for name in _BUILD_TOOLS for folder in cache.glob(f"archive*/*/{name}")]:
        options = ["-q", "-x", "/tests/", "--invalidation-mode", "checked-hash"]
        run_program([sys.executable, "-I", "-m", "compileall", *options, *folders], context.seconds_left)


def _uninstall_project(environment: str, context: Context) -> None:
    """Remove another commit's build from a cached environment, or an installer might take it to be up to date."""
    folders = [str(folder) for folder in Path(environment).glob("lib/*/site-packages")]
    names = [
        dist.metadata["Name"]
        for dist in importlib.metadata.distributions(path=folders)
        if json.loads(dist.read_text("direct_url.json") or "{}").get("url", "").startswith("file:")
    ]
    if names:
        argv = [f"{context.tools}/bin/uv", "pip", "uninstall", "--no-config", "--", *names]
        run_program(argv, context.seconds_left).raise_if_failed("the cached environment could not be cleaned")


def fetch_submodules(paths: Sequence[str], context: Context, origin: str = "") -> dict[str, Json]:
    """Fetch submodules and return the failed attempts by path. The sandbox has no SSH, so HTTPS is used."""
    if not paths:
        return {}
    listing = (context.root / ".gitmodules").read_text(encoding="utf-8", errors="replace")
    git = ["git", "-C", str(context.root)]
    for prefix, ssh_host, git_host in _SSH_OR_GIT_URL.findall(f"{listing}\nurl = {origin}"):
        git += ["-c", f"url.https://{ssh_host or git_host}/.insteadOf={prefix}"]
    if origin:  # the checkout has no remote, from which a relative address would start
        run_program([*git, "-c", f"remote.origin.url={origin}", "submodule", "init"], context.seconds_left)
    failures = {}
    for path in paths:
        update = ["submodule", "--quiet", "update", "--init", "--recursive", "--", path]
        done = run_program([*git, *update], context.seconds_left)
        if done.exit_code:
            failures[path] = {"command": shlex.join(["git", *update]), **done._asdict()}
    return failures


def choose_pytest_version(environment: Path, context: Context, *, is_new: bool) -> Json | None:
    """If the installed pytest crashes, install a version that works and return that choice. It is cached too."""
    record = environment / "other-pytest.json"
    if not is_new:
        cached: Json | None = json.loads(record.read_text()) if record.exists() else None
        if cached:
            _install_pytest(cached["requirement"], context)
        return cached
    # An old suite can crash the newest pytest, and an old pin can crash on a newer Python.
    first = _collect_tests(context)
    if first.exit_code:  # it may have stopped before most imports
        folders = [str(folder) for folder in environment.glob("lib/*/site-packages")]
        run_program([sys.executable, "-I", "-m", "compileall", "-qq", "-j2", *folders], context.seconds_left)
    if first.exit_code in (0, _EXIT_NO_TESTS) or first.timed_out or _PROJECT_ERROR.search(first.output):
        return None
    frozen = run_shell("uv pip freeze --quiet --exclude-editable", context.seconds_left).output
    installed = re.search(r"^pytest==(\d+)\..*", frozen, re.MULTILINE)
    for requirement in _other_pytest_versions(int(installed[1])) if installed else ():
        if _install_pytest(requirement, context) and _test_count(_collect_tests(context)) > _test_count(first):
            choice = {"requirement": requirement, "failure": {"command": COLLECT_COMMAND, **first._asdict()}}
            record.write_text(json.dumps(choice))
            return choice
    if installed:
        _install_pytest(installed[0], context)
    return None


def _other_pytest_versions(major: int) -> list[str]:
    older = [f"pytest<{limit}" for limit in range(major, OLDEST_PYTEST_MAJOR, -1)][:2]
    return older if major >= OLDEST_PYTEST_MAJOR else [f"pytest=={OLDEST_PYTEST_MAJOR}.*"]


def _install_pytest(requirement: str, context: Context) -> bool:
    """Install a version of pytest. Its plugins are named too, so that they move to compatible versions."""
    frozen = run_shell("uv pip freeze --quiet --exclude-editable", context.seconds_left).output
    plugins = " ".join(re.findall(r"^(pytest-[\w-]+)==", frozen, re.MULTILINE))
    return run_shell(f"uv pip install {shlex.quote(requirement)} {plugins}", context.seconds_left).exit_code == 0


def _collect_tests(context: Context) -> CommandResult:
    return run_shell(COLLECT_COMMAND, min(COLLECT_SECONDS, context.seconds_left))


def _test_count(collection: CommandResult) -> int:
    found = re.findall(r"(\d+) tests? collected", collection.output)
    return int(found[-1]) if found else 0
