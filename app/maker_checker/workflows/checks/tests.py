from collections.abc import Sequence

from maker_checker.core.checks import tests
from maker_checker.core.checks.test_runs import TestResult, TestRun
from maker_checker.core.checks.untested import without_command
from maker_checker.core.evidence import NoEvidenceError
from maker_checker.core.results import CheckResult
from maker_checker.sandbox.runner import Step
from maker_checker.workflows.side import Side
from maker_checker.workflows.trial import Trial


def check_tests(trial: Trial) -> CheckResult:
    if not trial.project.tests:
        return without_command(trial.project, trial.change.head)
    head = run_tests(trial.head)
    base_side = trial.base if trial.base and trial.base.project.tests and head.failures else None
    base = run_tests(base_side) if base_side else None
    if base and not base.runner and not base.succeeded and not trial.base_installs():
        return tests.judge_without_base(head, "the base does not install", trial.project)
    suspects = tests.new_failures(head, base)
    for attempt in range(1, tests.RERUNS + 1):
        suspects = _failing_again(trial.head, suspects, attempt)
        if base_side and base:
            on_base = [suspect for suspect in suspects if tests.could_fail_on(base, suspect)]
            failing = _failing_again(base_side, on_base, attempt, expected=False)
            suspects = [suspect for suspect in suspects if suspect not in failing]
    return tests.allowing_for_lfs(tests.judge(head, base, suspects, trial.project), base, trial.change)


def run_tests(side: Side, *, only: Sequence[str] = (), attempt: int = 0) -> TestRun:
    """A run that gives no evidence counts as one that failed."""
    try:
        return side.observe(Step("tests", {"command": side.project.tests, "only": only}), TestRun, attempt=attempt)
    except NoEvidenceError as error:
        return TestRun.lost(error)


def _failing_again(side: Side, suspects: list[TestResult], attempt: int, *, expected: bool = True) -> list[TestResult]:
    """Rerun them alone. If that surprises, they may depend on the tests before them, so the whole suite decides."""
    if not suspects:
        return []
    if only := tests.selection(suspects):
        alone = tests.still_failing(suspects, run_tests(side, only=only, attempt=attempt), in_doubt=not expected)
        if len(alone) == (len(suspects) if expected else 0):
            return alone
    return tests.still_failing(suspects, run_tests(side, attempt=attempt), in_doubt=expected)
