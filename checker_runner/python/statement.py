"""The syntax of a `test:` criterion."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

_ARROW = re.compile(r"→|->|=>")
_RAISES = re.compile(r"raises\s+(?=[A-Za-z_(])|raises$", re.IGNORECASE)
_NODE_ID = re.compile(r"[\w./ -]+\.py(::.+)?")


class Statement(NamedTuple):
    preparation: list[ast.stmt]
    actual: ast.expr
    expected: ast.expr | None
    """None if `actual` only has to be true."""
    raises: bool = False

    def free_names(self) -> list[str]:
        """The names that the statement uses but does not bind, in the order of their first use."""
        parts = [*self.preparation, self.actual, *([self.expected] if self.expected else [])]
        used: list[ast.Name] = []
        bound: set[str] = set()
        for part in parts:
            nodes = list(ast.walk(part))
            names = [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]
            used += sorted(names, key=lambda node: (node.lineno, node.col_offset))
            bound.update(filter(None, map(bound_name, nodes)))
        return [name for name in dict.fromkeys(node.id for node in used) if name not in bound]


def bound_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler)):
        return node.name
    return node.arg if isinstance(node, ast.arg) else None


def is_node_id(text: str) -> bool:
    return bool(_NODE_ID.fullmatch(text.strip()))


def parse_statement(text: str) -> Statement:
    """The arrow is the one with Python on both sides, so arrows in strings are left alone. Raises SyntaxError."""
    text = text.strip()
    problem = None
    for arrow in _ARROW.finditer(text):
        right = text[arrow.end() :].strip()
        raises = _RAISES.match(right)
        expected = (right[raises.end() :] or "Exception") if raises else right
        try:
            return Statement(*_parse_code(text[: arrow.start()]), ast.parse(expected, mode="eval").body, bool(raises))
        except SyntaxError as error:
            problem = error
    try:
        preparation, last = _parse_code(text)
    except SyntaxError as error:
        raise (problem or error) from None
    if isinstance(last, ast.Compare) and [type(operator) for operator in last.ops] == [ast.Eq]:
        return Statement(preparation, last.left, last.comparators[0])
    return Statement(preparation, last, None)


def _parse_code(code: str) -> tuple[list[ast.stmt], ast.expr]:
    body = ast.parse(code.strip()).body
    last = body[-1] if body else None
    if isinstance(last, ast.Assert):
        return body[:-1], last.test
    if not isinstance(last, ast.Expr):
        raise SyntaxError("it does not end in an expression")
    return body[:-1], last.value
