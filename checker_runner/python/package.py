"""Build a project as for a release, install it with its declared dependencies alone, and try what it ships."""

from __future__ import annotations

import configparser
import importlib.metadata
import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from ..context import Context, Json, StepError
from ..shell import Finished, run_program

SECONDS_PER_COMMAND = 15
OPTIONS = ("--help", "--version")
_NO_ANSWER = re.compile(r"error sending request|Request failed after|operation timed out")


def observe(request: Json, context: Context) -> Json:
    folder = Path(tempfile.mkdtemp())
    os.environ.pop("UV_COMPILE_BYTECODE", None)
    evidence: Json = {"build": _uv(context, "build", "--out-dir", f"{folder}/dist", ".")._asdict()}
    if not (wheels := list(folder.glob("dist/*.whl"))):
        evidence["direct_build"] = _uv(context, "build", "--wheel", "--out-dir", f"{folder}/dist", ".")._asdict()
        wheels = list(folder.glob("dist/*.whl"))
    if not wheels:
        return evidence
    evidence.update(_contents(wheels[0]), install=_install(wheels[0], folder, context)._asdict())
    if evidence["install"]["exit_code"] == 0:
        _leave_project(folder)
        modules = _modules(evidence["files"], request["not_imported"])
        evidence["commands"] = _run_commands(folder / "venv/bin", evidence["scripts"], modules, context)
        evidence["modules"] = _import(folder, [name for name in modules if not name.endswith("__main__")], context)
    return evidence


def _uv(context: Context, *arguments: str) -> Finished:
    done = run_program([str(context.tools / "bin/uv"), *arguments, "--python", sys.executable], context.seconds_left)
    if done.timed_out:
        raise StepError("the package could not be built and installed in time", done.output)
    if done.exit_code and _NO_ANSWER.search(done.output):
        raise StepError("a package registry did not answer", done.output)
    return done


def _contents(wheel: Path) -> Json:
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


def _install(wheel: Path, folder: Path, context: Context) -> Finished:
    """With the versions that the tests ran with, if they fit: a new release of a dependency is not the change."""
    made = _uv(context, "venv", "--no-project", "--no-config", str(folder / "venv"))
    if made.exit_code:
        raise StepError("no virtual environment could be made", made.output)
    own = _normalised(wheel.name.partition("-")[0])
    sources = {
        _normalised(name): _source(dist)
        for dist in importlib.metadata.distributions()
        if (name := dist.metadata["Name"])
    }
    pins = [f"{name}{source}" for name, source in sources.items() if name != own]
    uv = [str(context.tools / "bin/uv"), "pip", "install", "--python", str(folder / "venv/bin/python"), str(wheel)]
    for kept in (pins, [pin for pin in pins if " @ " in pin]):
        (folder / "pins.txt").write_text("\n".join(kept))
        done = run_program([*uv, "--constraint", str(folder / "pins.txt")], context.seconds_left)
        if done.exit_code == 0:
            return done
    if done.timed_out or _NO_ANSWER.search(done.output):
        raise StepError("the package's dependencies could not be fetched", done.output)
    return done


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _source(dist: importlib.metadata.Distribution) -> str:
    """A neighbour in the same repository, or a git dependency, is in no registry."""
    origin = json.loads(dist.read_text("direct_url.json") or "{}")
    if not origin:
        return f"=={dist.version}"
    vcs = origin.get("vcs_info")
    url = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else origin["url"]
    return f" @ {url}#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else f" @ {url}"


def _leave_project(folder: Path) -> None:
    """From here on neither the source tree nor the registries' proxy is at hand."""
    (folder / "empty").mkdir()
    os.chdir(folder / "empty")
    for name in list(os.environ):
        if name == "PYTHONPATH" or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ.update(VIRTUAL_ENV=f"{folder}/venv", PATH=f"{folder}/venv/bin:{os.environ['PATH']}")


def _modules(files: list[str], not_imported: str) -> list[str]:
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
            if done.timed_out:  # it starts its work whatever it is told
                break
    return results


def _import(folder: Path, modules: list[str], context: Context) -> Json:
    """Run the step `python.package_imports` under the new environment's interpreter."""
    request = {"modules": modules}
    envelope: Json = {"request": request, "folder": ".", "env": {}, "services": [], "files": {}}
    envelope.update(tools=str(context.tools), preload=context.preload, seconds=context.seconds_left * 0.9)
    argv = [f"{folder}/venv/bin/python", "-I", str(Path(__file__).parents[1] / "__main__.py"), "python.package_imports"]
    done = subprocess.run(argv, input=json.dumps(envelope), capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise StepError("the installed package's interpreter gave no answer", done.stderr)
    failures: Json = json.loads(done.stdout)["evidence"]["modules"]
    return failures
