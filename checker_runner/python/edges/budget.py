"""Count what a search has run, so that a slower machine tries the same inputs."""

from __future__ import annotations

from collections.abc import Callable
from types import FrameType

from ...context import Json
from .running import CaseRunner, Observer
from .worker import OutOfCallsError

MAX_CALLS = 6_000_000
"""Of Python functions."""
_MAX_TRACED_LINES = 5000
"""For one case. A long loop reaches no new line, and tracing would slow it severalfold."""
_CALLS_PER_CASE = 500
_CALLS_PER_SLOW_CASE = 800_000


class LineTracer:
    """A trace function that counts calls, and records which lines of the changed functions run."""

    def __init__(self, spans: dict[str, list[list[int]]]) -> None:
        self.lines: set[tuple[str, int]] = set()
        self.calls = 0
        self._lines_left = _MAX_TRACED_LINES
        self._spans = spans

    def __call__(self, frame: FrameType, event: str, _: object) -> Callable[..., object] | None:
        module = frame.f_globals.get("__name__", "")
        if event == "line":
            self.lines.add((module, frame.f_lineno))
            self._lines_left -= 1
            frame.f_trace_lines = self._lines_left > 0
        elif event == "call":
            self.calls += 1
            if module not in self._spans or self._lines_left <= 0:
                return None
            line = frame.f_code.co_firstlineno
            return self.__call__ if any(start <= line <= end for start, end in self._spans[module]) else None
        return self.__call__


class CountingRunner:
    def __init__(self, request: Json) -> None:
        self._runner = CaseRunner(request)
        self._spans = request["spans"]
        self._bits = {(module, line): 1 << number for number, (module, line) in enumerate(request.get("lines", ()))}
        self.modules = self._runner.modules
        self.calls = 0
        self.lines: set[tuple[str, int]] = set()
        """The changed lines that the last case ran."""

    def run(self, case: Json, observer: Observer | None = None) -> Json:
        """Raises `OutOfCallsError` and `OutOfTimeError`."""
        if self.calls >= MAX_CALLS:
            raise OutOfCallsError
        tracer = LineTracer(self._spans)
        outcome = self._runner.run(case, observer, tracer.__call__)  # much faster than the object itself
        self.calls += _CALLS_PER_SLOW_CASE if outcome["ending"] == "slow" else _CALLS_PER_CASE + tracer.calls
        self.lines = tracer.lines
        return {**outcome, "ran": sum(self._bits.get(line, 0) for line in tracer.lines)}
