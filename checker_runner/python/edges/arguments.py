"""Find the arguments in a case, each with the parameter that it goes to."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterator
from typing import Any, NamedTuple

from .hints import signature

NOT_LITERAL = object()
_LOOSE = inspect.Parameter("loose", inspect.Parameter.POSITIONAL_ONLY)


class Call(NamedTuple):
    node: ast.Call
    callee: Any
    signature: inspect.Signature

    def arguments(self) -> Iterator[tuple[ast.expr, inspect.Parameter]]:
        parameters = list(self.signature.parameters.values())
        positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        rest = {p.kind: p for p in parameters}
        for index, node in enumerate(self.node.args):
            yield node, positional[index] if index < len(positional) else rest.get(_LOOSE.VAR_POSITIONAL, _LOOSE)
        for keyword in self.node.keywords:
            yield keyword.value, self.signature.parameters.get(keyword.arg or "", rest.get(_LOOSE.VAR_KEYWORD, _LOOSE))

    def omitted(self) -> list[inspect.Parameter]:
        given = {parameter.name for _, parameter in self.arguments()}
        by_name = (_LOOSE.POSITIONAL_OR_KEYWORD, _LOOSE.KEYWORD_ONLY)
        return [p for p in self.signature.parameters.values() if p.kind in by_name and p.name not in given]


class Calls:
    """An observer that gathers a case's calls into the project."""

    def __init__(self, modules: frozenset[str]) -> None:
        self.found: list[Call] = []
        self._modules = modules

    def __call__(self, statement: ast.stmt, names: dict[str, Any]) -> None:
        for node in ast.walk(statement):
            if isinstance(node, ast.Call):
                callee = _look_up(node.func, names)
                if getattr(callee, "__module__", None) in self._modules and (found := signature(callee)):
                    self.found.append(Call(node, callee, found))


def _look_up(node: ast.expr, names: dict[str, Any]) -> Any:
    if isinstance(node, ast.Attribute):
        return getattr(_look_up(node.value, names), node.attr, None)
    return names.get(node.id) if isinstance(node, ast.Name) else None


def literal(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return NOT_LITERAL


def replaced(code: str, node: ast.expr | ast.stmt, text: str) -> str:
    """Offsets in a syntax tree count bytes."""
    lines = code.encode().split(b"\n")
    start = b"\n".join([*lines[: node.lineno - 1], lines[node.lineno - 1][: node.col_offset]])
    last = (node.end_lineno or node.lineno) - 1
    end = b"\n".join([lines[last][node.end_col_offset :], *lines[last + 1 :]])
    return start.decode() + text + end.decode()


def written(value: object) -> str:
    """As `repr`, but a long run of one character is short, and a mark that would hide on the quote is spelled out."""
    if isinstance(value, str) and len(value) > 20 and len(set(value)) == 1:
        return f"{value[0]!r} * {len(value)}"
    return repr(value).replace("\u0301", "\\u0301")
