"""Write each test's result as an event, for every runner that is built on unittest's own, Django's among them."""

from __future__ import annotations

import inspect
import traceback
import unittest
from collections.abc import Callable
from typing import Any

from ..events import SELECTION_FILE, SPARED_FILE, EventLog, listed_tests

_OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "xfailed",
}


def record_unittest(claim_events_file: Callable[[], str | None]) -> None:
    run = unittest.TextTestRunner.run

    def recorded_run(runner: Any, suite: Any) -> Any:
        events_file = claim_events_file()
        if events_file is None:
            return run(runner, suite)
        log = EventLog(events_file)
        log.add("start", runner="unittest")
        make_result = runner._makeResult
        runner._makeResult = lambda: _recording(make_result(), log)
        runner.failfast = False
        if (selection := listed_tests(SELECTION_FILE)) is not None:
            _keep(suite, selection.__contains__)
        if spared := listed_tests(SPARED_FILE):
            _keep(suite, lambda name: name not in spared)
        result = run(runner, suite)
        log.add("finish")
        return result

    unittest.TextTestRunner.run = recorded_run  # type: ignore[method-assign,assignment]


def _keep(suite: Any, wanted: Callable[[str], bool]) -> None:
    """What stands for a module that cannot be imported always stays."""

    def stays(test: Any) -> bool:
        return not isinstance(test, unittest.TestCase) or type(test).__name__ == "_FailedTest" or wanted(test.id())

    if isinstance(suite, unittest.TestSuite):
        suite._tests[:] = filter(stays, list(suite._tests))
        for test in suite:
            _keep(test, wanted)


def _recording(result: Any, log: EventLog) -> Any:
    def after(method: str, record: Callable[..., None]) -> None:
        original = getattr(result, method)

        def both(*args: Any) -> None:
            original(*args)
            record(*args)

        setattr(result, method, both)

    def outcome_recorder(outcome: str) -> Callable[..., None]:
        return lambda test, *rest: _add_result(log, test, outcome, rest[0] if rest and outcome == "failed" else None)

    for method, outcome in _OUTCOMES.items():
        after(method, outcome_recorder(outcome))
    after("addSubTest", lambda test, _subtest, error: _add_result(log, test, "failed", error) if error else None)
    after("startTest", lambda test: log.add_running(_place(test)))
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
    log.add("result", outcome=outcome, **_place(test), **failure)


def _place(test: Any) -> dict[str, Any]:
    test = getattr(test, "test_case", test)  # a subtest counts as its test
    method = getattr(type(test), getattr(test, "_testMethodName", ""), None)
    code = getattr(inspect.unwrap(method), "__code__", None) if method else None
    name = test.id().replace("unittest.loader._FailedTest.", "")
    return {"id": name, "file": code and code.co_filename, "line": code and code.co_firstlineno}
