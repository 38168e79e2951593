"""A pytest plugin that writes each test's result as an event. It keeps to hooks that pytest 4 already had."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from ..events import FAIL_FAST, SELECTION_FILE, SKIP_LIST_FILE, EventLog, take_test_list
from .recording import take_events_file

_EXCEPTION = re.compile(r"^(?:E\s+)?([\w.]*(?:Error|Exception|Exit|Warning|Failed|Interrupt))\b:? ?(.*)$", re.MULTILINE)


class Recorder:
    def __init__(self, log: EventLog) -> None:
        self._log = log
        self._selection = take_test_list(SELECTION_FILE)
        self._chosen_files = {test.partition("::")[0] for test in self._selection or ()}
        self._skip = take_test_list(SKIP_LIST_FILE)
        self._fails_fast = bool(os.environ.pop(FAIL_FAST, ""))
        self._start_folder = self._root = str(Path.cwd())
        log.add("start", runner="pytest")

    @property
    def leaves_out_tests(self) -> bool:
        return self._selection is not None or bool(self._skip)

    def configure(self, config: Any) -> None:
        self._root = str(getattr(config, "rootpath", None) or config.rootdir)
        # One old failure must not hide the tests that come after it.
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True

    def pytest_collectstart(self, collector: Any) -> None:
        """Importing the files that hold no chosen test often takes longer than the chosen tests."""
        is_file = isinstance(collector, pytest.Module) and not isinstance(collector, pytest.Package)
        if is_file and self._selection is not None and self._id(collector.nodeid) not in self._chosen_files:
            collector.collect = list

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self._selection is not None:
            items[:] = [item for item in items if self._id(item.nodeid).partition("[")[0] in self._selection]
        if self._skip:
            items[:] = [item for item in items if self._id(item.nodeid) not in self._skip]

    def pytest_collection_finish(self, session: Any) -> None:
        if self._fails_fast:  # counted from here, since an old error in collecting must not end the run
            session.config.option.maxfail = session.testsfailed + 1
        self._log.add("collected", ids=[self._id(item.nodeid) for item in session.items])

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._result(report, "error" if report.failed else "skipped")

    def pytest_runtest_logstart(self, nodeid: str, location: Any) -> None:
        self._log.add_running(self._identify(nodeid, location))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self._result(report, "error" if report.when == "setup" else "failed")
        elif report.skipped and not hasattr(report, "context"):  # only a subtest has a context
            self._result(report, "xfailed" if hasattr(report, "wasxfail") else "skipped")
        elif report.passed and report.when == "call":
            self._result(report, "passed")

    def pytest_unconfigure(self) -> None:
        self._log.add("finish")

    def _result(self, report: Any, outcome: str) -> None:
        failure = _describe(report) if report.failed else {}
        self._log.add("result", outcome=outcome, **self._identify(report.nodeid, report.location), **failure)

    def _identify(self, nodeid: str, location: Any) -> dict[str, Any]:
        file, line = location[:2] if location else (nodeid.partition("::")[0], None)
        return {"id": self._id(nodeid), "file": f"{self._root}/{file}", "line": None if line is None else line + 1}

    def _id(self, nodeid: str) -> str:
        """Return a test's id, relative to the folder in which the command started."""
        file, separator, rest = nodeid.partition("::")
        if self._root != self._start_folder:
            file = os.path.relpath(f"{self._root}/{file}", self._start_folder)
        return file + separator + rest


def _describe(report: Any) -> dict[str, str]:
    detail = str(report.longrepr)
    crash = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
    named = _EXCEPTION.findall(crash)[:1] or _EXCEPTION.findall(detail)[-1:]
    message = crash or (": ".join(named[0]) if named else detail.strip().rpartition("\n")[2])
    exception = "AssertionError" if crash.startswith("assert ") else named[0][0] if named else crash.partition(":")[0]
    return {"exception": exception[:100], "message": message.partition("\n")[0][:500], "detail": detail[-3000:]}


# Made at import, which is before any conftest.py: one that ends the process still leaves the start on record.
_events_file = take_events_file()
_unregistered = [Recorder(EventLog(_events_file))] if _events_file else []


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> None:
    """The project's coverage of some tests is slow to measure, and falls below its floor."""
    if _unregistered and _unregistered[0].leaves_out_tests:
        early_config.known_args_namespace.cov_source = []  # with `--no-cov`, a test marked `no_cover` can crash


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: Any) -> Iterator[None]:
    """The workers of pytest-xdist would each collect and run every test."""
    if _unregistered and _unregistered[0].leaves_out_tests and getattr(config.option, "numprocesses", None):
        config.option.numprocesses, config.option.dist = 0, "no"
    yield


@pytest.hookimpl(trylast=True)
def pytest_configure(config: Any) -> None:
    if _unregistered:
        recorder = _unregistered.pop()
        recorder.configure(config)
        config.pluginmanager.register(recorder)
