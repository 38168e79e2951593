"""Run one case, and say how it ended: `returned`, `raised`, `slow`, `effects` (it was stopped) or `missing`."""

from __future__ import annotations

import ast
import contextlib
import dis
import functools
import inspect
import io
import itertools
import logging
import pkgutil
import random
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any

from ...context import Json
from .describing import MOST_ITEMS, describe
from .guard import Guard, Stopped
from .literals import bound_as
from .worker import OutOfTimeError

FILE = "<case>"
_MOST_PRINTED = 200
_MOST_FRAMES = 12
_RAISE = dis.opmap["RAISE_VARARGS"]

Observer = Callable[[ast.stmt, dict[str, Any]], None]


class Output(io.TextIOWrapper):
    """Stands in for standard output, and notes where the first text of a case came from."""

    def __init__(self, modules: frozenset[str]) -> None:
        super().__init__(io.BytesIO(), encoding="utf-8", errors="replace")
        self._modules = modules
        self.printed: Json | None = None

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError("write() argument must be str")  # libraries tell text from binary streams by this
        if self.printed:
            self.printed["text"] = (self.printed["text"] + text)[:_MOST_PRINTED]
        elif text:
            stack = list(traceback.walk_stack(sys._getframe(1)))
            writer = next(name for frame, _ in stack if (name := frame.f_globals.get("__name__")) != "pprint")
            frames = _own(stack[::-1], self._modules)
            self.printed = {"text": text[:_MOST_PRINTED], "frames": frames, "directly": writer in self._modules}
        return len(text)


class Stage:
    """Runs cases in this process, for as long as its CPU time lasts."""

    def __init__(self, request: Json) -> None:
        self.modules = frozenset(request["modules"])
        self._seed = request["seed"]
        self._seconds: float = request["seconds"]
        self._spent = 0.0
        self._guard = Guard()
        self._output = Output(self.modules)
        sys.stdout = self._output
        logging.disable()
        warnings.simplefilter("ignore")

    @property
    def share_spent(self) -> float:
        return self._spent / self._seconds

    def run(self, case: Json, observer: Observer | None = None, tracer: Any = None) -> Json:
        """`observer` sees each statement before it runs. Raises `OutOfTimeError`."""
        if self.share_spent >= 1:
            raise OutOfTimeError
        names = load(case["imports"])
        if names is None:
            return {"ending": "missing"}
        started = time.process_time()
        random.seed(self._seed)
        sys.stdout, self._output.printed = self._output, None
        outcome: Json = {}
        with contextlib.suppress(Stopped), self._guard.active():
            sys.settrace(tracer)
            try:
                outcome.update(_execute(case["code"], names, observer, outcome))
            except BaseException as error:  # noqa: BLE001 - whatever the code raises is the evidence
                outcome.update(self._raised(error))
            finally:
                sys.settrace(None)
        self._spent += time.process_time() - started
        return {"ending": self._guard.stopped} if self._guard.stopped else {**outcome, "printed": self._output.printed}

    def _raised(self, error: BaseException) -> Json:
        if isinstance(error, MemoryError):
            return {"ending": "slow"}
        trace = error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        return {
            "ending": "raised",
            "exception": type(error).__name__,
            "parents": [parent.__name__ for parent in type(error).__mro__[1:-3]],
            "message": traceback.format_exception_only(type(error), error)[0].partition(": ")[2].strip()[:200],
            "explicit": bool(trace and trace.tb_frame.f_code.co_code[trace.tb_lasti] == _RAISE),
            "frames": _own(list(traceback.walk_tb(error.__traceback__)), self.modules),
        }


def load(imports: Sequence[str]) -> dict[str, Any] | None:
    """None if this side lacks one of the names."""
    found = {bound_as(name): _resolve(name) for name in imports}
    return None if any(value is None for value in found.values()) else {**found, "__name__": "__case__"}


@functools.cache
def _resolve(name: str) -> object:
    try:
        return pkgutil.resolve_name(name)
    except BaseException:  # noqa: BLE001 - a module that cannot be imported is the `imports` check's finding
        return None


def _execute(code: str, names: dict[str, Any], observer: Observer | None, facts: Json) -> Json:
    value = None
    statements = ast.parse(code).body
    for statement in statements:
        if observer:
            observer(statement, names)
        if statement is statements[-1] and isinstance(statement, ast.Expr):
            value = eval(compile(ast.Expression(statement.value), FILE, "eval"), names)
        else:
            exec(compile(ast.Module([statement], []), FILE, "exec"), names)
    if inspect.iscoroutine(value):
        import asyncio  # slow to import, and seldom needed

        facts["driver"] = "asyncio.run"
        value = asyncio.run(value)
    elif isinstance(value, Iterator) and not isinstance(value, io.IOBase):
        facts["driver"] = "list"
        items = _described(list(itertools.islice(value, MOST_ITEMS)))
        return {"ending": "returned", "value": items and {**items, "type": "iterator"}, "home": "builtins"}
    return {"ending": "returned", "value": _described(value), "home": type(value).__module__}


def _described(value: object) -> Json | None:
    try:
        return describe(value)
    except Exception:  # noqa: BLE001 - the call itself did not fail, so there is merely nothing to compare
        return None


def _own(stack: Sequence[tuple[FrameType, int]], modules: frozenset[str]) -> list[Json]:
    """The project's frames, innermost last."""
    return [
        {"module": frame.f_globals["__name__"], "line": line or 1}
        for frame, line in stack
        if frame.f_globals.get("__name__") in modules and not frame.f_code.co_filename.startswith("<")
    ][-_MOST_FRAMES:]
