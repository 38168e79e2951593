"""The `doctests` check: examples in docstrings and documents that the change breaks or gets wrong."""

from dataclasses import replace

from maker_checker.checks import CheckSpec
from maker_checker.checks.doctests.judging import Doctests, can_matter, judge, request_for, unless_passed
from maker_checker.execution.context import CheckContext, unless_base_is_broken, with_rerun
from maker_checker.execution.head_tests import head_tests
from maker_checker.verdict.policy import Guidance
from maker_checker.verdict.results import CheckResult


def check_doctests(context: CheckContext) -> CheckResult:
    change, project = context.change, context.project

    def compare(rerun: int) -> CheckResult:
        step, base = request_for(change.head, project), None
        head = context.head.run(step, rerun=rerun) if step.files else Doctests()
        if head.not_run or not all(example.passed for example in head.examples):
            base = context.run_on_base(request_for(change.base, project), rerun=rerun)
        result = judge(head, base or Doctests(), change, project)
        if result.findings and project.tests:
            return replace(result, findings=unless_passed(result, head_tests(context)))
        return result

    return unless_base_is_broken(context, "doctests", lambda: with_rerun(compare))


def _prepare(context: CheckContext) -> None:
    if (step := request_for(context.change.base, context.project)).files:
        context.run_on_base(step)


CHECK = CheckSpec(
    name="doctests",
    score="correctness",
    run={"python": check_doctests},
    skip=lambda context: None if can_matter(context.change) else "neither code nor documents have changed",
    cost=4,
    prepare=_prepare,
    one_defect_per_subject=True,
    guidance=Guidance(
        "Outdated examples",
        "An example in the documentation no longer gives what it shows.",
        "Run the examples of a function whose output you change, and update them in the same commit.",
        "Run the documented examples of each changed function.",
    ),
)
