"""Run a command, keeping a bounded part of its output."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from typing import NamedTuple

KEPT_BYTES = 20_000


class Finished(NamedTuple):
    exit_code: int
    output: str
    timed_out: bool


class _Output:
    """The start and the end of a stream."""

    def __init__(self, limit: int) -> None:
        self._half = limit // 2
        self._kept = bytearray()
        self._cut = False

    def drain(self, descriptor: int) -> None:
        while chunk := os.read(descriptor, 65536):
            self._kept += chunk
            if len(self._kept) > 2 * self._half:
                del self._kept[self._half : -self._half]
                self._cut = True

    def text(self) -> str:
        kept = bytes(self._kept)
        if self._cut:
            kept = kept[: self._half] + b"\n[...]\n" + kept[self._half :]
        return kept.decode(errors="replace")


def run_program(
    argv: Sequence[str], seconds: float, *, env: Mapping[str, str] | None = None, keep: int = KEPT_BYTES
) -> Finished:
    output = _Output(keep)
    reading, writing = os.pipe()
    try:
        process = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=writing,
            stderr=writing,
            env={**os.environ, **(env or {})},
            start_new_session=True,
        )
    except OSError as error:
        os.close(reading)
        return Finished(127, f"{argv[0]}: {error.strerror}", timed_out=False)
    finally:
        os.close(writing)
    reader = threading.Thread(target=output.drain, args=(reading,), daemon=True)
    reader.start()
    try:
        process.wait(seconds)
        timed_out = False
    except subprocess.TimeoutExpired:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        timed_out = True
    # A daemon that the command started may hold the pipe for good; its output is then drained in the background.
    reader.join(0.5)
    if not reader.is_alive():
        os.close(reading)
    return Finished(process.returncode, output.text(), timed_out)


def run_shell(
    command: str, seconds: float, *, env: Mapping[str, str] | None = None, keep: int = KEPT_BYTES
) -> Finished:
    """As in a CI job, the first line that fails ends the command."""
    return run_program([shutil.which("bash") or "/bin/sh", "-ec", command], seconds, env=env, keep=keep)
