"""Log the calls that tests make, and the exceptions that reach them."""

from __future__ import annotations

import contextlib
import os
import sys
import time
import traceback
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from types import FrameType
from typing import Any, NamedTuple

from ...context import Json
from ...events import EventLog
from .history import History, Line, as_case

_MOST_PER_FUNCTION = 500
_MOST_PER_PLACE = 150
"""For one function from one line of a test, so that a large table leaves room for the tests after it."""
_MOST_TRIES_PER_PLACE = 500
_CAPTURING_FIXTURES = {"capsys", "capfd", "capsysbinary", "capfdbinary"}
_CAPTURING_STREAMS = {"StringIO", "CaptureIO", "Mock", "MagicMock", "_NamedTextIOWrapper", "_SpoofOut"}


class Target(NamedTuple):
    function: Any
    role: str
    name: str
    entry: str
    """Its dotted name."""


class Recorder:
    def __init__(self, settings: Json) -> None:
        self.modules = frozenset(settings["modules"])
        self.changed = frozenset(settings["changed"])
        self._root = settings["root"] + "/"
        self._log = EventLog(settings["log"])
        self._history = History(self.modules)
        self._tries: Counter[object] = Counter()
        self._counts: Counter[object] = Counter()
        self._logged: set[object] = set()
        self._cpu_seconds = settings["seconds"]
        self._print, self._clock = print, time.process_time

    @contextlib.contextmanager
    def watch(self, target: Target, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Iterator[list[Any]]:
        """The wrapper puts the call's result in the list."""
        caller = self._caller()
        direct = caller is not None and caller.f_globals.get("__name__") not in self.modules
        place = (target.entry, caller.f_code, caller.f_lineno) if caller else target.entry
        self._tries[place] += 1
        wanted = self._tries[place] <= _MOST_TRIES_PER_PLACE
        if direct:
            self._save_time(caller, place)
        line = self._line(target, args, kwargs) if wanted and (direct or target.entry in self.changed) else None
        results: list[Any] = []
        try:
            yield results
        except Exception as error:
            if direct:
                self._raised(error)
            raise
        if line:
            self._called(line, target, place, direct=direct, watched=self._output_is_watched(caller))
            if direct and results:
                self._remember(line, target, args, results[0])

    def _save_time(self, caller: FrameType | None, place: object) -> None:
        """This run gives no verdict, so a test that sweeps a large table may end once it has shown enough."""
        if self._clock() > self._cpu_seconds:
            self._log.add("out of time")
            os._exit(1)
        if self._tries[place] > _MOST_TRIES_PER_PLACE and "unittest" in sys.modules:
            callers = [frame.f_code.co_name for frame, _ in traceback.walk_stack(caller)]
            if any(name.startswith("test") for name in callers):
                raise sys.modules["unittest"].SkipTest("enough calls were recorded")

    def _caller(self) -> FrameType | None:
        """The nearest frame of the repository, be it a test's or the project's own."""
        frame: FrameType | None = sys._getframe(1)
        while frame:
            file = frame.f_code.co_filename
            if frame.f_globals.get("__name__") in self.modules or file.startswith((self._root, "<doctest")):
                return frame
            frame = frame.f_back
        return None

    def _line(self, target: Target, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Line | None:
        try:
            return self._history.line(target.role, target.function, target.name, args, kwargs)
        except Exception:  # noqa: BLE001 - an argument of any making is skipped, and must not fail the test
            return None

    def _remember(self, line: Line, target: Target, args: Sequence[Any], result: object) -> None:
        if target.role == "constructor":
            self._history.made(args[0] if result is None else result, line)
        elif target.role in ("method", "setter") and (result is None or result is args[0]):
            self._history.changed(args[0], line)
        else:
            self._history.made(result, line)

    def _called(self, line: Line, target: Target, place: object, *, direct: bool, watched: bool) -> None:
        if self._counts[target.entry] >= _MOST_PER_FUNCTION or self._counts[place] >= _MOST_PER_PLACE:
            return
        case = as_case(line)
        if case and (key := (case["code"], target.entry, direct, watched)) not in self._logged:
            self._logged.add(key)
            self._counts.update({target.entry, place})
            origin = "test" if direct else "inner"
            self._log.add("call", **case, entry=target.entry, origin=origin, output_watched=watched)

    def _raised(self, error: Exception) -> None:
        places = [(frame.f_globals.get("__name__"), line) for frame, line in traceback.walk_tb(error.__traceback__)]
        own = [place for place in places if place[0] in self.modules]
        if own and (key := (type(error), own[-1])) not in self._logged:
            self._logged.add(key)
            self._log.add("raised", exception=type(error).__name__, place={"module": own[-1][0], "line": own[-1][1]})

    def _output_is_watched(self, frame: FrameType | None) -> bool:
        if type(sys.stdout).__name__ in _CAPTURING_STREAMS or print is not self._print:
            return True
        while frame:
            if frame.f_code.co_filename.startswith(self._root) and _CAPTURING_FIXTURES & {*frame.f_code.co_varnames}:
                return True
            frame = frame.f_back
        return False
