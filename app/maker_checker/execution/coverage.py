"""Work out which tests run the changed code, from the markers that they ran."""

from collections import defaultdict
from collections.abc import Mapping

from maker_checker.change import Change, FileChange
from maker_checker.evidence import NoEvidenceError
from maker_checker.execution.context import CheckContext
from maker_checker.execution.head_tests import head_tests, run_with_markers
from maker_checker.languages.python.layout import Layout
from maker_checker.languages.results import Coverage, FileCoverage, FunctionCoverage, MarkedFile, TestRun
from maker_checker.util.text import short_hash

OUTSIDE_TESTS = -1
"""In place of a test's number: it ran while modules were loaded, or for which test is not known."""


class NotMeasuredError(Exception):
    """There is nothing to measure, or no way to. The message says which."""


def coverage_of(context: CheckContext) -> Coverage:
    """Raises `NotMeasuredError` or `NoEvidenceError`."""
    return context.memo.get("coverage", lambda: _coverage(context))


def _coverage(context: CheckContext) -> Coverage:
    marked, paths = _python_run(context) if context.project.language == "python" else _other_run(context)
    ran: dict[str, set[int]] = defaultdict(set, {name: {OUTSIDE_TESTS} for name in marked.seen_outside_tests})
    for number, test in enumerate(marked.results):
        for name in test.seen:
            ran[name].add(number)
    files = {path: _of_file(short_hash(path), marked.marked[path], ran) for path in paths if path in marked.marked}
    if not any(file.imported for file in files.values()) and _may_test_a_build(context):
        raise NotMeasuredError("the tests load none of the changed files, and may run a build of them")
    return Coverage(files=files, reach=FunctionCoverage(groups=tuple({t.id: t.path} for t in marked.results)))


def _python_run(context: CheckContext) -> tuple[TestRun, list[str]]:
    paths = files_to_judge(context.change, context.code.head.layout)
    if not paths or not (marked := run_with_markers(context)):
        raise NotMeasuredError("no module has gained code")
    if not (results := head_tests(context)).has_a_pass:
        raise NotMeasuredError("no test passes")
    if marked.is_lost or marked.timed_out or not marked.finished:
        raise NoEvidenceError("the tests did not finish while they were measured", marked.output)
    if not marked.has_a_pass or 2 * len(marked.passed) < len(results.passed):
        raise NotMeasuredError("most tests fail with markers in the code, as when their script runs a linter")
    return marked, paths


def _other_run(context: CheckContext) -> tuple[TestRun, list[str]]:
    marked = run_with_markers(context)
    if not marked or not any(file.markers for file in marked.marked.values()):
        raise NotMeasuredError("no function has gained code")
    if not (results := head_tests(context)).passed:
        raise NotMeasuredError("no test is known by name to pass")
    if results.is_broken_in(marked):
        raise NotMeasuredError("the tests do not pass with markers in the code, as when their script runs a linter")
    return marked, list(marked.marked)


def files_to_judge(change: Change, layout: Layout) -> list[str]:
    """The modules that gain code."""
    changed = {file.new_path for file in change.files if _gains_code(file)}
    return [path for name, path in layout.modules.items() if path in changed and "migrations" not in name.split(".")]


def _gains_code(file: FileChange) -> bool:
    return any(text.strip() and not text.lstrip().startswith("#") for text in file.added_lines.values())


def _of_file(name: str, file: MarkedFile, ran: Mapping[str, set[int]]) -> FileCoverage:
    groups = {line: frozenset(ran[f"{name}:{line}"]) for line in file.markers if f"{name}:{line}" in ran}
    imported = name in ran or bool(groups)
    missing = file.markers - groups.keys() if imported else frozenset(file.statements)
    return FileCoverage(statements=file.statements, missing=missing, imported=imported, groups=groups)


def _may_test_a_build(context: CheckContext) -> bool:
    if context.project.language == "python":
        return False
    manifests = (context.change.head.read(path) or b"" for path in context.project.dependency_files)
    return any("build" in setup for setup in context.project.setups) or any(b'"prepare"' in text for text in manifests)
