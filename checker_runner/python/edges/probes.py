"""On the head: turn probes that someone else wrote into cases, and run them."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

from ...context import Json
from ..names import AmbiguousNameError, Binding, MissingNameError, Names
from ..statement import parse_statement
from .arguments import NOT_LITERAL, Call, Calls, literal
from .hints import UNDECLARED, admits
from .running import Stage

_PLAIN = (ast.Module, ast.Expr, ast.Assign, ast.Call, ast.keyword, ast.Name, ast.Attribute, ast.Subscript)
_VALUES = (ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.BinOp, ast.UnaryOp)
_SIGNS = (ast.expr_context, ast.operator, ast.unaryop)


def search(request: Json) -> Iterator[Json]:
    stage = Stage(request)
    files = {module: Path(request["root"], path) for module, path in request["modules"].items()}
    sources = {module: file.read_text("utf-8-sig", "replace") for module, file in files.items() if file.is_file()}
    for probe in request["probes"]:
        if case := _case(probe, Names(sources, sources)):
            calls = Calls(stage.modules)
            outcome = stage.run(case, calls)
            if calls.found:
                yield {"case": {**case, **_about(case, calls.found, outcome)}, "outcome": outcome}


def _case(probe: str, names: Names) -> Json | None:
    """What the probe expects is dropped: only the base's behaviour counts."""
    try:
        statement = parse_statement(probe)._replace(expected=None)
        bindings = names.resolve(statement.free_names(), ())
    except (SyntaxError, ValueError, ImportError, MissingNameError, AmbiguousNameError):
        return None
    code = "\n".join(map(ast.unparse, (*statement.preparation, statement.actual)))
    imports = sorted(_import_of(binding) for binding in bindings.values() if binding.origin)
    return {"code": code, "imports": imports, "origin": "probe", "varied": True}


def _import_of(binding: Binding) -> str:
    module, _, name = binding.origin.rpartition(".")
    if not module:
        return name
    outer = (".".join(module.split(".")[:length]) for length in range(1, module.count(".") + 2))
    home = next((m for m in outer if getattr(sys.modules.get(m), name, None) is binding.value), module)
    return f"{home}:{name}"


def _about(case: Json, calls: list[Call], outcome: Json) -> Json:
    callee = max(calls, key=lambda call: (call.node.lineno, -call.node.col_offset)).callee
    entry = f"{callee.__module__}.{getattr(callee, '__qualname__', type(callee).__qualname__)}"
    wrong_kind = outcome.get("exception") in ("TypeError", "AttributeError")
    sure = _is_plain(ast.parse(case["code"]), calls) and all(
        _fits(call, trust_undeclared=not wrong_kind) for call in calls
    )
    return {"entry": entry + ".__init__" * isinstance(callee, type), "doubt": "" if sure else "type"}


def _is_plain(tree: ast.Module, calls: list[Call]) -> bool:
    """Only calls into the project: nothing that patches it, or reaches for what is private."""
    own = {(call.node.lineno, call.node.col_offset, call.node.end_col_offset) for call in calls}
    for node in ast.walk(tree):
        if not isinstance(node, _PLAIN + _VALUES + _SIGNS):
            return False
        if isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load):
            return False
        if isinstance(node, ast.Attribute) and node.attr.startswith("_"):
            return False
        if isinstance(node, ast.Call) and (node.lineno, node.col_offset, node.end_col_offset) not in own:
            return False
    return True


def _fits(call: Call, *, trust_undeclared: bool) -> bool:
    for node, parameter in call.arguments():
        value = literal(node)
        if value is NOT_LITERAL or parameter.annotation is UNDECLARED:
            if not trust_undeclared:
                return False
        elif not admits(parameter.annotation, value):
            return False
    return True
