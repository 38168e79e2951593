"""Turn a call into a case. An object is written as the calls that made it, so no side's private state is carried."""

from __future__ import annotations

import itertools
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...context import Json
from .literals import MOST_CHARACTERS, UnwritableError, Writer, bound_as

_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "or": "|", "and": "&", "eq": "==", "lt": "<"}
SYNTAX = {
    **{f"__{name}__": f"{{0}} {sign} {{1}}" for name, sign in _OPERATORS.items()},
    **{f"__{name}__": f"{name}({{0}})" for name in ("str", "len", "iter", "int", "float", "bool")},
    "__getitem__": "{0}[{1}]",
    "__setitem__": "{0}[{1}] = {2}",
    "__delitem__": "del {0}[{1}]",
    "__contains__": "{1} in {0}",
}
_MOST_LINES = 10
_MOST_OBJECTS = 2000
_VARIABLE = re.compile(r"\0(\d+)\0")  # a repr never holds this character


class Line(NamedTuple):
    number: int
    text: str
    imports: frozenset[str]
    earlier: tuple[Line, ...]
    """The lines that must run first."""


class Known(NamedTuple):
    value: object
    """Held, so that its id is not given to another object."""
    lines: list[Line]


class History:
    def __init__(self, modules: Container[str]) -> None:
        self._modules = modules
        self._known: dict[int, Known] = {}
        self._numbers = itertools.count()

    def line(self, role: str, function: Any, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Line:
        """The role is `function`, `method`, `constructor`, `getter` or `setter`. Raises `UnwritableError`."""
        earlier: dict[int, Line] = {}

        def variable(value: object) -> str | None:
            if not (known := self._known.get(id(value))):
                return None
            earlier.update({line.number: line for last in known.lines for line in (*last.earlier, last)})
            return f"\0{known.lines[0].number}\0"

        writer = Writer(self._modules, variable)
        text = _spell(writer, role, function, name, args, kwargs)
        if len(earlier) >= _MOST_LINES or len(text) > MOST_CHARACTERS:
            raise UnwritableError
        return Line(next(self._numbers), text, frozenset(writer.imports), tuple(earlier.values()))

    def made(self, value: object, line: Line) -> None:
        if type(value).__module__ in self._modules and id(value) not in self._known:
            if len(self._known) >= _MOST_OBJECTS:
                del self._known[next(iter(self._known))]
            self._known[id(value)] = Known(value, [line])

    def changed(self, value: object, line: Line) -> None:
        known = self._known.get(id(value))
        if known and len(line.earlier) < _MOST_LINES - 2:
            known.lines.append(line)


def _spell(writer: Writer, role: str, function: Any, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
    if role == "function":
        owner, _, _ = function.__qualname__.rpartition(".")
        callee = f"{writer.name(function.__globals__[owner])}.{name}" if owner else writer.name(function)
        return f"{callee}({_arguments(writer, args, kwargs)})"
    receiver, *rest = args
    if role == "constructor":
        kind = receiver if isinstance(receiver, type) else type(receiver)
        return f"{writer.name(kind)}({_arguments(writer, rest, kwargs)})"
    if name in SYNTAX:
        return SYNTAX[name].format(*map(writer.write, args))
    target = writer.write(receiver) + ("" if name == "__call__" else f".{name}")
    if role == "method":
        return f"{target}({_arguments(writer, rest, kwargs)})"
    return f"{target} = {writer.write(rest[0])}" if role == "setter" else target


def _arguments(writer: Writer, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
    return ", ".join([*map(writer.write, args), *(f"{key}={writer.write(value)}" for key, value in kwargs.items())])


def as_case(last: Line) -> Json | None:
    """None if it needs two things of one name."""
    lines = [*sorted(last.earlier, key=lambda line: line.number), last]
    imports = sorted({name for line in lines for name in line.imports})
    taken = set(map(bound_as, imports))
    if len(taken) < len(imports):
        return None
    used = {int(number) for line in lines for number in _VARIABLE.findall(line.text)}
    names = dict(zip(sorted(used), _free_names(taken)))
    code = "\n".join(f"{names[line.number]} = {line.text}" if line.number in used else line.text for line in lines)
    return {"code": _VARIABLE.sub(lambda found: names[int(found[1])], code), "imports": imports}


def _free_names(taken: Container[str]) -> Iterator[str]:
    return (letter for letter in "abcdefghijklmnopqrstuvwxyz" if letter not in taken)
