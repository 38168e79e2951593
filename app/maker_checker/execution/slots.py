"""Limit how many containers one check of a change runs at a time, and let the most urgent start first."""

import heapq
import itertools
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

CONTAINERS_AT_ONCE = min((os.cpu_count() or 1) + 1, 6)
"""One more than there are cores, since a container often waits for the disk or the network."""


@dataclass
class Owner:
    """The check for which the current thread runs steps."""

    priority: float = 0
    on_start: Callable[[], None] = lambda: None
    seconds: float = 0
    """How long its steps have run."""


OWNER: ContextVar[Owner | None] = ContextVar("owner", default=None)


class Slots:
    def __init__(self, count: int = CONTAINERS_AT_ONCE) -> None:
        self._free = count
        self._waiting: list[tuple[float, int]] = []
        self._numbers = itertools.count()
        self._changed = threading.Condition()

    @contextmanager
    def taken(self) -> Iterator[None]:
        owner = OWNER.get() or Owner()
        with self._changed:
            heapq.heappush(self._waiting, ticket := (-owner.priority, next(self._numbers)))
            self._changed.wait_for(lambda: self._free and self._waiting[0] == ticket)
            heapq.heappop(self._waiting)
            self._free -= 1
            self._changed.notify_all()
        started = time.monotonic()
        try:
            owner.on_start()
            yield
        finally:
            with self._changed:
                owner.seconds += time.monotonic() - started
                self._free += 1
                self._changed.notify_all()
