"""Build a project as for a release, install it with only its declared dependencies, and try what it ships."""

import configparser
import functools
import importlib
import importlib.metadata
import json
import os
import re
import subprocess
import sys
import tempfile
import traceback
import warnings
import zipfile
from pathlib import Path
from typing import TypedDict

from ..command import CommandResult, run_program
from ..context import Context, Json, StepError
from .hooks import MAIN_SCRIPT
from .isolation import describe_exception, enter_project, run_batch, run_isolated

SECONDS_PER_COMMAND = 15
OPTIONS = ("--help", "--version")
_REGISTRY_UNREACHABLE = re.compile(r"error sending request|Request failed after|operation timed out")
SECONDS_PER_MODULE = 30


class Request(TypedDict):
    not_imported: str


def observe(request: Request, context: Context) -> Json:
    folder = Path(tempfile.mkdtemp())
    os.environ.pop("UV_COMPILE_BYTECODE", None)
    evidence: Json = {"build": _uv(context, "build", "--out-dir", f"{folder}/dist", ".")._asdict()}
    if not (wheels := list(folder.glob("dist/*.whl"))):
        evidence["direct_build"] = _uv(context, "build", "--wheel", "--out-dir", f"{folder}/dist", ".")._asdict()
        wheels = list(folder.glob("dist/*.whl"))
    if not wheels:
        return evidence
    evidence.update(_wheel_contents(wheels[0]), install=_install(wheels[0], folder, context)._asdict())
    if evidence["install"]["exit_code"] == 0:
        _switch_to_new_environment(folder)
        modules = _module_names(evidence["files"], request["not_imported"])
        evidence["commands"] = _run_commands(folder / "venv/bin", evidence["scripts"], modules, context)
        evidence["modules"] = _try_imports(folder, [name for name in modules if not name.endswith("__main__")], context)
    return evidence


def _uv(context: Context, *arguments: str) -> CommandResult:
    done = _from_cache_if_possible([str(context.tools / "bin/uv"), *arguments, "--python", sys.executable], context)
    if done.timed_out:
        raise StepError("the package could not be built and installed in time", done.output)
    if done.exit_code and _REGISTRY_UNREACHABLE.search(done.output):
        raise StepError("a package registry did not answer", done.output)
    return done


def _from_cache_if_possible(uv: list[str], context: Context) -> CommandResult:
    """The install has fetched nearly all. Asking the registry again takes seconds, and can make uv rebuild a wheel."""
    done = run_program([*uv, "--offline"], context.seconds_left)
    return run_program(uv, context.seconds_left) if done.exit_code and not done.timed_out else done


def _wheel_contents(wheel: Path) -> Json:
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        entry_points = configparser.ConfigParser(interpolation=None, strict=False, delimiters=("=",))
        entry_points.optionxform = str  # type: ignore[method-assign,assignment]
        for name in names:
            if name.endswith(".dist-info/entry_points.txt"):
                entry_points.read_string(archive.read(name).decode(errors="replace"))
    scripts = dict(entry_points["console_scripts"]) if "console_scripts" in entry_points else {}
    scripts.update({name.rpartition("/")[2]: "" for name in names if re.match(r"[^/]+\.data/scripts/", name)})
    files = [re.sub(r"^[^/]+\.data/(purelib|platlib)/", "", name) for name in names]
    return {"files": [name for name in files if not re.match(r"[^/]+\.(dist-info|data)/", name)], "scripts": scripts}


def _install(wheel: Path, folder: Path, context: Context) -> CommandResult:
    """Install the wheel. If they fit, its dependencies keep the versions that the tests ran with."""
    made = _uv(context, "venv", "--no-project", "--no-config", str(folder / "venv"))
    made.raise_if_failed("no virtual environment could be made")
    own = _normalised(wheel.name.partition("-")[0])
    installed = {_normalised(n): dist for dist in importlib.metadata.distributions() if (n := dist.metadata["Name"])}
    pins = [f"{name}{_pin_for(dist)}" for name, dist in installed.items() if name != own]
    uv = [str(context.tools / "bin/uv"), "pip", "install", "--python", str(folder / "venv/bin/python"), str(wheel)]
    for kept in (pins, [pin for pin in pins if " @ " in pin]):
        (folder / "pins.txt").write_text("\n".join(kept))
        done = _from_cache_if_possible([*uv, "--constraint", str(folder / "pins.txt")], context)
        if done.exit_code == 0:
            return done
    if done.timed_out or _REGISTRY_UNREACHABLE.search(done.output):
        raise StepError("the package's dependencies could not be fetched", done.output)
    return done


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _pin_for(dist: importlib.metadata.Distribution) -> str:
    """Return what pins a distribution: its version, or its URL if it came from a folder or from git."""
    origin = json.loads(dist.read_text("direct_url.json") or "{}")
    if not origin:
        return f"=={dist.version}"
    vcs = origin.get("vcs_info")
    url = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else origin["url"]
    return f" @ {url}#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else f" @ {url}"


def _switch_to_new_environment(folder: Path) -> None:
    """Activate the new environment, with neither the source tree nor the registry proxy in reach."""
    (folder / "empty").mkdir()
    os.chdir(folder / "empty")
    for name in list(os.environ):
        if name == "PYTHONPATH" or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ.update(VIRTUAL_ENV=f"{folder}/venv", PATH=f"{folder}/venv/bin:{os.environ['PATH']}")


def _module_names(files: list[str], not_imported: str) -> list[str]:
    paths = [path for path in files if path.endswith((".py", ".so")) and not re.search(not_imported, path)]
    stems = {re.sub(r"(/__init__)?(\.py|(\.[\w-]+)?\.so)$", "", path) for path in paths}
    return sorted(stem.replace("/", ".") for stem in stems if all(map(str.isidentifier, stem.split("/"))))


def _run_commands(programs: Path, scripts: dict[str, str], modules: list[str], context: Context) -> Json:
    commands = {name: [str(programs / name)] for name in scripts}
    for package in (name.removesuffix(".__main__") for name in modules if name.endswith(".__main__")):
        commands[f"python -m {package}"] = [str(programs / "python"), "-m", package]
    results: Json = {}
    for name, argv in commands.items():
        for option in OPTIONS:
            if context.seconds_left < 2 * SECONDS_PER_COMMAND:
                return results
            done = run_program([*argv, option], SECONDS_PER_COMMAND, keep=3000)
            results.setdefault(name, {})[option] = done._asdict()
            if done.timed_out:  # it ignores its options and starts its work
                break
    return results


def _try_imports(folder: Path, modules: list[str], context: Context) -> Json:
    """Run `import_installed` under the new environment's interpreter."""
    envelope: Json = {"request": {"modules": modules}, "folder": ".", "env": {}, "services": [], "files": {}}
    envelope.update(tools=str(context.tools), preload=context.preload, seconds=context.seconds_left * 0.9)
    argv = [f"{folder}/venv/bin/python", "-I", MAIN_SCRIPT, "python.package:import_installed"]
    done = subprocess.run(argv, input=json.dumps(envelope), capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise StepError("the installed package's interpreter gave no answer", done.stderr)
    failures: Json = json.loads(done.stdout)["evidence"]["modules"]
    return failures


def import_installed(request: Json, context: Context) -> Json:
    """Import every module of the installed package, and return the failure of each, or None."""
    if context.preload and run_isolated(lambda: _enter(context), SECONDS_PER_MODULE).answer is None:
        context = context._replace(preload=None)  # it needs what only the source tree or the tests have
    enter = functools.lru_cache(lambda: _enter(context))
    failed: dict[str, Json] = {}

    def import_module(module: str) -> Json:
        # A package that fails half-way leaves some of its modules behind, which would then seem to work.
        if cause := next((failure for name, failure in failed.items() if module.startswith(f"{name}.")), None):
            return cause
        try:
            enter()
            importlib.import_module(module)
        except BaseException as error:  # noqa: BLE001 - whatever the import raises is the evidence
            failed[module] = _describe_import_error(error, context)
        return failed.get(module, {})

    answers = run_batch(request["modules"], import_module, SECONDS_PER_MODULE, context)
    ended = {name: {"message": a["ended"], "detail": a["output"]} for name, a in answers.items() if "ended" in a}
    return {"modules": {name: ended.get(name) or answer or None for name, answer in answers.items()}}


def _enter(context: Context) -> Json:
    warnings.simplefilter("ignore")
    enter_project([], context)
    return {}


def _describe_import_error(error: BaseException, context: Context) -> Json:
    installed = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(sys.prefix)]
    causes = (error, error.__cause__, error.__context__)
    failure = describe_exception(error, context)
    return {
        **failure,
        "message": failure["message"].replace(sys.prefix, "VENV"),
        "missing_module": next((cause.name for cause in causes if isinstance(cause, ModuleNotFoundError)), None),
        "frames": [[frame.filename.rpartition("site-packages/")[2], frame.lineno or 1] for frame in installed],
    }
