"""The values that lie at the edges of an ordinary one, the most telling first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from .hints import UNDECLARED, admits, item_hint

# Zero-width joiner and space, byte order mark, combining accent, a letter, a wide letter, an emoji, a control.
_ODD = "\u200d\u200b\ufeff\u0301\u00e9\u4e2d\U0001f600\x00"
_LONG = 1000
_MOST_SIGNS = 6
_MOST_DEPTH = 2


def edges(value: Any, hint: Any, words: Sequence[str], depth: int = 0) -> Iterator[tuple[Any, bool]]:
    """Each with whether callers surely may pass it. `words` are strings that the changed code mentions."""
    if isinstance(value, (list, tuple, set, dict)):
        found = _collections(value, hint, words, depth) if depth < _MOST_DEPTH else iter(())
    else:
        found = ((edge, True) for edge in _scalars(value, words))
    for edge, sure in found:
        admitted = admits(hint, edge)
        if admitted is not False and repr(edge) != repr(value):
            yield edge, sure and (admitted or hint is UNDECLARED)


def _scalars(value: object, words: Sequence[str]) -> Sequence[object]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [0, -1, 1, -value, value + 1, value - 1, 10_000]
    if isinstance(value, float):
        return [0.0, -1.0, 1.0, -value, 1e-9, 1e9]
    if isinstance(value, bytes):
        return [b"", b" ", value[:1], value[:-1], value + b"\n", b"\x00" + value, b"\xff" + value]
    return list(_texts(value, words)) if isinstance(value, str) else []


def _texts(text: str, words: Sequence[str]) -> Iterator[str]:
    yield from ("", " ", text[:1], text[: len(text) // 2], text[:-1], text[1:], "\n", f" {text} ", f"{text}\n")
    yield from (text + text, text.swapcase(), "0", "a" * _LONG)
    for odd in _ODD:
        yield from (odd + text, text + odd)
    for sign in list(dict.fromkeys(character for character in text if not character.isalnum()))[:_MOST_SIGNS]:
        before, _, after = text.partition(sign)
        yield from (text.replace(sign, ""), sign, before + sign, sign + after, before + sign + sign + after)
    for word in words:
        yield from (word, word + text, text + word)


def _collections(value: Any, hint: Any, words: Sequence[str], depth: int) -> Iterator[tuple[Any, bool]]:
    """A dictionary or a tuple is often a record, whose callers always pass all of its fields."""
    kind, inner = type(value), item_hint(hint)
    if isinstance(value, dict):
        yield {}, admits(inner, object()) is False
        for key in list(value)[:3]:
            yield from (({**value, key: edge}, sure) for edge, sure in edges(value[key], inner, words, depth + 1))
        return
    items = sorted(value, key=repr) if kind is set else list(value)
    if len(set(map(type, items))) == 1:
        resizable = kind is not tuple or hint is not UNDECLARED
        yield from ((kind(resized), resizable) for resized in ([], items[:1], items + items, items[::-1]))
    if items:
        yield from ((kind([edge, *items[1:]]), sure) for edge, sure in edges(items[0], inner, words, depth + 1))
