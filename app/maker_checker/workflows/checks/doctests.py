from dataclasses import replace

from maker_checker.core.checks import doctests
from maker_checker.core.checks.doctests import Doctests
from maker_checker.core.results import CheckResult, skipped
from maker_checker.sandbox.runner import Step
from maker_checker.workflows.checks.broken_base import unless_base_is_broken
from maker_checker.workflows.checks.tests import run_tests
from maker_checker.workflows.trial import Trial, confirming


def check_doctests(trial: Trial) -> CheckResult:
    change, project = trial.change, trial.project
    if not doctests.can_matter(change):
        return skipped("neither code nor documents have changed")

    def look(attempt: int) -> CheckResult:
        step = Step("python.doctests", doctests.request_for(change.head, project))
        head, base = trial.head.observe(step, Doctests, attempt=attempt), None
        if head.not_run or not all(example.passed for example in head.examples):
            step = Step("python.doctests", doctests.request_for(change.base, project))
            base = trial.observe_base(step, Doctests, attempt=attempt)
        result = doctests.judge(head, base or Doctests(), change, project)
        if result.findings and project.tests:
            return replace(result, findings=doctests.unless_passed(result, run_tests(trial.head)))
        return result

    return unless_base_is_broken(trial, "doctests", lambda: confirming(look))
