"""Make every Node process of a test command record its tests, however the command starts them."""

from __future__ import annotations

import os
import shlex
import shutil
import tempfile
from pathlib import Path

from ..events import EVENTS_FILE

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
_TASK_RUNNERS = {"TURBO_ENV_MODE": "loose", "TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true", "NX_DAEMON": "false"}
"""They would hide our variables from the tests, or replay an earlier run."""


def recording_environment() -> dict[str, str]:
    """Many scripts set NODE_OPTIONS themselves, so the `node` on the path is a launcher that puts ours back."""
    node = shutil.which("node")
    if not node:
        return {}
    launcher = Path(tempfile.mkdtemp(), "node")
    launcher.write_text(_LAUNCHER.format(startup=_STARTUP, events=EVENTS_FILE, node=shlex.quote(node)))
    launcher.chmod(0o755)
    return {
        "NODE_OPTIONS": f"--require {_STARTUP} {os.environ.get('NODE_OPTIONS', '')}".strip(),
        "PATH": f"{launcher.parent}{os.pathsep}{os.environ['PATH']}",
        "MAKER_CHECKER_NODE_LAUNCHER": str(launcher),
        "MAKER_CHECKER_TEST_FOLDER": str(Path.cwd()),
        **_TASK_RUNNERS,
    }
