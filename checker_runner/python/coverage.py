"""Run the tests under coverage.py, measuring only some files. This run gives no verdict on the tests."""

from __future__ import annotations

import ast
import importlib
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from ..context import Context, Json, StepError
from ..tests import run_tests

# A .pth file starts it in every process of the test command. Two measurements in one process disturb each other,
# so the project's own, if it has one, is kept from starting.
_START = """\
import os, sys
if os.environ.get("MAKER_CHECKER_COVERAGE") and not hasattr(sys, "_maker_checker_coverage"):
    sys.path.append({tools!r})
    import coverage
    sys.path.pop()
    sys._maker_checker_coverage = coverage.Coverage(**{options!r})
    sys._maker_checker_coverage._warn_no_data = sys._maker_checker_coverage._warn_preimported_source = False
    sys._maker_checker_coverage.start()
    coverage.Coverage.start = lambda self: self._init() or self._init_for_start()
"""
_NEVER_RUN = (
    r"if (\w+\.)?TYPE_CHECKING\b",
    r"if __name__ == .__main__.",
    r"@(\w+\.)?(overload|abstractmethod)",
    r"raise NotImplementedError",
    r"^\s*\.\.\.$",
)


def observe(request: Json, context: Context) -> Json:
    folder, tools = Path(tempfile.mkdtemp()), str(context.tools / "coverage")
    files = {str(context.root / path): path for path in request["paths"]}
    # A project that is installed as a copy runs from there.
    copies = {f"{sysconfig.get_path('purelib')}/{inside}": path for path, inside in request["paths"].items()}
    options = {"data_file": f"{folder}/data", "data_suffix": True, "auto_data": True, "config_file": False}
    start = _START.format(tools=tools, options={**options, "include": [*files, *copies]})
    Path(sysconfig.get_path("purelib"), "maker_checker_coverage.pth").write_text(f"import sys; exec({start!r})\n")
    run = run_tests(f"export MAKER_CHECKER_COVERAGE=1\n{request['command']}", context)
    if run["timed_out"] or not run["finished"]:
        raise StepError("the tests did not finish while they were measured", run["output"])
    sys.path.append(tools)
    coverage = importlib.import_module("coverage")
    if not (data_files := list(folder.glob("data.*"))) and not run["results"]:
        raise StepError("the test command could not be measured", run["output"])
    ran: dict[str, set[int]] = {path: set() for path in files.values()}
    for data_file in data_files:
        data = coverage.CoverageData(str(data_file))
        data.read()
        for file, path in {**files, **copies}.items():
            ran[path].update(data.lines(file) or ())
    passed = sum(result["outcome"] == "passed" for result in run["results"])
    return {"files": _analyse(coverage, ran, context), "passed": passed}


def _analyse(coverage: Any, ran: dict[str, set[int]], context: Context) -> Json:
    """With the project's own exclusions, such as `pragma: no cover`."""
    try:
        analysis = coverage.Coverage(data_file=None)
    except coverage.CoverageException:
        analysis = coverage.Coverage(data_file=None, config_file=False)
    analysis.set_option("run:plugins", [])
    analysis.set_option("run:relative_files", False)
    for pattern in _NEVER_RUN:
        analysis.exclude(pattern)
    analysis.get_data().add_lines({str(context.root / path): sorted(lines) for path, lines in ran.items()})
    files = {}
    for path, lines in ran.items():
        try:
            _, statements, _, missing, _ = analysis.analysis2(str(context.root / path))
        except coverage.CoverageException:  # it is not valid Python, which the `imports` check reports
            continue
        files[path] = {
            "statements": _spans(statements, context.root / path),
            "missing": missing,
            "imported": bool(lines),
        }
    return files


def _spans(starts: list[int], file: Path) -> dict[int, int]:
    """Each statement's last line, by its first. A block's statement ends where its body starts."""
    ends = {}
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.stmt):
            body = getattr(node, "body", None)
            ends[node.lineno] = max(body[0].lineno - 1, node.lineno) if body else node.end_lineno or node.lineno
    return {start: ends.get(start, start) for start in starts}
