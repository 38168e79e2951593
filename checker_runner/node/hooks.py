"""Run the runner's JavaScript in Node: a file of `scripts/` on its own, or the recorders inside a test command."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from ..command import CommandResult, run_program
from ..context import Context, Json
from ..events import EVENTS_FILE

_MAX_SECONDS = 60
_SCRIPTS = Path(__file__).with_name("scripts")
_STARTUP = Path(__file__).with_name("recorders") / "startup.cjs"
_LAUNCHER = """\
#!/bin/sh
case "$NODE_OPTIONS" in
    *{startup}*) ;;
    *) export NODE_OPTIONS="--require {startup} $NODE_OPTIONS" ;;
esac
# With no file to run, `node --test` ends well, and no recorder would be there to say that nothing passed.
case "${{{events}:+recording}} $* " in
    recording*" --test "*)
        printf '%s\\n' '{{"event": "start", "runner": "node:test"}}' '{{"event": "finish"}}' >>"${events}" ;;
esac
exec {node} "$@"
"""
_BUN_LAUNCHER = """\
#!/bin/sh
if [ "$1" = test ] && [ -n "${events}" ]; then
    exec env -u {events} {python} -I {recorder} "${events}" "$MAKER_CHECKER_TEST_FOLDER" {bun} "$@"
fi
exec {bun} "$@"
"""
_NO_TASK_CACHE = {"TURBO_ENV_MODE": "loose", "TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true", "NX_DAEMON": "false"}
"""Without these, Turborepo and Nx would hide the recorders' variables from the tests, or replay a cached run."""
_NO_BAIL = {"tap": {"TAP_BAIL": "0"}, "pnpm": {"npm_config_bail": "false", "pnpm_config_bail": "false"}}
"""With these, tap and `pnpm --recursive` go on after a failure, so that an old one does not hide a new one."""


class ScriptResult(NamedTuple):
    answer: Json | None
    """None if the process ended without writing an answer."""
    run: CommandResult

    @property
    def ending(self) -> str:
        return "ran out of time" if self.run.timed_out else f"ended the process with exit code {self.run.exit_code}"


def run_script(script: str, request: Json, context: Context) -> ScriptResult:
    """Run a script. It writes its answer to a file, since the project's code may write to standard output."""
    with tempfile.TemporaryDirectory() as folder:
        job, answer = Path(folder, "request"), Path(folder, "answer")
        common = {"root": str(context.root), "project": str(context.folder), "preload": context.preload}
        job.write_text(json.dumps({**request, **common, "answer": str(answer)}))
        argv = ["node", "--enable-source-maps", "--no-warnings", *_yarn_pnp_options(context), str(_SCRIPTS / script)]
        run = run_program(argv, min(_MAX_SECONDS, context.seconds_left), env={"MAKER_CHECKER_REQUEST": str(job)})
        return ScriptResult(json.loads(answer.read_text(encoding="utf-8")) if answer.exists() else None, run)


def _yarn_pnp_options(context: Context) -> list[str]:
    """Return Node's options for a Yarn Plug'n'Play install, which has these files in place of `node_modules`."""
    hooks = {"--require": context.folder / ".pnp.cjs", "--experimental-loader": context.folder / ".pnp.loader.mjs"}
    return [f"{option}={file}" for option, file in hooks.items() if file.is_file()]


def recording_environment(_events_file: str = "") -> dict[str, str]:
    """Return the variables that load the recorders. A `node` launcher restores NODE_OPTIONS if a script sets it."""
    node = shutil.which("node")
    if not node:
        return {}
    launcher = Path(tempfile.mkdtemp(), "node")
    launcher.write_text(_LAUNCHER.format(startup=_STARTUP, events=EVENTS_FILE, node=shlex.quote(node)))
    launcher.chmod(0o755)
    if bun := shutil.which("bun"):
        programs = {"python": sys.executable, "recorder": str(Path(__file__).with_name("bun_test.py")), "bun": bun}
        quoted = {name: shlex.quote(path) for name, path in programs.items()}
        launcher.with_name("bun").write_text(_BUN_LAUNCHER.format(events=EVENTS_FILE, **quoted))
        launcher.with_name("bun").chmod(0o755)
    return {
        "NODE_OPTIONS": f"--require {_STARTUP} {os.environ.get('NODE_OPTIONS', '')}".strip(),
        "PATH": f"{launcher.parent}{os.pathsep}{os.environ['PATH']}",
        "MAKER_CHECKER_NODE_LAUNCHER": str(launcher),
        "MAKER_CHECKER_TEST_FOLDER": str(Path.cwd()),
        **_NO_TASK_CACHE,
        **_NO_BAIL["tap"],
        **(_NO_BAIL["pnpm"] if shutil.which("pnpm") else {}),  # npm warns of settings that it does not know
    }
