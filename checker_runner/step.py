"""Run one step: a module with `observe(request, context)`, which returns the evidence."""

from __future__ import annotations

import base64
import importlib
import json
import os
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .command import COMMAND_LOG, run_shell
from .context import Context, Json, StepError

SERVICE_START_SECONDS = 120


def main(step: str) -> None:
    envelope = json.load(sys.stdin)
    # Whatever else writes to standard output from here on cannot spoil the evidence.
    channel = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    notify = partial(print, "notice", file=channel, flush=True) if envelope.get("sends_notices") else None
    try:
        answer = {"evidence": _observe(step, envelope, notify)}
    except StepError as error:
        answer = {"error": {"reason": str(error), "output": error.output}}
    channel.write(json.dumps({**answer, "commands": COMMAND_LOG}))
    channel.flush()
    os._exit(0)  # not waiting for threads that the project left


def _observe(step: str, envelope: Json, notify: Callable[[str], None] | None) -> Json:
    module, _, function = step.partition(":")  # `MODULE:FUNCTION` is for a step that starts another interpreter
    observe = getattr(importlib.import_module(f".{module}", __package__), function or "observe")
    root = Path.cwd()
    context = Context(
        root=root,
        folder=root / envelope["folder"],
        tools=Path(envelope["tools"]),
        preload=envelope["preload"],
        deadline=time.monotonic() + envelope["seconds"],
        sets_no_color="NO_COLOR" in envelope["env"],
        notify=notify,
    )
    os.environ.update(envelope["env"])
    for path, content in envelope["files"].items():
        _replace_file(root / path, content)
    if not context.folder.is_dir():
        raise StepError(f"the folder `{envelope['folder']}` does not exist")
    os.chdir(context.folder)
    for service in envelope["services"]:
        _start_service(service, context)
    evidence: Json = observe(envelope["request"], context)
    return evidence


def _replace_file(file: Path, content: str | None) -> None:
    mode, before = None, file.stat().st_mtime if file.is_file() else 0
    if file.is_dir() and not file.is_symlink():
        shutil.rmtree(file)
    elif file.is_symlink() or file.exists():
        mode = None if file.is_symlink() else file.stat().st_mode
        file.unlink()
    if content is not None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(base64.b64decode(content))
        os.utime(file, (max(time.time(), before + 2),) * 2)  # compiled copies are kept by size and second
        if mode:
            file.chmod(mode)


def _start_service(service: str, context: Context) -> None:
    name = service.partition("\n")[0][2:] if service.startswith("# ") else service  # a comment names a long script
    done = run_shell(service, min(SERVICE_START_SECONDS, context.seconds_left))
    if done.timed_out:
        reason = f"the service `{name}` did not return: it must start its server in the background"
        raise StepError(reason, done.output)
    done.raise_if_failed(f"the service `{name}` exited with {done.exit_code}")
