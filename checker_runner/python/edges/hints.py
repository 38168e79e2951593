"""Read type hints: which values a parameter admits, and what an ordinary call looks like."""

from __future__ import annotations

import ast
import collections.abc as abc
import contextlib
import enum
import importlib
import inspect
import sys
import types
import typing
from collections.abc import Callable
from typing import Any

from .literals import UnwritableError, Writer

UNDECLARED = inspect.Parameter.empty
UNREADABLE = object()
_MOST_DEPTH = 3
# From Python 3.14 on, asking for a signature evaluates its hints unless they are wanted as text.
_AS_TEXT: dict[str, Any] = (
    {"annotation_format": importlib.import_module("annotationlib").Format.STRING} if sys.version_info >= (3, 14) else {}
)
_ORDINARY: dict[Any, str] = {str: "'some text'", bytes: "b'some text'", int: "3", float: "2.5", bool: "True"}
_OF_THE_LIBRARY = {
    "datetime:date": ("datetime", "datetime.date(2024, 6, 15)", "datetime.date(2024, 2, 29)"),
    "datetime:datetime": ("datetime", "datetime.datetime(2024, 6, 15, 12, 30)", "datetime.datetime(2024, 12, 31)"),
    "datetime:timedelta": ("datetime", "datetime.timedelta(hours=3)", "datetime.timedelta(0)"),
    "decimal:Decimal": ("decimal:Decimal", "Decimal('2.5')", "Decimal('0')"),
    "pathlib:Path": ("pathlib:Path", "Path('some/file.txt')", "Path('file')"),
}
"""What to import, and then the values."""
_LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Iterable, abc.Collection)
_DICTS = (dict, abc.Mapping, abc.MutableMapping)


def signature(callee: Any) -> inspect.Signature | None:
    """With each hint evaluated on its own, since some name what only a type checker imports."""
    try:
        found = inspect.signature(callee, **_AS_TEXT)
    except (TypeError, ValueError):
        return None
    definition = inspect.getattr_static(callee, "__init__") if isinstance(callee, type) else callee
    home = sys.modules.get(getattr(definition if inspect.isfunction(definition) else callee, "__module__", ""))
    names = {**vars(typing), "t": typing, **vars(abc), **getattr(home, "__dict__", {})}
    parameters = [p.replace(annotation=_evaluate(p.annotation, names)) for p in found.parameters.values()]
    return found.replace(parameters=parameters)


def _evaluate(hint: Any, names: dict[str, Any]) -> Any:
    hint = hint.__forward_arg__ if isinstance(hint, typing.ForwardRef) else hint
    if not isinstance(hint, str):
        return hint
    try:
        node = ast.parse(hint, mode="eval").body
        if isinstance(node, ast.BinOp):  # Python 3.9 cannot evaluate `int | None`
            return _Either(_evaluate(ast.unparse(side), names) for side in (node.left, node.right))
        value = eval(hint, names)
    except Exception:  # noqa: BLE001 - a hint is any expression
        return UNREADABLE
    return _evaluate(value, names) if isinstance(node, ast.Constant) else value


class _Either(list[Any]):
    pass


def options(hint: Any) -> list[Any]:
    """The members of a union."""
    if isinstance(hint, _Either):
        return [option for member in hint for option in options(member)]
    if typing.get_origin(hint) in (typing.Union, getattr(types, "UnionType", typing.Union)):
        return options(_Either(typing.get_args(hint)))
    return [type(None) if hint is None else hint]


def admits(hint: Any, value: object) -> bool | None:
    """None if the hint does not say."""
    answers = [_admits(option, value) for option in options(hint)]
    return True if True in answers else None if None in answers else False


def _admits(hint: Any, value: Any) -> bool | None:
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is typing.Literal:
        return value in arguments
    if origin is typing.Annotated or hasattr(hint, "__supertype__"):
        return False  # it narrows its type in a way that cannot be read
    if hint is UNDECLARED or hint is Any or not isinstance(origin, type):
        return None
    try:
        if not isinstance(value, (int, float) if origin is float else origin):
            return False
    except TypeError:  # a protocol, or a TypedDict
        return None
    if isinstance(value, (list, set)) and arguments:
        return all(admits(arguments[0], item) is not False for item in value)
    return not (isinstance(value, tuple) and arguments and ... not in arguments and len(value) != len(arguments))


def item_hint(hint: Any) -> Any:
    """Of a collection's items, or a mapping's values."""
    if hint is UNDECLARED:
        return hint
    for option in options(hint):
        origin, arguments = typing.get_origin(option), typing.get_args(option)
        if arguments and (origin in (*_LISTS, *_DICTS, set) or arguments[-1] is ...):
            return arguments[-1 if origin in _DICTS else 0]
    return UNREADABLE


def examples(hint: Any, writer: Writer, depth: int = 0) -> list[str]:
    """An ordinary value for each kind that the hint admits."""
    found: list[str] = []
    for option in options(hint) if depth <= _MOST_DEPTH else ():
        with contextlib.suppress(UnwritableError):
            found += _examples(option, writer, depth + 1)
    return sorted(found, key=lambda text: text == "None")


def _examples(hint: Any, writer: Writer, depth: int) -> list[str]:
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is typing.Literal:
        return [writer.write(value) for value in arguments]
    if not isinstance(origin, type) or hint is UNDECLARED:
        return []
    if origin is type(None) or origin in _ORDINARY:
        return [_ORDINARY.get(origin, "None")]
    if library := _OF_THE_LIBRARY.get(f"{origin.__module__.partition('.')[0]}:{origin.__name__}"):
        writer.imports.add(library[0])
        return list(library[1:])
    if issubclass(origin, enum.Enum):
        return [writer.write(member) for member in origin]
    if origin not in (*_LISTS, *_DICTS, set, tuple):
        return [ordinary_call(writer.name(origin), origin, writer, depth)] if origin.__module__ != "builtins" else []
    items = [examples(argument, writer, depth)[:1] for argument in arguments if argument is not ...]
    if not items or not all(items):
        return ["[]"] if origin in _LISTS else []
    return [_collection(origin, [item for (item,) in items])]


def _collection(origin: type, items: list[str]) -> str:
    if origin in _DICTS:
        return f"{{{items[0]}: {items[-1]}}}"
    if origin is tuple:
        return f"({', '.join(items)},)"
    return f"{{{items[0]}}}" if origin is set else f"[{items[0]}, {items[0]}]"


def ordinary_call(name: str, callee: Callable[..., Any], writer: Writer, depth: int = 0) -> str:
    """With an example for each required parameter. Raises `UnwritableError`."""
    if not (found := signature(callee)) or inspect.isabstract(callee):
        raise UnwritableError
    arguments = []
    for parameter in found.parameters.values():
        if parameter.default is UNDECLARED and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            if not (values := examples(parameter.annotation, writer, depth)):
                raise UnwritableError
            arguments.append(f"{parameter.name}={values[0]}" if parameter.kind is parameter.KEYWORD_ONLY else values[0])
    return f"{name}({', '.join(arguments)})"
