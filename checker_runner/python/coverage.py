"""Run the tests under coverage.py, measuring only some files. This run gives no verdict on the tests."""

from __future__ import annotations

import ast
import importlib
import json
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from ..context import Context, Json, StepError
from ..tests import failing_in, run_tests
from .bootstrap import bootstrap
from .reach import reach_of

_NEVER_RUN = (
    r"if (\w+\.)?TYPE_CHECKING\b",
    r"if __name__ == .__main__.",
    r"@(\w+\.)?(overload|abstractmethod)",
    r"raise NotImplementedError",
    r"^\s*\.\.\.$",
)


def observe(request: Json, context: Context) -> Json:
    """`modules` are measured, by their paths here and when installed; `paths` are those to be analysed."""
    folder, tools = Path(tempfile.mkdtemp()), str(context.tools / "coverage")
    files = {str(context.root / path): path for path in request["modules"]}
    # A project that is installed as a copy runs from there.
    files.update({f"{sysconfig.get_path('purelib')}/{inside}": path for path, inside in request["modules"].items()})
    options = {"data_file": f"{folder}/data", "data_suffix": True, "auto_data": True, "config_file": False}
    settings = {"tools": tools, "options": {**options, "include": list(files)}, "groups": f"{folder}/groups"}
    (folder / "groups").touch()
    (folder / "settings").write_text(json.dumps(settings))
    hook = Path(sysconfig.get_path("purelib"), "maker_checker_coverage.pth")
    hook.write_text(bootstrap("measuring", "start", f"{folder}/settings") + "\n")
    run = run_tests(request["command"], context, spared=request["spared"])
    if run["timed_out"] or not run["finished"]:
        raise StepError("the tests did not finish while they were measured", run["output"])
    sys.path.insert(0, tools)
    coverage = importlib.import_module("coverage")
    if not (data_files := list(folder.glob("data.*"))) and not (folder / "groups").stat().st_size:
        raise StepError("the test command could not be measured", run["output"])
    contexts = _contexts(coverage, data_files, files)
    return {
        "files": _analyse(coverage, {path: set(contexts[path]) for path in request["paths"]}, context),
        "passed": sum(result["outcome"] == "passed" for result in run["results"]),
        "failing": failing_in(run),
        "reach": reach_of(contexts, folder / "groups", context),
    }


def _contexts(coverage: Any, data_files: list[Path], files: dict[str, str]) -> dict[str, dict[int, set[str]]]:
    """For each line that ran, the groups of tests that ran it."""
    contexts: dict[str, dict[int, set[str]]] = {path: {} for path in files.values()}
    for data_file in data_files:
        data = coverage.CoverageData(str(data_file))
        data.read()
        for file in data.measured_files() & files.keys():
            for line, names in data.contexts_by_lineno(file).items():
                contexts[files[file]].setdefault(line, set()).update(names)
    return contexts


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
