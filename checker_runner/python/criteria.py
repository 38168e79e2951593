"""Evaluate `test:` criteria, each in a new process.

An outcome is `passed`, `failed`, `missing` (a name does not exist) or `unclear` (the test itself is at fault).
"""

from __future__ import annotations

import ast
import asyncio
import functools
import importlib
import inspect
import shlex
from typing import Any

from ..context import Context, Json
from ..tests import run_tests
from .isolation import describe_exception, enter_project, isolated
from .names import AmbiguousNameError, Binding, MissingNameError, Names
from .statement import Statement, is_node_id, parse_statement
from .values import equal, equals_everything, show

SECONDS_PER_CRITERION = 60
_GUARD = "_refuse_wildcard"
_FILE = "<criterion>"


class EqualsEverythingError(BaseException):
    """Not an `Exception`, so that `raises Exception` is not met by it."""


def observe(request: Json, context: Context) -> Json:
    sources = {
        module: (context.root / path).read_text(encoding="utf-8-sig", errors="replace")
        for module, path in request["modules"].items()
        if (context.root / path).is_file()
    }
    names = Names(sources, {**sources, **request["base_sources"]})
    results = []
    for criterion in request["criteria"]:
        if is_node_id(criterion["test"]):
            results.append(_run_node(criterion["test"].strip(), context))
            continue
        work = functools.partial(_evaluate, criterion, names, request["roots"], context)
        done = isolated(work, min(SECONDS_PER_CRITERION, context.seconds_left))
        results.append(done.answer or _failed("no-answer", f"it {done.ending}", detail=done.output))
    return {"results": results}


def _failed(rule: str, evidence: str, **facts: object) -> Json:
    return {"outcome": "failed", "rule": rule, "evidence": evidence, **facts}


def _run_node(node_id: str, context: Context) -> Json:
    command = f"python -m pytest {shlex.quote(node_id)}"
    run = run_tests(command, context)
    results = run["results"]
    if bad := next((result for result in results if result["outcome"] != "passed"), None):
        evidence = bad.get("message") or f"the test was {bad['outcome']}"
        facts = {key: bad[key] for key in ("path", "line", "detail") if key in bad}
        return _failed(bad.get("exception") or bad["outcome"], evidence, reproduce=command, **facts)
    if not results or not run["finished"] or run["never_ran"]:
        facts = {"outcome": "missing", "reproduce": command, "detail": run["output"][-3000:]}
        return _failed("missing-name", "pytest did not run such a test", **facts)
    return {"outcome": "passed", "evidence": f"{len(results)} passed"}


def _evaluate(criterion: Json, names: Names, roots: list[str], context: Context) -> Json:
    try:
        statement = parse_statement(criterion["test"])
    except SyntaxError as error:
        return {"outcome": "unclear", "evidence": f"the test is not valid Python: {error.msg}"}
    try:
        enter_project(roots, context)
        submodules = names.modules_in(criterion["test"])
        for module in submodules:
            importlib.import_module(module)
        bindings = names.resolve(statement.free_names(), criterion["imports"])
    except MissingNameError as error:
        return _failed("missing-name", str(error), outcome="missing")
    except AmbiguousNameError as error:
        return {"outcome": "unclear", "evidence": str(error)}
    except BaseException as error:  # noqa: BLE001 - whatever the import raises is the evidence
        facts = describe_exception(error, context)
        return _failed(facts["exception"], f"importing the code raised {_summary(facts)}", **_place(facts))
    return {
        **_place_of(bindings, context),
        "imports": [binding.origin for binding in bindings.values() if binding.origin],
        "reproduce": _reproduction(statement, bindings, submodules, context),
        **_judge(statement, {name: binding.value for name, binding in bindings.items()}, context),
    }


def _judge(statement: Statement, namespace: dict[str, Any], context: Context) -> Json:
    namespace[_GUARD] = _refuse_wildcard
    expected: Any = True
    under_test = False
    try:
        exec(_compile(ast.Module(statement.preparation, []), "exec"), namespace)
        if statement.expected:
            expected = _refuse_wildcard(_value(statement.expected, namespace))
        under_test = True
        actual = _value(statement.actual, namespace)
        under_test = False
        met = not statement.raises and (
            equal(_refuse_wildcard(actual), expected) if statement.expected else bool(actual)
        )
    except EqualsEverythingError as error:
        return _compared("equals-everything", show(expected), f"{error}, which claims to equal everything")
    except BaseException as error:  # noqa: BLE001 - whatever the code raises is the evidence
        facts = describe_exception(error, context)
        wanted = _wanted(statement, expected, None)
        if statement.raises and under_test and _is_expected(error, expected):
            return _compared("", wanted, _summary(facts))
        return {**_compared(facts["exception"], wanted, _summary(facts)), **_place(facts)}
    rule = "" if met else "did-not-raise" if statement.raises else "wrong-value"
    return _compared(rule, _wanted(statement, expected, actual), show(actual, expected))


def _compared(rule: str, expected: str, actual: str) -> Json:
    values = {"expected": expected, "actual": actual}
    if rule:
        return _failed(rule, f"expected {expected}, got {actual}", **values)
    return {"outcome": "passed", "evidence": f"got {actual}", **values}


def _wanted(statement: Statement, expected: object, actual: object) -> str:
    if statement.expected is None:
        return "a true value"
    return f"{ast.unparse(statement.expected)} to be raised" if statement.raises else show(expected, actual)


def _is_expected(error: BaseException, expected: Any) -> bool:
    if isinstance(expected, BaseException):
        return isinstance(error, type(expected)) and str(expected) in str(error)
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    # A method that does not exist has not raised anything.
    if isinstance(error, AttributeError) and trace and trace.tb_frame.f_code.co_filename == _FILE:
        return expected is AttributeError
    kinds = expected if isinstance(expected, tuple) else (expected,)
    return any(isinstance(kind, type) and isinstance(error, kind) for kind in kinds)


def _value(expression: ast.expr, namespace: dict[str, Any]) -> object:
    value = eval(_compile(ast.Expression(expression), "eval"), namespace)
    while inspect.iscoroutine(value):
        value = asyncio.run(value)
    return value


def _compile(tree: ast.AST, mode: str) -> Any:
    guarded = _GuardComparisons().visit(ast.parse(ast.unparse(tree), mode=mode))
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT if mode == "eval" else 0
    return compile(ast.fix_missing_locations(guarded), _FILE, mode, flags, dont_inherit=True)


class _GuardComparisons(ast.NodeTransformer):
    def visit_Compare(self, node: ast.Compare) -> ast.Compare:
        self.generic_visit(node)
        return ast.Compare(self._guard(node.left), node.ops, [self._guard(operand) for operand in node.comparators])

    def _guard(self, operand: ast.expr) -> ast.expr:
        return ast.Call(ast.Name(_GUARD, ast.Load()), [operand], [])


def _refuse_wildcard(value: object) -> object:
    if equals_everything(value):
        raise EqualsEverythingError(f"a {type(value).__name__}")
    return value


def _summary(facts: Json) -> str:
    return f"{facts['exception']}: {facts['message']}".removesuffix(": ")


def _place(facts: Json) -> Json:
    return {key: facts[key] for key in ("path", "line", "detail") if facts[key]}


def _place_of(bindings: dict[str, Binding], context: Context) -> Json:
    """Where the first of the project's objects that the test names is defined."""
    for binding in bindings.values():
        target: Any = binding.value
        try:
            target = inspect.unwrap(target)
            path, line = context.locate(inspect.getsourcefile(target)), inspect.getsourcelines(target)[1]
        except (TypeError, OSError, ValueError):
            continue
        if path:
            return {"path": path, "line": max(line, 1)}
    return {}


def _reproduction(statement: Statement, bindings: dict[str, Binding], submodules: list[str], context: Context) -> str:
    lines = [*filter(None, [context.preload]), *(f"import {module}" for module in submodules)]
    for name, binding in bindings.items():
        module = binding.origin.replace(":", ".").rpartition(".")[0]
        if binding.origin:
            lines.append(f"from {module} import {name}" if module else f"import {name}")
    lines += map(ast.unparse, statement.preparation)
    actual, expected = ast.unparse(statement.actual), statement.expected and ast.unparse(statement.expected)
    if statement.raises:
        lines += ["import unittest", f"with unittest.TestCase().assertRaises({expected}):", f"    {actual}"]
    elif expected:
        lines += [f"actual = {actual}", f"assert actual == {expected}, actual"]
    else:
        lines.append(f"assert {actual}")
    return "python - <<'PY'\n" + "\n".join(lines) + "\nPY"
