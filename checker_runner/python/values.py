"""Compare and show the values of a criterion, without taking an object's word for it."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Iterator, Mapping

MAX_SHOWN = 300
_MAX_DEPTH = 6
_WILDCARD_MODULES = ("unittest.mock", "mock", "_pytest", "dirty_equals")


def equal(actual: object, expected: object) -> bool:
    """As `==`, but True is not 1, and arrays are equal if their shapes and all of their items are."""
    if {type(actual), type(expected)} in ({bool, int}, {bool, float}):
        return False
    same: object = actual == expected
    every = getattr(same, "all", None)
    if every is None:
        return bool(same)
    # An array would stretch the other value to fit, and an empty one would equal anything.
    shape = _shape(same)
    fits = all(_shape(value)[: len(shape)] == shape for value in (actual, expected))
    return (fits or type(expected).__module__.startswith(_WILDCARD_MODULES)) and bool(every())


def _shape(value: object) -> tuple[int, ...]:
    if isinstance(value, (list, tuple, range)):
        return (len(value), *(_shape(value[0]) if value else ()))
    shape = getattr(value, "shape", ())
    return tuple(shape) if isinstance(shape, tuple) else ()


def equals_everything(value: object) -> bool:
    """Whether the value, or something in it, agrees to things that it cannot be."""
    for part in _parts(value, _MAX_DEPTH):
        if type(part).__module__.startswith(_WILDCARD_MODULES) and type(part).__name__ != "MagicMock":
            continue
        for decoys in (("\0one", "\0other"), (-918273.5, 918273.5), ([object()], [object()]), (object(), object())):
            if all(_agrees(part, decoy) for decoy in decoys):
                return True
    return False


def _agrees(value: object, decoy: object) -> bool:
    try:
        answer = value == decoy
        return isinstance(answer, int) and bool(answer)
    except Exception:  # noqa: BLE001 - refusing to compare is not agreeing
        return False


def _parts(value: object, depth: int) -> Iterator[object]:
    if type(value) in (str, bytes, int, float, bool, type(None)):
        return
    yield value
    inner: list[object] = []
    if isinstance(value, Mapping):
        inner = [*value.keys(), *value.values()]
    elif isinstance(value, (list, tuple, set, frozenset)):
        inner = list(value)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        inner = [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    for part in inner if depth else ():
        yield from _parts(part, depth - 1)


def show(value: object, beside: object = None) -> str:
    """A member of an enumeration needs no class name beside another of the same."""
    if isinstance(value, enum.Enum):
        return str(value.name) if type(value) is type(beside) else f"{type(value).__name__}.{value.name}"
    try:
        text = repr(value)
    except Exception:  # noqa: BLE001 - a broken repr does not decide a criterion
        text = f"<{type(value).__name__}>"
    return text if len(text) <= MAX_SHOWN else f"{text[: MAX_SHOWN - 60]}...{text[-57:]}"
