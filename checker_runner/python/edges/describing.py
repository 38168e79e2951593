"""Describe a call's result, and the state that it leaves, so that two revisions can be compared."""

from __future__ import annotations

import contextlib
import enum
import hashlib
import itertools
import re
import types
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...context import Json

MAX_ITEMS = 200
_MAX_DESCRIBED_DEPTH = 8
_MAX_SHOWN = 160
_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,}\b")
_SCALARS = (bool, int, float, complex, str, bytes)
_SHOWN_BY_REPR = ("datetime", "decimal", "fractions", "uuid", "pathlib")
_MAX_ATTRIBUTES = 16


def try_describe(value: object) -> Json | None:
    try:
        return describe_value(value)
    except Exception:  # noqa: BLE001 - the call itself did not fail, so there is merely nothing to compare
        return None


def describe_state(names: Mapping[str, object], arguments: Sequence[object], modules: frozenset[str]) -> Json:
    """Return a digest of each collection among the arguments, by position, and of the objects' public attributes."""
    parts = {str(position): value for position, value in enumerate(arguments) if type(value) in (list, dict, set)}
    for name, value in names.items():
        if type(value).__module__ in modules and not issubclass(type(value), (type, enum.Enum)):
            parts.update((f"{name}.{key}", part) for key, part in itertools.islice(_attributes(value), _MAX_ATTRIBUTES))
    return {key: found["digest"][:8] for key, part in parts.items() if (found := try_describe(part))}


def _attributes(value: object) -> Iterator[tuple[str, object]]:
    """Yield only what is stored, since a property runs code."""
    for name in sorted(object.__dir__(value)):
        if name.isidentifier() and not name.startswith("_"):
            declared = getattr(type(value), name, None)
            if isinstance(declared, types.MemberDescriptorType) or not hasattr(declared, "__get__"):
                with contextlib.suppress(AttributeError):  # a slot with no value
                    yield name, object.__getattribute__(value, name)


def describe_value(value: object) -> Json:
    """Describe a result without memory addresses, private state or an order that varies between runs."""
    text = _ADDRESS.sub("0x...", _as_text(value, _MAX_DESCRIBED_DEPTH))
    return {
        "type": "None" if value is None else type(value).__name__,
        "shown": text if len(text) <= _MAX_SHOWN else text[: _MAX_SHOWN - 3] + "...",
        "digest": hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16],
    }


def _as_text(value: Any, depth: int) -> str:
    kind = type(value)
    if isinstance(value, enum.Enum):
        return f"{kind.__name__}.{value.name}"
    if isinstance(value, float):
        return repr(float(f"{float(value):.10g}"))  # another order of the same sums is no change
    if scalar := next((scalar for scalar in _SCALARS if isinstance(value, scalar)), None):
        return str(scalar.__repr__(value))
    if value is None or kind.__module__.partition(".")[0] in _SHOWN_BY_REPR:
        return repr(value)
    if depth and isinstance(value, Mapping):
        pairs = itertools.islice(value.items(), MAX_ITEMS)
        return "{" + ", ".join(sorted(f"{_as_text(k, depth - 1)}: {_as_text(v, depth - 1)}" for k, v in pairs)) + "}"
    if depth and isinstance(value, (set, frozenset)):
        return "{" + ", ".join(sorted(_as_text(item, depth - 1) for item in value)) + "}"
    if depth and isinstance(value, (list, tuple)):
        items = ", ".join(_as_text(item, depth - 1) for item in itertools.islice(value, MAX_ITEMS))
        return f"({items}{',' * (len(value) == 1)})" if isinstance(value, tuple) else f"[{items}]"
    return "<type>" if isinstance(value, type) else f"<{kind.__name__}>"
