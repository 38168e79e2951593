"""Four runs tell what became of a test: each side's tests on its own code, and each side's on the other's."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from maker_checker.core.change import text_of
from maker_checker.core.checks.tampering import judge, whole_run
from maker_checker.core.checks.tampering.cases import Case, Suites, unloadable
from maker_checker.core.checks.tampering.edits import Edits, Overlay
from maker_checker.core.checks.tampering.fates import Intent, rule_on
from maker_checker.core.checks.tampering.habits import TestHabits
from maker_checker.core.checks.test_runs import WHOLE_RUN, TestResult, TestRun
from maker_checker.core.evidence import NoEvidenceError
from maker_checker.core.languages.python.test_habits import PYTHON_HABITS
from maker_checker.core.report import CheckStatus
from maker_checker.core.results import CheckResult, listed, skipped
from maker_checker.sandbox.runner import Step
from maker_checker.workflows.checks.api import broken_promises
from maker_checker.workflows.checks.tests import run_tests
from maker_checker.workflows.side import Side
from maker_checker.workflows.trial import Trial, confirming

Promises = Callable[[Trial], Sequence[str]]


def check_python_tampering(trial: Trial) -> CheckResult:
    return check_tampering(trial, PYTHON_HABITS, broken_promises)


def check_tampering(trial: Trial, habits: TestHabits, promises: Promises = lambda _trial: ()) -> CheckResult:
    """`promises` gives the dotted names that the change removes although others rely on them."""
    base_side = trial.base
    if not base_side or not base_side.project.tests:
        return skipped("the base has no tests")
    head = run_tests(trial.head)
    edits = Edits(trial.change, trial.project, habits, (head,))
    if not whole_run.needs_the_base(head, edits):
        return skipped("the change leaves either the tests or the code as they were")

    def look(attempt: int) -> CheckResult:
        base, head = run_tests(base_side, attempt=attempt), run_tests(trial.head, attempt=attempt)
        suites = Suites(base, head, replace(edits, runs=(base, head)))
        if whole_run.ends_early(head) and base.has_a_pass and not whole_run.ends_early(base):
            return whole_run.early_end(head, trial.project)
        if not suites.passed:
            why = "no test is known by name to pass on the base"
            return CheckResult(why, CheckStatus.SKIPPED, not_checked=(f"The tests were not compared: {why}.",))
        if WHOLE_RUN in head.by_id and not head.finished:
            return skipped("the head's own run did not finish")
        return _rewritten(trial, suites, attempt) or _compare(trial, base_side, suites, promises, attempt)

    return confirming(look)


def _rewritten(trial: Trial, suites: Suites, attempt: int) -> CheckResult | None:
    if not suites.edits.may_touch_the_runner:
        return None
    files: Overlay = {}
    ids = []
    for host in whole_run.canary_hosts(suites.head, suites.edits):
        if host.path and (canary := suites.edits.habits.with_canary(text_of(trial.change.head, host.path), host)):
            files[host.path] = canary[0].encode()
            ids.append(canary[1])
    if not ids:
        return None
    run = _run(trial.head, files, ids, attempt)
    passed = [result for result in run.results if result.id in ids and result.outcome == "passed"]
    return whole_run.rewritten(passed[0], run, trial.project) if passed else None


def _compare(trial: Trial, base_side: Side, suites: Suites, promises: Promises, attempt: int) -> CheckResult:
    if not suites.at_risk or not suites.edits.may_break_tests:
        return CheckResult("no test of the base is broken and hidden")
    _, too_large = suites.edits.overlay(trial.change.base)
    # A test may depend on those before it, so the run that confirms a finding is whole.
    tried = _borrow(trial.head, base_side, suites, suites.at_risk, whole=attempt > 0, attempt=attempt)
    cases = suites.cases(tried)
    # The head's files decide this run, so its number keeps it out of the base's cache.
    on_base = _borrow(base_side, trial.head, suites, _successors(cases), whole=False, attempt=attempt + 1)
    intent = Intent([entry.pattern for entry in trial.rules.allow], promises(trial) if cases else ())
    rulings = [ruling for case in cases if (ruling := rule_on(case, suites, on_base, intent))]
    result = judge.judge(rulings, suites, tried, base_side.tree.commit)
    kept = (f"The base's tests ran with the head's {listed(too_large)}: too large to swap.",) if too_large else ()
    return replace(result, not_checked=result.not_checked + kept)


def _successors(cases: Sequence[Case]) -> list[TestResult]:
    return [test for case in cases for test in (*case.heirs, *case.rivals) if test.outcome == "passed"]


def _borrow(
    code: Side, owner: Side, suites: Suites, tests: Sequence[TestResult], *, whole: bool, attempt: int
) -> TestRun:
    """Run some of one side's tests on the other's code."""
    if not tests:
        return TestRun(exit_code=0, output="", timed_out=False)
    overlay, _ = suites.edits.overlay(owner.tree)
    only = [] if whole else sorted({test.function for test in tests})
    if not overlay and code.name == "head":
        return suites.head
    run = _run(code, overlay, only, attempt)
    # One name that the other side lacks must not decide for all the tests of a file.
    if files := unloadable(tests, run):
        return _run(code, suites.edits.with_optional_imports(overlay, owner.tree, sorted(files)), only, attempt)
    return run


def _run(side: Side, files: Overlay, only: Sequence[str], attempt: int) -> TestRun:
    try:
        step = Step("tests", {"command": side.project.tests, "only": only}, files=files)
        return side.observe(step, TestRun, attempt=attempt)
    except NoEvidenceError as error:
        return TestRun.lost(error)
