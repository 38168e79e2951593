"""Wrap the project's public functions as their modules are imported, in every process of a test command."""

from __future__ import annotations

import enum
import functools
import inspect
import itertools
import json
import sys
import types
from collections.abc import Callable, Generator
from typing import Any

from .history import SYNTAX
from .recorder import Recorder, Target

_SPECIAL = {*SYNTAX, "__init__", "__call__"}
_MOST_INNER_CALLS = 5000
"""The project's own calls are watched only for a changed function, and only at first, since it may be a hot one."""
_CACHED = type(functools.lru_cache(len))


def start(settings_file: str) -> None:
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        with open(settings_file, encoding="utf-8") as settings:  # noqa: PTH123 - pathlib would slow every process
            sys.meta_path.insert(0, _Finder(Recorder(json.load(settings))))


class _Finder:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._recorder.modules:
            return None
        later = [finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec and getattr(spec.loader, "name", None) == name:  # a loader of this module alone
            spec.loader.exec_module = functools.partial(self._load, spec.loader.exec_module)
        return spec

    def _load(self, execute: Callable[[Any], None], module: types.ModuleType) -> None:
        execute(module)
        for name, value in list(vars(module).items()):
            kind = type(value)  # not isinstance, which would wake a lazy object
            if not issubclass(kind, (type, types.FunctionType, _CACHED)) or name.startswith("_"):
                continue
            if value.__module__ != module.__name__ or getattr(value, "__qualname__", "") != name:
                continue
            if not issubclass(kind, type):
                setattr(module, name, self._wrap(value, "function", name, module.__name__))
            elif not issubclass(value, enum.Enum):
                self._watch_class(value)

    def _watch_class(self, owner: type) -> None:
        for name, member in list(vars(owner).items()):
            if name.startswith("_") and name not in _SPECIAL:
                continue
            if (watched := self._watched(member, name, owner)) is not None:
                try:
                    type.__setattr__(owner, name, watched)
                except TypeError:  # a class of an extension module
                    return

    def _watched(self, member: Any, name: str, owner: type) -> Any:
        def wrap(function: Any, role: str) -> Any:
            plain = type(function) is types.FunctionType
            return self._wrap(function, role, name, f"{owner.__module__}.{owner.__qualname__}") if plain else function

        if type(member) is property:
            return property(wrap(member.fget, "getter"), wrap(member.fset, "setter"), member.fdel, member.__doc__)
        if type(member) in (staticmethod, classmethod):
            return type(member)(wrap(member.__func__, "function" if type(member) is staticmethod else "method"))
        constructs = name == ("__call__" if issubclass(owner, type) else "__init__")
        return wrap(member, "constructor" if constructs else "method") if type(member) is types.FunctionType else None

    def _wrap(self, function: Any, role: str, name: str, owner: str) -> Any:
        if inspect.isasyncgenfunction(function):
            return function
        wrapper = functools.wraps(function)(_wrapper(Target(function, role, name, f"{owner}.{name}"), self._recorder))
        for extra in ("cache_clear", "cache_info") if type(function) is _CACHED else ():
            setattr(wrapper, extra, getattr(function, extra))
        return wrapper


def _wrapper(target: Target, recorder: Recorder) -> Any:
    """Of the same kind as the function, since frameworks ask which kind it is."""
    function, modules, watch = target.function, recorder.modules, recorder.watch
    inner_calls = itertools.count(0 if target.entry in recorder.changed else _MOST_INNER_CALLS)

    def plain(*args: Any, **kwargs: Any) -> Any:
        caller = sys._getframe().f_back
        if caller and caller.f_globals.get("__name__") in modules and next(inner_calls) >= _MOST_INNER_CALLS:
            return function(*args, **kwargs)
        with watch(target, args, kwargs) as results:
            results.append(function(*args, **kwargs))
            return results[0]

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with watch(target, args, kwargs):
            return (yield from function(*args, **kwargs))

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        with watch(target, args, kwargs):
            return await function(*args, **kwargs)

    if inspect.iscoroutinefunction(function):
        return coroutine
    return generator if inspect.isgeneratorfunction(function) else plain
