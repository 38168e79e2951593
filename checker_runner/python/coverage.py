"""Put markers in the changed parts of Python files, so that a run of the tests shows which of them run.

The project's own Python reads the files, since it may know more syntax than ours. No line moves.
"""

from __future__ import annotations

import ast
import importlib
import importlib.util
import io
import sys
import sysconfig
import tokenize
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from ..context import Context, Json
from .coverage_recorder import MARKERS, UNLIMITED

_EXCLUDED_LINES = (
    r"if (\w+\.)?TYPE_CHECKING\b",
    r"if __name__ == .__main__.",
    r"@(\w+\.)?(overload|abstractmethod)",
    r"raise NotImplementedError",
    r"^\s*\.\.\.$",
)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Source(TypedDict):
    name: str
    """What its markers' names start with."""
    lines: list[int]
    """The changed ones."""
    functions: list[int]
    """The first line of each function that may behave differently."""
    installed: str
    """Its path in site-packages, should the project be installed as a copy."""


def observe(request: Mapping[str, Source], context: Context) -> Json:
    """Mark the files. Returns, for each that has changed code, its statements and where the markers are."""
    analysis, found = _analysis(context), {}
    for path, source in request.items():
        file = context.root / path
        try:
            original = file.read_bytes()
            marking = Marking(importlib.util.decode_source(original), analysis.analysis2(str(file))[1], source)
            marked = marking.text().encode(tokenize.detect_encoding(io.BytesIO(original).readline)[0])
        except Exception:  # noqa: BLE001 - it is not valid Python, which the `imports` check reports
            continue
        copy = Path(sysconfig.get_path("purelib"), source["installed"])
        for target in [file, copy] if copy.is_file() and copy.read_bytes() == original else [file]:
            target.write_bytes(marked)
        found[path] = marking.description()
    return found


def _analysis(context: Context) -> Any:
    """coverage.py lists a file's statements, without those that the project excludes, as by `pragma: no cover`."""
    sys.path.insert(0, str(context.tools / "coverage"))  # the project's own may be too old
    coverage = importlib.import_module("coverage")
    try:
        analysis = coverage.Coverage(data_file=None)
    except coverage.CoverageException:
        analysis = coverage.Coverage(data_file=None, config_file=False)
    analysis.set_option("run:plugins", [])
    analysis.set_option("run:relative_files", False)
    for pattern in _EXCLUDED_LINES:
        analysis.exclude(pattern)
    return analysis


class Marking:
    """The markers of one file.

    `NAME` runs when it is loaded, `NAME:LINE` with a changed statement, `NAME:changed` when a changed function is
    called, and `NAME:other` when another one is.
    """

    def __init__(self, text: str, statements: Collection[int], source: Source) -> None:
        self._text, self._statements, self._source = text, set(statements), source
        self._lines = set(source["lines"])
        self._markers: dict[ast.stmt, list[str]] = defaultdict(list)
        self._ends: dict[int, int] = {}
        self._marked: dict[int, bool] = {}
        """For each line with a marker of its own, whether it is in a function."""
        self._changes_code = False
        self._mark_scope(ast.parse(text))
        self._is_loaded_marked = any(source["name"] in names for names in self._markers.values())

    def description(self) -> Json:
        return {
            "statements": self._ends,
            "markers": sorted(self._marked),
            "in_functions": sorted(line for line, inside in self._marked.items() if inside),
            "changes_code": self._changes_code,
        }

    def text(self) -> str:
        insertions = []
        for node, names in self._markers.items():
            lookups = [f"{MARKERS}[{name!r}]" for name in names]
            if first := _evaluated_first(node):
                insertions.append((first.lineno, first.col_offset, f" {' or '.join(lookups)} or ("))
                insertions.append((first.end_lineno or 0, first.end_col_offset or 0, ")"))
            else:
                insertions.append((node.lineno, node.col_offset, f"{'; '.join(lookups)}; "))
        rows = self._text.encode().split(b"\n")
        for line, column, code in sorted(insertions, reverse=True):
            rows[line - 1] = rows[line - 1][:column] + code.encode() + rows[line - 1][column:]
        ending = "" if self._is_loaded_marked else f"\n{MARKERS}[{self._source['name']!r}]\n"
        ast.parse(text := b"\n".join(rows).decode() + ending)
        return text

    def _mark_scope(self, scope: ast.Module | ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        name, in_function = self._source["name"], not isinstance(scope, ast.Module)
        markable, changed = [], False
        for node, in_class in _statements_of(scope.body):
            is_changed = not self._lines.isdisjoint(_header(node)) and not _is_docstring(node)
            changed |= is_changed
            if isinstance(node, _FUNCTIONS):
                self._mark_scope(node)
            takes_marker = node.lineno in self._statements and not in_class and _takes_marker(node)
            if takes_marker or (node.lineno in self._statements and not in_function):
                self._ends.setdefault(node.lineno, _header(node)[-1])
            markable += [node] if takes_marker else []
            if takes_marker and is_changed:
                self._mark_statement(node, in_function=in_function)
        self._changes_code |= changed
        if not markable:
            return
        if isinstance(scope, ast.Module):
            if first := next((node for node in markable if node in scope.body), None):
                self._markers[first].append(name)
            return
        if not self._lines.isdisjoint(_header(scope)):
            self._mark_statement(markable[0], in_function=True)
        is_changed = changed or not {*self._lines, *self._source["functions"]}.isdisjoint(_header(scope))
        self._markers[markable[0]].append(name + (UNLIMITED if is_changed else ":other"))

    def _mark_statement(self, node: ast.stmt, *, in_function: bool) -> None:
        if node.lineno not in self._marked:
            self._marked[node.lineno] = in_function
            self._markers[node].append(f"{self._source['name']}:{node.lineno}")


def _statements_of(nodes: Sequence[ast.AST], *, in_class: bool = False) -> Iterator[tuple[ast.stmt, bool]]:
    """In order, without the bodies of functions."""
    for node in nodes:
        if isinstance(node, ast.stmt):
            yield node, in_class
        if not isinstance(node, (*_FUNCTIONS, ast.expr)):
            yield from _statements_of(
                [*ast.iter_child_nodes(node)], in_class=in_class or isinstance(node, ast.ClassDef)
            )


def _header(node: ast.stmt) -> range:
    """A statement's lines. A compound statement ends where its body starts."""
    start = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    inner = [*getattr(node, "body", ()), *(case.pattern for case in getattr(node, "cases", ()))]
    return range(start, 1 + (max(inner[0].lineno - 1, node.lineno) if inner else node.end_lineno or node.lineno))


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _takes_marker(node: ast.stmt) -> bool:
    if hasattr(node, "body") or hasattr(node, "cases"):
        # To the project's own coverage, a marker would make `while True` a loop that can end.
        return not isinstance(_evaluated_first(node), (ast.Constant, type(None)))
    return not _is_docstring(node) and getattr(node, "module", None) != "__future__"


def _evaluated_first(node: ast.stmt) -> ast.expr | None:
    """The expression with which a compound statement starts. No other statement can share its line."""
    if isinstance(node, (ast.With, ast.AsyncWith)):
        return node.items[0].context_expr
    if isinstance(node, (ast.If, ast.While)):
        return node.test
    return getattr(node, "iter", None) or getattr(node, "subject", None)
