from collections.abc import Sequence

from maker_checker.core.checks import coverage
from maker_checker.core.checks.coverage import Coverage
from maker_checker.core.evidence import NoEvidenceError
from maker_checker.core.languages.python.layout import layout_of
from maker_checker.core.results import CheckResult, skipped
from maker_checker.sandbox.runner import Step
from maker_checker.workflows.checks.sparing import remember_reach, with_fewer_tests
from maker_checker.workflows.checks.tests import run_tests
from maker_checker.workflows.trial import Trial


def check_coverage(trial: Trial) -> CheckResult:
    change, project = trial.change, trial.project
    if not project.tests:
        return skipped("no tests were found")
    layout = layout_of(change.head, project)
    if not (paths := coverage.files_to_judge(change, layout)):
        return skipped("no module has gained code")
    request = {"command": project.tests, "paths": paths, "modules": coverage.files_to_measure(paths, layout)}

    def measure(spared: Sequence[str]) -> Coverage:
        return trial.head.observe(Step("python.coverage", {**request, "spared": spared}), Coverage)

    some = with_fewer_tests(trial, measure)
    measured, unmeasured = some or measure(()), run_tests(trial.head)
    if not unmeasured.has_a_pass:
        return skipped("no test passes")
    if not some:
        if 2 * measured.passed < sum(test.outcome == "passed" for test in unmeasured.results):
            raise NoEvidenceError("most tests fail while they are measured")
        remember_reach(trial, measured.reach)
    return coverage.judge(measured, change, layout, project)
