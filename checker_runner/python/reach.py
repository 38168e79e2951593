"""Which groups of tests ran which functions."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from ..context import Context, Json
from ..events import read_events

OUTSIDE_TESTS = -1
TOP_LEVEL = ""


def reach_of(contexts: Mapping[str, Mapping[int, set[str]]], groups_file: Path, context: Context) -> Json:
    """`contexts` gives, for each line of each file, the names of the groups that ran it."""
    tests: dict[str, dict[str, str | None]] = defaultdict(dict)
    for event in read_events(groups_file):
        tests[event["group"]][event["id"]] = context.locate(event["file"])
    numbers = {name: number for number, name in enumerate(tests)}
    functions = {}
    for path, lines in contexts.items():
        owners = _owners(context.root / path) if lines else {}
        ran: dict[str, set[int]] = defaultdict(set)
        for line, names in lines.items():
            ran[owners.get(line, TOP_LEVEL)].update(numbers.get(name, OUTSIDE_TESTS) for name in names)
        functions[path] = {name: sorted(groups) for name, groups in ran.items()}
    return {"groups": list(tests.values()), "functions": functions}


def _owners(file: Path) -> dict[int, str]:
    """For each line in a body, the bare name of the outermost function."""
    try:
        nodes = ast.walk(ast.parse(file.read_bytes()))
    except (SyntaxError, ValueError):
        return {}
    owners: dict[int, str] = {}
    for node in nodes:
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            for line in range(node.body[0].lineno, (node.end_lineno or 0) + 1):
                owners.setdefault(line, node.name)
    return owners
