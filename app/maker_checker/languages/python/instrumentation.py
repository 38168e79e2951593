"""Markers and mutants in Python code."""

import ast
import copy
from collections.abc import Iterator
from itertools import accumulate

from maker_checker.languages.instrumentation import EDITED, NOT_WORTH_TESTING, Instrumentation, Mutant
from maker_checker.languages.python.layout import layout_of
from maker_checker.languages.python.metadata import parse_python

_PAIRS = (
    *((ast.Eq, ast.NotEq), (ast.Lt, ast.GtE), (ast.Gt, ast.LtE), (ast.Is, ast.IsNot), (ast.In, ast.NotIn)),
    *((ast.And, ast.Or), (ast.Add, ast.Sub), (ast.Mult, ast.FloorDiv)),
)
_OPPOSITE: dict[type, type] = {ast.Div: ast.Mult} | {a: b for pair in _PAIRS for a, b in (pair, pair[::-1])}


def _marker(name: str) -> str:
    return f"_maker_checker_markers[{name!r}]"  # the runner puts it among the built-in names


def _mutants(text: str) -> Iterator[Mutant]:
    starts = [0, *accumulate(map(len, text.encode().splitlines(keepends=True)))]
    nodes = [node for node in _code_in_functions(parse_python(text)) if isinstance(node, ast.expr | ast.stmt)]
    for mutate in (_with_opposite_operator, _without_effect):
        for node, new in filter(None, map(mutate, nodes)):
            if node.lineno == node.end_lineno:
                start, marker = starts[node.lineno - 1], _marker(EDITED)
                marked = marker if isinstance(node, ast.stmt) else f"({marker} or ({new}))"
                yield Mutant(node.lineno, start + node.col_offset, start + (node.end_col_offset or 0), new, marked)


def _code_in_functions(node: ast.AST, inside: bool = False) -> Iterator[ast.AST]:
    """Outer nodes first. Annotations, messages and logging are left out."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        for statement in node.body if node.name != "__repr__" else ():
            yield from _code_in_functions(statement, inside=True)
    elif not _is_noise(node):
        yield from [node] if inside else []
        for child in ast.iter_child_nodes(node):
            if child is not getattr(node, "annotation", None):
                yield from _code_in_functions(child, inside)


def _is_noise(node: ast.AST) -> bool:
    while isinstance(node, ast.Expr | ast.Await):
        node = node.value
    if isinstance(node, ast.Call):
        return bool(NOT_WORTH_TESTING.fullmatch(ast.unparse(node.func)))
    if isinstance(node, ast.If):
        return not node.orelse and all(isinstance(part, ast.Expr) and _is_noise(part) for part in node.body)
    return isinstance(node, ast.Raise | ast.Assert | ast.JoinedStr | ast.pattern)


def _with_opposite_operator(node: ast.expr | ast.stmt) -> tuple[ast.expr | ast.stmt, str] | None:
    mutated = copy.copy(node)
    match mutated:
        case ast.Compare(ops=[operator]):
            mutated.ops = [_OPPOSITE[type(operator)]()]
        case ast.BinOp() if type(mutated.op) in _OPPOSITE and all(map(_may_be_number, (mutated.left, mutated.right))):
            mutated.op = _OPPOSITE[type(mutated.op)]()
        case ast.If(test=ast.BoolOp() as test):
            return test, ast.unparse(ast.BoolOp(_OPPOSITE[type(test.op)](), test.values))
        case _:
            return None
    return node, ast.unparse(mutated)


def _may_be_number(node: ast.expr) -> bool:
    if isinstance(node, ast.Constant):
        return isinstance(node.value, int | float)
    return not isinstance(node, ast.JoinedStr | ast.List | ast.Tuple)


def _without_effect(node: ast.expr | ast.stmt) -> tuple[ast.expr | ast.stmt, str] | None:
    match node:
        case ast.If(test=test) | ast.IfExp(test=test):
            return test, ast.unparse(ast.UnaryOp(ast.Not(), test))
        case ast.Return(value=ast.Constant(value=bool() as truth) as value):
            return value, str(not truth)
        case ast.Return(value=ast.expr() as value) if ast.unparse(value) != "None":
            return value, "None"
        case ast.Expr(value=ast.Call() | ast.Await()) | ast.AugAssign() | ast.Assign(targets=[ast.Subscript()]):
            return node, "pass"
    return None


INSTRUMENTATION = Instrumentation(
    modules=lambda tree, project: layout_of(tree, project).modules.values(),
    marker=_marker,
    mutants=_mutants,
)
