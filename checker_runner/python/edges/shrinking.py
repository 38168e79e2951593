"""Make a case smaller while it still goes wrong in the same place."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ...context import Json
from .arguments import literal, replaced, written
from .running import Stage

_MOST_TRIES = 80


def trouble(outcome: Json) -> str | None:
    """What went wrong, and where."""
    if outcome["ending"] == "raised" and outcome["frames"] and not outcome["explicit"]:
        return f"{outcome['exception']} {outcome['frames'][-1]}"
    printed = outcome.get("printed")
    return f"output {printed['frames'][-1]}" if printed and printed["frames"] else None


def shrink(case: Json, outcome: Json, stage: Stage) -> Iterator[Json]:
    """Every step on the way, since the base may not handle the smallest."""
    wanted = trouble(outcome)
    candidates = _smaller(case["code"])
    for _ in range(_MOST_TRIES):
        if (code := next(candidates, None)) is None:
            return
        smaller = {**case, "code": code, "varied": True}
        if trouble(seen := stage.run(smaller)) == wanted:
            yield {"case": smaller, "outcome": seen}
            candidates = _smaller(code)


def _smaller(code: str) -> Iterator[str]:
    tree = ast.parse(code)
    for statement in tree.body[:-1]:
        yield "\n".join(ast.unparse(other) for other in tree.body if other is not statement)
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        for keyword in call.keywords:
            fewer = ast.Call(call.func, call.args, [other for other in call.keywords if other is not keyword])
            yield replaced(code, call, ast.unparse(fewer))
        for node in (*call.args, *(keyword.value for keyword in call.keywords)):
            if isinstance(value := literal(node), (str, bytes, list)):
                yield from (replaced(code, node, written(part)) for part in _parts(value))


def _parts(value: str | bytes | list[object]) -> Iterator[object]:
    size = len(value)
    while size:
        yield from (value[:start] + value[start + size :] for start in range(0, len(value), size))  # type: ignore[operator]
        size //= 2
