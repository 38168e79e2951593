"""Pack packages, install each tarball with only its declared dependencies, and use it as a stranger would."""

from __future__ import annotations

import json
import os
import re
import tempfile
from pathlib import Path

from ..context import Context, Json, StepError
from ..shell import Finished, run_program, run_shell
from .imports import load
from .managers import prepare_downloads

SECONDS_PER_COMMAND = 20
_IMPLIED_ENDINGS = ("", ".js", ".json", ".node", ".d.ts")
_NO_ANSWER = re.compile(r"^npm (error|ERR!) code (ECONN\w+|ETIMEDOUT|EAI_AGAIN|E429|E5\d\d)$", re.MULTILINE)
_CRASH = re.compile(r"^(\w*Error)(?: \[\w+\])?: (.*)\n(?:.*\n)*?\s+at ", re.MULTILINE)


def observe(request: Json, context: Context) -> Json:
    prepare_downloads()
    tarballs: dict[str, Path] = {}
    failures: dict[str, Json | None] = {}
    for package in request["packages"]:
        tarballs[package["name"]] = tarball = Path(tempfile.mkdtemp(), "package.tgz")
        failures[package["labels"]["pack"]] = _pack(package, tarball, context)
    homes = []
    for package in request["packages"]:
        needed = {name: tarballs[name] for name in (package["name"], *package["siblings"])}
        if package["wanted"] and all(tarball.exists() for tarball in needed.values()):
            home = Path(tempfile.mkdtemp())
            failure = failures[package["labels"]["install"]] = _install(needed, home, context)
            homes += [] if failure else [(package, home)]
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    for package, home in homes:
        failures.update(_use(package, home, context))
    return {"failures": failures}


def _pack(package: Json, tarball: Path, context: Context) -> Json | None:
    os.chdir(context.folder / package["folder"])
    done = run_shell(package["pack"], context.seconds_left, env={"TARBALLS": str(tarball.parent)})
    made = next(tarball.parent.glob("*.tgz"), None)
    if made and not done.exit_code:
        made.rename(tarball)
        return None
    return _failure(done, "packing")


def _install(tarballs: dict[str, Path], home: Path, context: Context) -> Json | None:
    """Members of the same workspace come from their tarballs too, as their versions may not be published yet."""
    wanted = {name: f"file:{tarball}" for name, tarball in tarballs.items()}
    manifest = {"private": True, "dependencies": wanted, "overrides": {name: f"${name}" for name in wanted}}
    (home / "package.json").write_text(json.dumps(manifest))
    settings = context.folder / ".npmrc"
    if settings.is_file():
        (home / ".npmrc").write_bytes(settings.read_bytes())
    os.chdir(home)
    done = run_program(["npm", "install", "--no-package-lock"], context.seconds_left)
    return _failure(done, "installing") if done.exit_code else None


def _use(package: Json, home: Path, context: Context) -> dict[str, Json | None]:
    os.chdir(home)
    installed = home / "node_modules" / package["name"]
    failures: dict[str, Json | None] = {}
    for label, file in package["files"].items():
        ships = any(Path(f"{installed / file}{ending}").exists() for ending in _IMPLIED_ENDINGS)
        failures[label] = None if ships else {"message": "the tarball does not have it"}
    for label, entry in package["entries"].items():
        failures[label] = load(entry["way"], entry["specifier"], home, context)
    for label, (command, option) in package["commands"].items():
        done = run_program([f"node_modules/.bin/{command}", option], min(SECONDS_PER_COMMAND, context.seconds_left))
        failures[label] = _command_failure(done)
    cleaned = json.dumps(failures).replace(f"{installed}/", "").replace(f"{home}/", "")
    return dict(json.loads(cleaned))


def _command_failure(done: Finished) -> Json | None:
    if not done.exit_code:
        return None
    facts = {"detail": done.output[-3000:]}
    if crash := _CRASH.search(done.output):
        return {"exception": crash[1], "message": crash[2].replace("file://", "")[:500], **facts}
    return {"message": "it ran out of time" if done.timed_out else f"it exited with {done.exit_code}", **facts}


def _failure(done: Finished, doing: str) -> Json:
    if done.timed_out:
        raise StepError(f"{doing} the package ran out of time", done.output)
    if _NO_ANSWER.search(done.output):
        raise StepError("a package registry did not answer", done.output)
    return {"message": f"it exited with {done.exit_code}", "detail": done.output[-3000:]}
