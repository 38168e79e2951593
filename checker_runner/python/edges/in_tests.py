"""Vary a call where a test makes it, so that it has the test's fixtures, mocks, files and database.

Each variation runs in a fork of the test's process, just before the test's own call.
"""

from __future__ import annotations

import ast
import contextlib
import inspect
import itertools
import json
import sys
import traceback
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from ...context import Context, Json
from ...events import read_events
from ...tests import run_tests
from ..isolation import run_isolated
from .describing import try_describe
from .files import FileGuard
from .record import start_in_each_process
from .recorder import Callee, CallRecorder, WrappingFinder
from .running import CaseRunner
from .signatures import signature
from .source import NOT_LITERAL, literal_value, public_name, short_repr
from .variations import Words, edge_values, interleaved, is_option

_MAX_CALLS_PER_TEST = 2
_MAX_PER_CALL = 30
_MAX_VARIATIONS = 300
_MAX_SHOWN = 60
_SECONDS_PER_VARIATION = 15
_COLLECTING = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class Request(TypedDict):
    command: str
    only: list[str]
    modules: dict[str, str]
    changed: list[str]
    """The functions whose calls are varied."""
    tests: list[str]
    words: Words
    plan: list[Json]
    """The cases to run. If there are none, it chooses its own."""
    seconds: int
    seed: int


def observe(request: Request, context: Context) -> Json:
    log = start_in_each_process("in_tests", request, context)
    run = run_tests(request["command"], context, request["only"])
    return {"runs": list(read_events(log)), "timed_out": run["timed_out"]}


def start(settings_file: str) -> None:
    if not any(isinstance(finder, WrappingFinder) for finder in sys.meta_path):
        sys.meta_path.insert(0, WrappingFinder(CallVarier(json.loads(Path(settings_file).read_text()))))


class CallVarier(CallRecorder):
    def __init__(self, settings: Json) -> None:
        super().__init__(settings)
        self._settings = settings
        self._calls: Counter[tuple[str, str]] = Counter()
        self._left = _MAX_VARIATIONS

    @contextlib.contextmanager
    def record_call(self, callee: Callee, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Iterator[list[Any]]:
        if callee.entry in self.changed and self._test in self._settings["tests"] and self._is_direct(self._caller()):
            self._calls[self._test, callee.entry] += 1
            if (number := self._calls[self._test, callee.entry]) <= _MAX_CALLS_PER_TEST:
                with contextlib.suppress(Exception):  # the test may have replaced what a fork needs
                    self._vary(callee, number, args, kwargs)
        yield []

    def _vary(self, callee: Callee, number: int, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        if not (declared := signature(callee.function)):
            return
        call, where = declared.bind(*args, **kwargs), {"test": self._test, "number": number}
        if plan := self._settings["plan"]:
            cases = [case for case in plan if case["entry"] == callee.entry and where.items() <= case["site"].items()]
        else:
            cases = [*itertools.islice(_cases(callee, call, where, self._settings["words"]), _MAX_PER_CALL)]
        for case in cases[: self._left]:
            self._left -= 1
            outcome = run_isolated(partial(self._run, callee, call, case["site"]), _SECONDS_PER_VARIATION).answer
            self._log.add("run", case=case, outcome=outcome or {"ending": "effects"})

    def _run(self, callee: Callee, call: inspect.BoundArguments, site: Json) -> Json:
        self._test = ""  # so that nothing is varied again in this fork
        if site["parameter"]:
            if site["parameter"] not in call.arguments:
                return {"ending": "missing"}
            call.arguments[site["parameter"]] = eval(site["value"], {})
        guard, names = FileGuard(), {"callee": callee.function, "call": call}
        runner = _MockAwareRunner(self._settings, guard)
        outcome = runner.run({"code": "callee(*call.args, **call.kwargs)", "imports": []}, given=names)
        return {**outcome, "state": {}, "files": try_describe(guard.restore())}


class _MockAwareRunner(CaseRunner):
    def exception_outcome(self, error: BaseException) -> Json:
        """A stand-in knows only the test's own inputs, so what it cannot answer is no crash of the project."""
        innermost = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][-1]
        is_own = innermost.f_globals.get("__name__") in self.modules and "Mock" not in str(error)
        return {**super().exception_outcome(error), "crashed": None if is_own else False}


def _cases(callee: Callee, call: inspect.BoundArguments, where: Json, words: Words) -> Iterator[Json]:
    """Yield the call as the test makes it, and then with one plain argument changed at a time."""
    literals = {name: value for name, value in call.arguments.items() if _is_literal(value)}
    shown = {name: f"{name}={value!r}" for name, value in literals.items() if len(repr(value)) <= _MAX_SHOWN}
    function = callee.function
    owner = function.__globals__.get(function.__qualname__.partition(".")[0], function)

    def case(parameter: str = "", value: str = "", doubt: str = "") -> Json:
        arguments = (f"{name}={value}" if name == parameter else shown.get(name, name) for name in call.arguments)
        return {
            "code": f"{function.__qualname__}({', '.join(arguments)})",
            "imports": [public_name(owner)],
            "entry": callee.entry,
            "origin": "test",
            "varied": bool(parameter),
            "doubt": doubt,
            "site": {**where, "parameter": parameter, "value": value},
        }

    def of_parameter(parameter: inspect.Parameter) -> Iterator[Json]:
        for edge, valid in edge_values(literals[parameter.name], parameter.annotation, words):
            yield case(
                parameter.name, short_repr(edge), "type" if not valid else "option" if is_option(parameter) else ""
            )

    yield case()
    declared = (call.signature.parameters[name] for name in literals)
    yield from interleaved(of_parameter(each) for each in declared if each.kind not in _COLLECTING)


def _is_literal(value: object) -> bool:
    if type(value) not in (bool, int, float, str, bytes, list, tuple, set, dict):
        return False
    try:
        return literal_value(ast.parse(repr(value), mode="eval").body) is not NOT_LITERAL
    except (SyntaxError, ValueError):
        return False
