"""The object that a marker looks its name up in. `sitecustomize` loads this file alone, in every process."""

from __future__ import annotations

import builtins
from collections.abc import Callable

MARKERS = "_maker_checker_markers"
UNLIMITED = ":changed"
"""Ends the name of a marker that is reported for every test that runs it."""
_MOST_TESTS = 200
_MOST_HITS = 2000


class Markers(dict[str, None]):
    """Reports a name that it lacks, and then keeps it, so that a marker in a loop costs only a lookup.

    A marker that runs too often to be followed is reported as run outside the tests, which stands for any of them.
    """

    def __init__(self, report: Callable[[str, bool], None]) -> None:
        self._report = report
        self._counts: dict[str, int] = {}
        self._silent: dict[str, None] = {}
        self._follows_tests = False

    def __missing__(self, name: str) -> None:
        count = self._counts[name] = self._counts.get(name, 0) + 1
        is_last = count > _MOST_TESTS and not name.endswith(UNLIMITED) if self._follows_tests else count > _MOST_HITS
        if is_last:
            self._silent[name] = None
        if is_last or self._follows_tests:
            self[name] = None
        self._report(name, is_last)

    def start_test(self, _test: str, _file: str | None) -> None:
        if not self._follows_tests:
            self._follows_tests, self._counts, self._silent = True, {}, {}
        self.clear()
        self.update(self._silent)


def start(report: Callable[[str, bool], None]) -> None:
    """`report` is given a marker's name, and whether to count it as run outside the tests."""
    setattr(builtins, MARKERS, Markers(report))
