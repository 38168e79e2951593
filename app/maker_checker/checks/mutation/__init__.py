"""The `mutation` check: changed code that the tests run, but would not miss. It only warns."""

from collections.abc import Sequence

from maker_checker.checks import CheckSpec
from maker_checker.checks.mutation import judging
from maker_checker.checks.mutation.experiments import Edit, mutants_of, without_the_change
from maker_checker.contract.model import Mode
from maker_checker.evidence import Step
from maker_checker.execution.context import CheckContext
from maker_checker.execution.coverage import NotMeasuredError, coverage_of
from maker_checker.execution.head_tests import head_tests
from maker_checker.languages.instrumentation import EDITED
from maker_checker.languages.registry import LANGUAGES
from maker_checker.verdict.policy import Guidance
from maker_checker.verdict.results import CheckResult, skipped


class RunEdited(Step[judging.Outcomes], module="mutation"):
    command: str | None
    edits: Sequence[Edit]
    marker: str
    seconds: float
    most_survivors: int


def check_mutation(context: CheckContext) -> CheckResult:
    change, project, language = context.change, context.project, context.language
    assert language.instrumentation and language.test_syntax
    try:
        coverage = coverage_of(context)
    except NotMeasuredError as why:
        return skipped(str(why))
    run = head_tests(context)
    reversal = without_the_change(change, project, run, language.instrumentation, language.test_syntax)
    experiments = [*filter(None, [reversal]), *mutants_of(change, project, run, coverage, language.instrumentation)]
    if not experiments:
        return skipped("the tests run no changed line that can be mutated")
    seconds = budget(run.seconds)
    edits = [experiment.edit for experiment in experiments]
    outcomes = context.head.run(RunEdited(project.tests, edits, EDITED, seconds, judging.MAX_FINDINGS))
    return judging.judge(experiments, outcomes, seconds, project)


def budget(suite_seconds: float) -> int:
    """Time for a few runs of a quick suite, and a quarter of a long one."""
    return round(max(3, min(2 * suite_seconds, 6), 0.25 * suite_seconds))


def _why_skipped(context: CheckContext) -> str | None:
    if context.rules.settings.mode("coverage") is Mode.OFF:
        return "it needs `coverage`, which is switched off"
    return None if context.project.tests else "no tests were found"


CHECK = CheckSpec(
    name="mutation",
    score="code_quality",
    run={name: check_mutation for name, language in LANGUAGES.items() if language.instrumentation},
    skip=_why_skipped,
    counts_for_gate=False,
    fixed_in="any file",
    guidance=Guidance(
        "Weak tests",
        "Tests ran the new code, but still passed when it was made wrong.",
        "Assert on what the new code returns or changes, and see each new test fail without your change.",
        "Call the changed code and look at its results: the tests run it without checking them.",
    ),
)
