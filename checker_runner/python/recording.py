"""Record test results in a Python process: turn on the pytest plugin, and patch unittest's runner (Django's too)."""

from __future__ import annotations

import builtins
import inspect
import os
import traceback
import unittest
from collections.abc import Callable
from typing import Any

from ..events import EVENTS_FILE, FAIL_FAST, SELECTION_FILE, SKIP_LIST_FILE, TEST_LISTENERS, EventLog, take_test_list
from .coverage_recorder import MARKERS

PYTEST_PLUGIN = f"{__package__}.pytest_recorder"
_OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "xfailed",
}


def start_recording() -> None:
    """Turn on the recorders for pytest and unittest. `sitecustomize` calls this as each Python process starts."""
    _set_pytest_plugins([*_other_pytest_plugins(), PYTEST_PLUGIN])
    record_unittest()
    TEST_LISTENERS.append(getattr(builtins, MARKERS).start_test)


def take_events_file() -> str | None:
    """Return the events file to the first test runner only, so that nested test runs are not recorded."""
    _set_pytest_plugins(_other_pytest_plugins())
    return os.environ.pop(EVENTS_FILE, None)


def _other_pytest_plugins() -> list[str]:
    return [name for name in os.environ.get("PYTEST_PLUGINS", "").split(",") if name not in ("", PYTEST_PLUGIN)]


def _set_pytest_plugins(names: list[str]) -> None:
    if names:
        os.environ["PYTEST_PLUGINS"] = ",".join(names)
    else:
        os.environ.pop("PYTEST_PLUGINS", None)


def record_unittest() -> None:
    run = unittest.TextTestRunner.run

    def recorded_run(runner: Any, suite: Any) -> Any:
        if (events_file := take_events_file()) is None:
            return run(runner, suite)
        log = EventLog(events_file)
        log.add("start", runner="unittest")
        make_result = runner._makeResult
        fails_fast = bool(os.environ.pop(FAIL_FAST, ""))
        runner._makeResult = lambda: _record_results(make_result(), log, fails_fast=fails_fast)
        runner.failfast = False
        if (selection := take_test_list(SELECTION_FILE)) is not None:
            _filter_suite(suite, selection.__contains__)
        if skip := take_test_list(SKIP_LIST_FILE):
            _filter_suite(suite, lambda name: name not in skip)
        result = run(runner, suite)
        log.add("finish")
        return result

    unittest.TextTestRunner.run = recorded_run  # type: ignore[method-assign,assignment]


def _filter_suite(suite: Any, wanted: Callable[[str], bool]) -> None:
    """Remove the unwanted tests from a suite. The placeholder for a module that cannot be imported always stays."""

    def stays(test: Any) -> bool:
        return not isinstance(test, unittest.TestCase) or type(test).__name__ == "_FailedTest" or wanted(test.id())

    if isinstance(suite, unittest.TestSuite):
        suite._tests[:] = filter(stays, list(suite._tests))
        for test in suite:
            _filter_suite(test, wanted)


def _record_results(result: Any, log: EventLog, *, fails_fast: bool) -> Any:
    def after(method: str, record: Callable[..., object]) -> None:
        original = getattr(result, method)

        def call_and_record(*args: Any) -> None:
            original(*args)
            record(*args)

        setattr(result, method, call_and_record)

    def outcome_recorder(outcome: str) -> Callable[..., None]:
        return lambda test, *rest: _add_result(log, test, outcome, rest[0] if rest and outcome == "failed" else None)

    for method, outcome in _OUTCOMES.items():
        after(method, outcome_recorder(outcome))
    after("addSubTest", lambda test, _subtest, error: _add_result(log, test, "failed", error) if error else None)
    after("startTest", lambda test: log.add_running(_identify(test)))
    for method in ("addFailure", "addError") if fails_fast else ():
        after(method, lambda test, _error: type(test).__name__ == "_FailedTest" or result.stop())
    return result


def _add_result(log: EventLog, test: Any, outcome: str, error: Any) -> None:
    failure = {}
    if error:
        message = str(error[1]).strip()
        if type(test).__name__ in ("_FailedTest", "_ErrorHolder"):  # its module or class could not be set up
            outcome, message = "error", message.rpartition("\n")[2]
        failure = {
            "exception": error[0].__name__,
            "message": f"{error[0].__name__}: {message}".partition("\n")[0][:500],
            "detail": "".join(traceback.format_exception(*error))[-3000:],
        }
    log.add("result", outcome=outcome, **_identify(test), **failure)


def _identify(test: Any) -> dict[str, Any]:
    test = getattr(test, "test_case", test)  # a subtest counts as its test
    method = getattr(type(test), getattr(test, "_testMethodName", ""), None)
    code = getattr(inspect.unwrap(method), "__code__", None) if method else None
    name = test.id().replace("unittest.loader._FailedTest.", "")
    return {"id": name, "file": code and code.co_filename, "line": code and code.co_firstlineno}
