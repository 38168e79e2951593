"""Record the calls that tests make into the project, by wrapping its public functions as their modules are imported."""

from __future__ import annotations

import contextlib
import enum
import functools
import inspect
import itertools
import json
import os
import sys
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from types import FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple

from ...context import Json
from ...events import TEST_LISTENERS, EventLog
from .source import SPECIAL_METHOD_SYNTAX, CallHistory, SourceLine, as_case

_MAX_PER_FUNCTION = 500
_MAX_CALLERS = 3
_MAX_PER_CALL_SITE = 150
"""The limit for one function from one line of a test, so that a large table leaves room for later tests."""
_MAX_TRIES_PER_CALL_SITE = 500
_CAPTURING_FIXTURES = {"capsys", "capfd", "capsysbinary", "capfdbinary"}
_CAPTURING_STREAMS = {"StringIO", "CaptureIO", "Mock", "MagicMock", "_NamedTextIOWrapper", "_SpoofOut"}
_SPECIAL_METHODS = {*SPECIAL_METHOD_SYNTAX, "__init__", "__call__"}
_MAX_INNER_CALLS = 5000
"""The project's own calls are recorded only for a changed function, and only this many, since it may run very often."""
_LRU_CACHE_TYPE = type(functools.lru_cache(len))


class Callee(NamedTuple):
    function: Any
    role: str
    name: str
    entry: str
    """The function's dotted name."""


class CallRecorder:
    def __init__(self, settings: Json) -> None:
        self.modules = frozenset(settings["modules"])
        self.changed = frozenset(settings["changed"])
        self._root = settings["root"] + "/"
        self._log = EventLog(settings["log"])
        self._history = CallHistory(self.modules)
        self._tries: Counter[object] = Counter()
        self._counts: Counter[object] = Counter()
        self._logged: set[object] = set()
        self._cpu_seconds = settings["seconds"]
        self._print, self._clock = print, time.process_time
        self._test = ""
        self._callers: dict[str, set[str]] = defaultdict(set)
        TEST_LISTENERS.append(lambda test, _file: setattr(self, "_test", test))

    @contextlib.contextmanager
    def record_call(self, callee: Callee, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Iterator[list[Any]]:
        """Record the call made inside the block. The caller appends the call's result to the yielded list."""
        caller = self._caller()
        direct = self._is_direct(caller)
        call_site = (callee.entry, caller.f_code, caller.f_lineno) if caller else callee.entry
        self._tries[call_site] += 1
        wanted = self._tries[call_site] <= _MAX_TRIES_PER_CALL_SITE
        if direct:
            self._stop_if_enough(caller, call_site)
            self._log_caller(callee.entry)
        line = self._line(callee, args, kwargs) if wanted and (direct or callee.entry in self.changed) else None
        results: list[Any] = []
        try:
            yield results
        except Exception as error:
            if direct:
                self._log_exception(error)
            raise
        if line:
            self._log_call(line, callee, call_site, direct=direct, captured=self._output_is_captured(caller))
            if direct and results:
                self._track_objects(line, callee, args, results[0])

    def _is_direct(self, caller: FrameType | None) -> bool:
        return caller is not None and caller.f_globals.get("__name__") not in self.modules

    def _log_caller(self, entry: str) -> None:
        tests = self._callers[entry]
        if self._test and entry in self.changed and len(tests) < _MAX_CALLERS and self._test not in tests:
            tests.add(self._test)
            self._log.add("caller", entry=entry, test=self._test)

    def _stop_if_enough(self, caller: FrameType | None, call_site: object) -> None:
        """End the run when its time is up, and skip a test that has made enough calls. This run gives no verdict."""
        if self._clock() > self._cpu_seconds:
            self._log.add("out of time")
            os._exit(1)
        if self._tries[call_site] > _MAX_TRIES_PER_CALL_SITE and "unittest" in sys.modules:
            callers = [frame.f_code.co_name for frame, _ in traceback.walk_stack(caller)]
            if any(name.startswith("test") for name in callers):
                raise sys.modules["unittest"].SkipTest("enough calls were recorded")

    def _caller(self) -> FrameType | None:
        """Return the nearest calling frame in the repository, whether a test's or the project's."""
        frame: FrameType | None = sys._getframe(1)
        while frame:
            file = frame.f_code.co_filename
            if frame.f_globals.get("__name__") in self.modules or file.startswith((self._root, "<doctest")):
                return frame
            frame = frame.f_back
        return None

    def _line(self, callee: Callee, args: Sequence[Any], kwargs: Mapping[str, Any]) -> SourceLine | None:
        try:
            return self._history.line(callee.role, callee.function, callee.name, args, kwargs)
        except Exception:  # noqa: BLE001 - an argument that cannot be written must not fail the test
            return None

    def _track_objects(self, line: SourceLine, callee: Callee, args: Sequence[Any], result: object) -> None:
        if callee.role == "constructor":
            self._history.add_object(args[0] if result is None else result, line)
        elif callee.role in ("method", "setter") and (result is None or result is args[0]):
            self._history.add_mutation(args[0], line)
        else:
            self._history.add_object(result, line)

    def _log_call(self, line: SourceLine, callee: Callee, call_site: object, *, direct: bool, captured: bool) -> None:
        if self._counts[callee.entry] >= _MAX_PER_FUNCTION or self._counts[call_site] >= _MAX_PER_CALL_SITE:
            return
        case = as_case(line)
        if case and (key := (case["code"], callee.entry, direct, captured)) not in self._logged:
            self._logged.add(key)
            self._counts.update({callee.entry, call_site})
            origin = "test" if direct else "inner"
            self._log.add("call", **case, entry=callee.entry, origin=origin, output_watched=captured)

    def _log_exception(self, error: Exception) -> None:
        stack = [(frame.f_globals.get("__name__"), line) for frame, line in traceback.walk_tb(error.__traceback__)]
        module, line = next((entry for entry in reversed(stack) if entry[0] in self.modules), (None, None))
        if module and (key := (type(error), module, line)) not in self._logged:
            self._logged.add(key)
            self._log.add("raised", exception=type(error).__name__, place={"module": module, "line": line})

    def _output_is_captured(self, frame: FrameType | None) -> bool:
        if type(sys.stdout).__name__ in _CAPTURING_STREAMS or print is not self._print:
            return True
        while frame:
            if frame.f_code.co_filename.startswith(self._root) and _CAPTURING_FIXTURES & {*frame.f_code.co_varnames}:
                return True
            frame = frame.f_back
        return False


def start(settings_file: str) -> None:
    if not any(isinstance(finder, WrappingFinder) for finder in sys.meta_path):
        with open(settings_file, encoding="utf-8") as settings:  # noqa: PTH123 - pathlib would slow every process
            sys.meta_path.insert(0, WrappingFinder(CallRecorder(json.load(settings))))


class WrappingFinder:
    def __init__(self, recorder: CallRecorder) -> None:
        self._recorder = recorder

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._recorder.modules:
            return None
        later = [finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec and getattr(spec.loader, "name", None) == name:  # a loader of this module alone
            spec.loader.exec_module = functools.partial(self._load, spec.loader.exec_module)
        return spec

    def _load(self, execute: Callable[[Any], None], module: ModuleType) -> None:
        execute(module)
        for name, value in list(vars(module).items()):
            kind = type(value)  # not isinstance, which would wake a lazy object
            if not issubclass(kind, (type, FunctionType, _LRU_CACHE_TYPE)) or name.startswith("_"):
                continue
            if value.__module__ != module.__name__ or getattr(value, "__qualname__", "") != name:
                continue
            if not issubclass(kind, type):
                setattr(module, name, self._wrap(value, "function", name, module.__name__))
            elif not issubclass(value, enum.Enum):
                self._wrap_class(value)

    def _wrap_class(self, owner: type) -> None:
        for name, member in list(vars(owner).items()):
            if name.startswith("_") and name not in _SPECIAL_METHODS:
                continue
            if (wrapped := self._wrap_member(member, name, owner)) is not None:
                try:
                    type.__setattr__(owner, name, wrapped)
                except TypeError:  # a class of an extension module
                    return

    def _wrap_member(self, member: Any, name: str, owner: type) -> Any:
        def wrap(function: Any, role: str) -> Any:
            plain = type(function) is FunctionType
            return self._wrap(function, role, name, f"{owner.__module__}.{owner.__qualname__}") if plain else function

        if type(member) is property:
            return property(wrap(member.fget, "getter"), wrap(member.fset, "setter"), member.fdel, member.__doc__)
        if type(member) in (staticmethod, classmethod):
            return type(member)(wrap(member.__func__, "function" if type(member) is staticmethod else "method"))
        constructs = name == ("__call__" if issubclass(owner, type) else "__init__")
        return wrap(member, "constructor" if constructs else "method") if type(member) is FunctionType else None

    def _wrap(self, function: Any, role: str, name: str, owner: str) -> Any:
        if inspect.isasyncgenfunction(function):
            return function
        wrapper = functools.wraps(function)(_wrapper(Callee(function, role, name, f"{owner}.{name}"), self._recorder))
        for extra in ("cache_clear", "cache_info") if type(function) is _LRU_CACHE_TYPE else ():
            setattr(wrapper, extra, getattr(function, extra))
        return wrapper


def _wrapper(callee: Callee, recorder: CallRecorder) -> Any:
    """Return a wrapper of the function's own kind (plain, generator or coroutine), since frameworks check that."""
    function, modules, record_call = callee.function, recorder.modules, recorder.record_call
    inner_calls = itertools.count(0 if callee.entry in recorder.changed else _MAX_INNER_CALLS)

    def plain(*args: Any, **kwargs: Any) -> Any:
        caller = sys._getframe().f_back
        if caller and caller.f_globals.get("__name__") in modules and next(inner_calls) >= _MAX_INNER_CALLS:
            return function(*args, **kwargs)
        with record_call(callee, args, kwargs) as results:
            results.append(function(*args, **kwargs))
            return results[0]

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with record_call(callee, args, kwargs):
            return (yield from function(*args, **kwargs))

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        with record_call(callee, args, kwargs):
            return await function(*args, **kwargs)

    if inspect.iscoroutinefunction(function):
        return coroutine
    return generator if inspect.isgeneratorfunction(function) else plain
