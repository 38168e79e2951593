"""Fetch submodules. It happens in the sandbox, so only allowed hosts are reached, with no credentials."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence

from .context import Context, Json
from .shell import run_program

_OTHER_PROTOCOLS = re.compile(r"url\s*=\s*\"?((?:ssh://)?\w+@([\w.-]+)[:/]|git://([\w.-]+)/)")


def fetch_submodules(paths: Sequence[str], context: Context) -> dict[str, Json]:
    """The attempts that failed, by path."""
    if not paths:
        return {}
    listing = (context.root / ".gitmodules").read_text(encoding="utf-8", errors="replace")
    git = ["git", "-C", str(context.root)]
    for prefix, ssh_host, git_host in _OTHER_PROTOCOLS.findall(listing):
        git += ["-c", f"url.https://{ssh_host or git_host}/.insteadOf={prefix}"]
    failures = {}
    for path in paths:
        update = ["submodule", "--quiet", "update", "--init", "--recursive", "--", path]
        done = run_program([*git, *update], context.seconds_left)
        if done.exit_code:
            failures[path] = {"command": shlex.join(["git", *update]), **done._asdict()}
    return failures
