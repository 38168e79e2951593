"""What all parts of the fake share: ids, the clock, and a way to wait for a change."""

import itertools
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

T = TypeVar("T")
DEFAULT_TIMEOUT = 120.0


def timestamp(moment: float | None = None) -> str:
    return datetime.fromtimestamp(moment or time.time(), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class State:
    def __init__(self) -> None:
        self.url = ""
        self.lock = threading.RLock()
        self.rejections: list[str] = []
        self._ids = itertools.count(1001)
        self._changed = threading.Condition()

    def new_id(self) -> int:
        return next(self._ids)

    def announce_change(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def wait_until(self, condition: Callable[[], T | None], what: str, timeout: float = DEFAULT_TIMEOUT) -> T:
        """Return the first true value. A rejected request ends the wait, as it is the likelier cause of a long one."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            if self.rejections:
                raise AssertionError(f"While waiting for {what}, the fake rejected: {self.rejections}")
            if time.monotonic() > deadline:
                raise TimeoutError(f"Waited {timeout:g} seconds for {what}.")
            with self._changed:
                self._changed.wait(0.2)
        return value
