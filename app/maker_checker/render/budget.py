"""Keep a list within a size by leaving out whole items, so that no markup is ever cut open."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from maker_checker.render.safe import size

T = TypeVar("T")


def fit(items: Sequence[T], show: Callable[[T], str], limit: int, between: str = "\n") -> str:
    """As many of the first items as `limit` bytes hold, and a count of the rest."""
    shown: list[str] = []
    room = limit - size(_rest(len(items)))
    for item in items:
        text = show(item)
        room -= size(text + between)
        if room < 0:
            return (between.join(shown) + _rest(len(items) - len(shown))).lstrip()
        shown.append(text)
    return between.join(shown)


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _rest(count: int) -> str:
    return f"\n\n… and {count:,} more."
