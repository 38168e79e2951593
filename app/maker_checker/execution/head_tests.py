"""Run the head's tests once, with markers in the changed code: that gives their results, and what each one runs.

A marker adds no frame and keeps no object, so only a test that depends on timing could pass because of it. It can make
a test fail, as when a linter reads the code, so a failure counts only if it is also seen without markers.
"""

from collections.abc import Collection, Mapping
from functools import partial
from queue import SimpleQueue

from maker_checker.contract.model import Mode
from maker_checker.execution.context import CheckContext
from maker_checker.execution.slots import before_others
from maker_checker.execution.tests import RunTestsWithMarkers, run_tests, with_test_command
from maker_checker.languages.coverage_floors import has_floor
from maker_checker.languages.instrumentation import changed_lines
from maker_checker.languages.python.layout import Layout
from maker_checker.languages.results import MarkedFile, TestRun
from maker_checker.util.text import short_hash


def head_tests(context: CheckContext) -> TestRun:
    """The results of the head's whole suite."""
    return context.memo.get("head tests", lambda: before_others(lambda: _results(context)))


def run_with_markers(context: CheckContext) -> TestRun | None:
    """None if the change has no code to mark. Its failures may be due to the markers."""
    return context.memo.get("marked tests", lambda: before_others(lambda: _run_marked(context)))


def failing_so_far(context: CheckContext) -> SimpleQueue[str | None]:
    """Gets the ids of the head's tests as they fail, before the run has ended. None of them is confirmed."""
    return context.memo.get("failing so far", SimpleQueue)


def _results(context: CheckContext) -> TestRun:
    # In JavaScript a marker is a statement of its own, and so could lift the project's coverage over its floor.
    may_hide = context.project.language != "python" and has_floor(context.change.head, context.project)
    wanted = context.rules.settings.mode("coverage") is not Mode.OFF and not may_hide
    marked = run_with_markers(context) if wanted else None
    if not marked or marked.command_failure:
        return run_tests(context.head, on_failure=failing_so_far(context).put)
    if not (failures := marked.failures):
        return marked
    plain = run_tests(context.head, only=sorted({failure.function for failure in failures}), rerun=1).by_id
    if not all(failure.id in plain and plain[failure.id].failing for failure in failures):
        return run_tests(context.head)
    return marked.but(results=tuple(plain[test.id] if test.failing else test for test in marked.results))


def _run_marked(context: CheckContext) -> TestRun | None:
    if not (language := context.language.instrumentation) or not context.project.tests:
        return None
    sources = language.marked_sources(context.change, context.project)
    to_mark = _python_sources(context) if context.project.language == "python" else {}
    if not sources and not to_mark:
        return None
    files = {path: source.text.encode() for path, source in sources.items()}
    run_step = partial(context.head.run, files=files, on_notice=failing_so_far(context).put)
    run = with_test_command(context.head, lambda command: run_step(RunTestsWithMarkers(command, to_mark)))
    ours = {
        path: MarkedFile(statements={line: line for line in each.lines}, markers=each.lines, in_functions=each.lines)
        for path, each in sources.items()
    }
    return run.but(marked=ours or {path: file for path, file in run.marked.items() if path in to_mark})


def _python_sources(context: CheckContext) -> dict[str, Mapping[str, object]]:
    assert context.language.instrumentation
    code, files = context.code, context.language.instrumentation.changed_modules(context.change, context.project)
    layout = code.head.layout
    return {
        path: {
            "name": short_hash(path),
            "lines": sorted(changed_lines(files[path])),
            "functions": [each.node.lineno for each in code.functions.values() if layout.modules[each.module] == path],
            "installed": installed,
        }
        for path, installed in files_to_measure(files, layout).items()
    }


def files_to_measure(changed: Collection[str], layout: Layout) -> dict[str, str]:
    """The changed modules, each with its installed path."""
    return {
        path: "/".join(path.split("/")[-(module.count(".") + 1 + path.endswith("/__init__.py")) :])
        for module, path in layout.modules.items()
        if path in changed
    }
