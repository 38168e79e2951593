"""Stop a case before it changes anything outside its process, or once it has computed for too long."""

from __future__ import annotations

import contextlib
import os
import resource
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

CPU_SECONDS_PER_CASE = 1
_WAITING_SECONDS_PER_CASE = 10
_BYTES_PER_CASE = 512 * 2**20
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_EFFECTS = {
    *(f"os.{name}" for name in ("remove", "rename", "rmdir", "mkdir", "chmod", "chown", "link", "symlink", "utime")),
    *(f"os.{name}" for name in ("truncate", "chdir", "system", "exec", "fork", "posix_spawn", "kill", "killpg")),
    *(f"socket.{name}" for name in ("connect", "bind", "sendto", "getaddrinfo", "gethostbyname")),
    "subprocess.Popen",
    "builtins.input",
}


class Stopped(BaseException):
    """Not an `Exception`, so that the project's handlers let it through."""


class Guard:
    def __init__(self) -> None:
        self.stopped = ""
        """`effects` or `slow`. It stays set even if the project swallows the exception."""
        self._active = False
        self._sleep = time.sleep
        time.sleep = self._no_sleep
        sys.addaudithook(self._audit)

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        self.stopped, self._active = "", True
        signal.signal(signal.SIGPROF, self._out_of_time)
        signal.signal(signal.SIGALRM, lambda *_: self._stop("effects"))
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_PER_CASE, 0.1)
        signal.setitimer(signal.ITIMER_REAL, _WAITING_SECONDS_PER_CASE, 0.1)
        limits = _limit_memory()
        try:
            yield
        finally:
            self._active = False
            resource.setrlimit(resource.RLIMIT_DATA, limits)
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _stop(self, why: str) -> None:
        if self._active:
            self.stopped = why
            raise Stopped

    def _out_of_time(self, _: int, frame: FrameType | None) -> None:
        """A function may import a large library on its first call."""
        files = (outer.f_code.co_filename for outer, _ in traceback.walk_stack(frame))
        if "<frozen importlib._bootstrap>" not in files:
            self._stop("slow")

    def _no_sleep(self, seconds: Any) -> None:
        self._stop("effects")
        self._sleep(seconds)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if self._active and (
            event in _EFFECTS
            or (event == "open" and args[2] & _WRITING and args[0] != os.devnull)
            or (event == "sqlite3.connect" and "memory" not in str(args[0]))
        ):
            self._stop("effects")


def _limit_memory() -> tuple[int, int]:
    """A greedy case gets a `MemoryError`, rather than ending the sandbox. Returns the limits to restore."""
    limits = resource.getrlimit(resource.RLIMIT_DATA)
    used = int(Path("/proc/self/statm").read_bytes().split()[5]) * resource.getpagesize()
    soft = min(limit for limit in (used + _BYTES_PER_CASE, *limits) if limit != resource.RLIM_INFINITY)
    resource.setrlimit(resource.RLIMIT_DATA, (soft, limits[1]))
    return limits
