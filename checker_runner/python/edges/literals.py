"""Write a value as the Python that would make it."""

from __future__ import annotations

import enum
import io
import math
import sys
import types
from collections.abc import Callable, Container
from typing import Any

MOST_CHARACTERS = 2000
_MOST_ITEMS = 40
_MOST_DEPTH = 6
_BY_REPR = {
    "datetime": "datetime",
    "decimal": "decimal:Decimal",
    "fractions": "fractions:Fraction",
    "uuid": "uuid:UUID",
}


class UnwritableError(Exception):
    pass


def public_name(value: Any) -> str:
    """As `package:name`, from the outermost package that offers it: that name survives a move between modules."""
    name, parts = value.__qualname__, str(value.__module__).split(".")
    for length in range(1, len(parts) + 1):
        module = ".".join(parts[:length])
        offered = getattr(sys.modules.get(module), "__dict__", {}).get(name)
        if offered is value or getattr(offered, "__wrapped__", None) is value:
            return f"{module}:{name}"
    raise UnwritableError


def bound_as(imported: str) -> str:
    return imported.replace(":", ".").rpartition(".")[2]


class Writer:
    """`variable` gives the name of an object that earlier lines have made, or None."""

    def __init__(self, modules: Container[str], variable: Callable[[object], str | None] = lambda _: None) -> None:
        self.imports: set[str] = set()
        self._modules = modules
        self._variable = variable

    def name(self, value: Any) -> str:
        if value.__module__ == "builtins" and value.__name__.isidentifier():
            return str(value.__name__)
        if value.__module__ not in self._modules:
            raise UnwritableError
        self.imports.add(public_name(value))
        return str(value.__name__)

    def write(self, value: Any, depth: int = 0) -> str:
        kind = type(value)
        if value is None or kind in (bool, int, float, str, bytes, bytearray, range):
            return _plain(value)
        if depth > _MOST_DEPTH:
            raise UnwritableError
        if kind in (list, tuple, set, frozenset, dict):
            return self._collection(value, depth + 1)
        if issubclass(kind, enum.Enum) and str(value.name).isidentifier():
            return f"{self.name(kind)}.{value.name}"
        if issubclass(kind, (type, types.FunctionType)):
            return self.name(value)
        return self._variable(value) or self._instance(value, depth + 1)

    def _collection(self, value: Any, depth: int) -> str:
        if len(value) > _MOST_ITEMS:
            raise UnwritableError
        if type(value) is dict:
            return "{" + ", ".join(f"{self.write(k, depth)}: {self.write(v, depth)}" for k, v in value.items()) + "}"
        items = [self.write(item, depth) for item in value]
        if type(value) is list:
            return f"[{', '.join(items)}]"
        if type(value) is tuple:
            return f"({', '.join(items)}{',' * (len(items) == 1)})"
        return f"{type(value).__name__}([{', '.join(sorted(items))}])"

    def _instance(self, value: Any, depth: int) -> str:
        kind: Any = type(value)
        if kind.__module__ in _BY_REPR and not _has_foreign_zone(value):
            self.imports.add(_BY_REPR[kind.__module__])
            return repr(value)
        if kind.__module__.startswith("pathlib"):
            self.imports.add("pathlib:Path")
            return f"Path({str(value)!r})"
        if kind in (io.StringIO, io.BytesIO):
            self.imports.add("io")
            return f"io.{kind.__name__}({_plain(value.getvalue())})"
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return f"{self.name(kind)}({', '.join(self.write(item, depth) for item in value)})"
        if kind.__init__ is object.__init__ and kind.__new__ is object.__new__:
            return f"{self.name(kind)}()"
        raise UnwritableError


def _has_foreign_zone(value: object) -> bool:
    zone = getattr(value, "tzinfo", None)
    return zone is not None and type(zone).__module__ != "datetime"


def _plain(value: Any) -> str:
    if type(value) is float and not math.isfinite(value):
        return f"float('{value}')"
    if isinstance(value, (str, bytes, bytearray)) and len(value) > MOST_CHARACTERS:
        raise UnwritableError
    return repr(value)
