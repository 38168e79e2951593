"""Run one shell command."""

from __future__ import annotations

import os

from .context import Context, Json
from .shell import run_shell

KEPT_BYTES = 2_000_000


def observe(request: Json, context: Context) -> Json:
    if request.get("from_root"):
        os.chdir(context.root)
    return run_shell(request["command"], context.seconds_left, keep=KEPT_BYTES)._asdict()
