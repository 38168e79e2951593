"""Describe a result by what its users can see: no address, no private state, no order that chance decides."""

from __future__ import annotations

import enum
import hashlib
import itertools
import re
from collections.abc import Mapping
from typing import Any

from ...context import Json

MOST_ITEMS = 200
_MOST_DEPTH = 8
_MOST_SHOWN = 160
_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,}\b")
_SCALARS = (bool, int, float, complex, str, bytes)
_SHOWN_BY_REPR = ("datetime", "decimal", "fractions", "uuid", "pathlib")


def describe(value: object) -> Json:
    text = _ADDRESS.sub("0x...", _text(value, _MOST_DEPTH))
    return {
        "type": "None" if value is None else type(value).__name__,
        "shown": text if len(text) <= _MOST_SHOWN else text[: _MOST_SHOWN - 3] + "...",
        "digest": hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16],
    }


def _text(value: Any, depth: int) -> str:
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
        pairs = itertools.islice(value.items(), MOST_ITEMS)
        return "{" + ", ".join(sorted(f"{_text(k, depth - 1)}: {_text(v, depth - 1)}" for k, v in pairs)) + "}"
    if depth and isinstance(value, (set, frozenset)):
        return "{" + ", ".join(sorted(_text(item, depth - 1) for item in value)) + "}"
    if depth and isinstance(value, (list, tuple)):
        items = ", ".join(_text(item, depth - 1) for item in itertools.islice(value, MOST_ITEMS))
        return f"({items}{',' * (len(value) == 1)})" if isinstance(value, tuple) else f"[{items}]"
    return f"<{kind.__name__}>"
