"""Limit how many containers one check of a change runs at a time, and let the most urgent start first."""

import heapq
import itertools
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from maker_checker.errors import CancelledError

T = TypeVar("T")

CONTAINERS_AT_ONCE = min(os.cpu_count() or 1, 4)
"""More would slow down the steps that the others wait for."""
EXTRA_CONTAINERS = 2
"""For a step that is more urgent than those that run, or while a core is idle."""
FIRST = 1e9
"""The priority of steps that others wait for, or that are the most likely to block."""
_SAMPLE_SECONDS = 0.3


@dataclass
class Owner:
    """The check for which the current thread runs steps."""

    priority: float = 0
    on_start: Callable[[], None] = lambda: None
    seconds: float = 0
    """How long its steps have run."""
    stop: threading.Event = field(default_factory=threading.Event)
    """Once it is set, no more of its steps start."""

    def run(self, work: Callable[[], T]) -> T:
        context = copy_context()
        context.run(OWNER.set, self)
        return context.run(work)


OWNER: ContextVar[Owner | None] = ContextVar("owner", default=None)


def before_others(work: Callable[[], T]) -> T:
    """Do work that several checks wait for, whichever of them has asked first."""
    owner = OWNER.get() or Owner()
    return Owner(FIRST, owner.on_start, stop=owner.stop).run(work)


def idle_seconds() -> float:
    """How long all cores together have been idle. Where the system does not say, one always seems to be."""
    try:
        return float(Path("/proc/uptime").read_bytes().split()[1])
    except OSError:
        return time.monotonic()


class Slots:
    def __init__(self, count: int = CONTAINERS_AT_ONCE, extra: int = EXTRA_CONTAINERS) -> None:
        self._count, self._most = count, count + extra
        self._running: list[float] = []
        self._waiting: list[tuple[float, int]] = []
        self._numbers = itertools.count()
        self._changed = threading.Condition()

    @contextmanager
    def taken(self) -> Iterator[None]:
        owner = OWNER.get() or Owner()
        with self._changed:
            heapq.heappush(self._waiting, ticket := (-owner.priority, next(self._numbers)))
            has_idle_core = False
            while not (self._waiting[0] == ticket and self._has_room(owner.priority, has_idle_core=has_idle_core)):
                idle = idle_seconds()
                has_idle_core = not self._changed.wait(_SAMPLE_SECONDS) and idle_seconds() - idle > _SAMPLE_SECONDS / 2
            heapq.heappop(self._waiting)
            self._running.append(owner.priority)
            self._changed.notify_all()
        started = time.monotonic()
        try:
            if owner.stop.is_set():
                raise CancelledError
            owner.on_start()
            yield
        finally:
            with self._changed:
                owner.seconds += time.monotonic() - started
                self._running.remove(owner.priority)
                self._changed.notify_all()

    def _has_room(self, priority: float, *, has_idle_core: bool) -> bool:
        if len(self._running) < self._count:
            return True
        is_urgent = priority >= max(self._running) and priority > min(self._running)
        return len(self._running) < self._most and (is_urgent or has_idle_core)
