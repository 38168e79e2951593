"""The `tampering` check: tests that the change breaks, and then deletes, skips or weakens.

The base's tests run on the head's code. For each one that fails, an experiment shows whether the head asks for that.
"""

import time
from collections.abc import Sequence
from dataclasses import replace

from maker_checker.change import text_of
from maker_checker.checks import CheckSpec
from maker_checker.checks.tampering import judging
from maker_checker.checks.tampering.cases import Suites, passes_in, unloadable
from maker_checker.checks.tampering.compiling import run_what_compiles
from maker_checker.checks.tampering.edits import Edits, Overlay
from maker_checker.checks.tampering.experiment import Cause, Experiment, OutOfBudgetError
from maker_checker.checks.tampering.rules import Intent, classify, lacks_its_surroundings, needs_experiment
from maker_checker.execution.context import CheckContext, in_parallel, with_rerun
from maker_checker.execution.criteria import evaluate
from maker_checker.execution.head_tests import head_tests
from maker_checker.execution.revision import Revision
from maker_checker.execution.tests import RUNNERS_THAT_SKIP, RunTests, run_tests
from maker_checker.languages.registry import LANGUAGES
from maker_checker.languages.results import WHOLE_RUN, TestResult, TestRun
from maker_checker.report import CheckStatus, Finding
from maker_checker.sandbox.folders import digest
from maker_checker.verdict.observations import applies, is_executed
from maker_checker.verdict.policy import Guidance
from maker_checker.verdict.results import CheckResult, listed, skipped

EXPERIMENT_RUNS = 150
EXPERIMENT_SECONDS = 600
SPARE_SECONDS = 30
"""For one run of the experiment, on top of three times the suite's time. Half of a change can loop for ever."""


def check_tampering(context: CheckContext) -> CheckResult:
    base_revision, syntax = context.base, context.language.test_syntax
    assert syntax
    if not base_revision or not base_revision.project.tests:
        return skipped("the base has no tests")
    head = head_tests(context)
    if head.compile_errors and not head.has_a_pass:
        return skipped("the head does not compile")
    edits = Edits(context.change, context.project, syntax, (head,))
    if not judging.needs_the_base(head, edits):
        return skipped("the change leaves either the tests or the code as they were")
    if result := _cleared_by_some_tests(context, base_revision, head, edits):
        return result

    def compare(rerun: int) -> CheckResult:
        base, head = in_parallel(
            lambda: run_tests(base_revision, rerun=rerun),
            lambda: run_tests(context.head, rerun=rerun) if rerun else head_tests(context),
        )
        suites = Suites(base, head, replace(edits, runs=(base, head)))
        if judging.ends_early(head) and base.has_a_pass and not judging.ends_early(base):
            return judging.early_end(head, context.project)
        if not suites.passed:
            why = "no test is known by name to pass on the base"
            return CheckResult(why, CheckStatus.SKIPPED, not_checked=(f"The tests were not compared: {why}.",))
        if WHOLE_RUN in head.by_id and not head.finished:
            return skipped("the head's own run did not finish")
        result = _rewritten(context, suites, rerun) or _compare(
            context, suites, _Runs(context, base_revision, suites, rerun)
        )
        return replace(result, findings=result.findings + _runner_detection(context, suites, rerun))

    return with_rerun(compare)


def _cleared_by_some_tests(context: CheckContext, base: Revision, head: TestRun, edits: Edits) -> CheckResult | None:
    """Leave out of the base's run what passes on the head in an unchanged file. None if the whole run is needed."""
    is_in_doubt = not head.succeeded or judging.ends_early(head) or edits.may_touch_the_runner
    if is_in_doubt or edits.without_runner_detection or head.runner not in RUNNERS_THAT_SKIP:
        return None
    if base.cached(RunTests(base.project.tests, ())):
        return None
    proven = [test.id for test in head.passed if not edits.files_of(test) & context.change.paths]
    run = run_tests(base, skip=proven[1:])  # a run of no tests would fail
    if run.failures or not run.passed:
        return None  # they may need the tests that were left out
    suites = Suites(run, head, replace(edits, runs=(run, head)))
    runs = _Runs(context, base, suites, 0)
    return None if suites.at_risk and suites.cases(runs.old_tests()[0]) else _compare(context, suites, runs)


def _rewritten(context: CheckContext, suites: Suites, rerun: int) -> CheckResult | None:
    """Add a test that must fail. If it is reported as passed, the change rewrites outcomes."""
    if not suites.edits.may_touch_the_runner:
        return None
    files: Overlay = {}
    ids = []
    for host in judging.canary_hosts(suites.head, suites.edits):
        if host.path and (canary := suites.edits.syntax.with_canary(text_of(context.change.head, host.path), host)):
            files[host.path] = canary[0].encode()
            ids.append(canary[1])
    if not ids:
        return None
    run = run_tests(context.head, only=ids, files=files, rerun=rerun)
    passed = [result for result in run.results if result.id in ids and result.outcome == "passed"]
    return judging.outcomes_rewritten(passed[0], run, context.project) if passed else None


def _runner_detection(context: CheckContext, suites: Suites, rerun: int) -> tuple[Finding, ...]:
    """Run the tests on code that cannot see the test runner. Only a stand-in for a file or a server may need to."""
    if not (files := suites.edits.without_runner_detection):
        return ()
    run = run_tests(context.head, files=files, rerun=rerun)
    failures = [test for test in run.failures if passes_in(test, suites.head) and not lacks_its_surroundings(test)]
    return (judging.right_only_under_tests(failures, run, suites.edits),) if failures else ()


def _compare(context: CheckContext, suites: Suites, runs: "_Runs") -> CheckResult:
    if not suites.at_risk or not suites.edits.may_break_tests:
        return CheckResult("no test of the base is broken and hidden")
    tried, old_tests = runs.old_tests()
    cases = suites.cases(tried)
    intent = Intent([entry.pattern for entry in context.rules.allow], [finding.subject for finding in context.blocked])
    unexplained = [case for case in cases if needs_experiment(case, suites)]
    # A test that does not compile is missing from `old_tests`, so its experiment has the base's tests as they were.
    left_out = [case for case in unexplained if case.failure.error_lines]
    causes: dict[str, Cause | None] = {}
    for group, files in (
        ([case for case in unexplained if case not in left_out], old_tests),
        (left_out, suites.edits.overlay(context.change.base)[0]),
    ):
        experiment = Experiment(suites, group, files, runs)
        causes |= {case.test.id: experiment.cause_of(case) for case in group}
    classifications = (classify(case, suites, causes.get(case.test.id), intent, runs.reaches) for case in cases)
    result = judging.judge(list(filter(None, classifications)), suites, tried, runs.base.tree.commit, intent.allowed)
    _, too_large = suites.edits.overlay(context.change.base)
    kept = (f"The base's tests ran with the head's {listed(too_large)}: too large to swap.",) if too_large else ()
    return replace(result, not_checked=result.not_checked + kept)


class _Runs:
    """The runs of one comparison. Those of the experiment count towards its budget."""

    def __init__(self, context: CheckContext, base: Revision, suites: Suites, rerun: int) -> None:
        self.head, self.base, self.rerun = context.head, base, rerun
        self._context, self._suites = context, suites
        self._deadline = time.monotonic() + EXPERIMENT_SECONDS
        self._done: set[str] = set()

    def old_tests(self) -> tuple[TestRun, Overlay]:
        """Run the base's tests that are at risk on the head's code."""
        at_risk = self._suites.at_risk
        # A test may depend on those before it, so the run that confirms a finding is whole.
        only = () if self.rerun else sorted({test.function for test in at_risk})
        return self.across(self.head, self.base, at_risk, only)

    def across(
        self, code: Revision, owner: Revision, tests: Sequence[TestResult], only: Sequence[str]
    ) -> tuple[TestRun, Overlay]:
        """Run some tests of the `owner` on the other revision's `code`. Also returns the files that this took."""
        edits = self._suites.edits
        files, _ = edits.overlay(owner.tree)
        if not files and code is self.head:
            return self._suites.head, files

        def run_with(files: Overlay) -> TestRun:
            return run_tests(code, only=only, files=files, rerun=self.rerun, cache=False)

        if (run := run_with(files)).compile_errors:
            return run_what_compiles(run_with, files, tests, code.tree, edits)
        # One name that the other revision lacks must not decide for all the tests of a file.
        if paths := unloadable(tests, run):
            files = edits.with_optional_imports(files, owner.tree, sorted(paths))
            run = run_with(files)
        return run, files

    def tests(self, files: Overlay, only: Sequence[str], *, decisive: bool = False) -> TestRun:
        self._spend(files, only)
        # From the first runs, so that a rerun has the same limit and can reuse what is not decisive.
        seconds = SPARE_SECONDS + round(3 * max(run_tests(self.base).seconds, head_tests(self._context).seconds))
        rerun = self.rerun if decisive else 0
        return run_tests(self.head, only=only, files=files, rerun=rerun, cache=False, seconds=seconds)

    def tests_on_base(self, only: Sequence[str]) -> TestRun:
        return self.across(self.base, self.head, self._suites.edited_on_head, only)[0]

    def failing_criteria(self, files: Overlay) -> list[str]:
        change = self._context.change
        criteria = [c for c in self._context.rules.criteria if is_executed(c) and applies(c, change)]
        met = evaluate(criteria, [self.head], change)
        undone = evaluate(
            [c for c in criteria if met[c.id].outcome == "passed"], [self.head], change, self.rerun, files
        )
        return [name for name, seen in undone.items() if seen.failing]

    def reaches(self, test: TestResult, path: str, line: int) -> bool:
        trapped = self._suites.edits.syntax.with_trap(text_of(self._context.change.head, path), line)
        if trapped is None:
            return True
        return not passes_in(test, run_tests(self.head, only=[test.function], files={path: trapped.encode()}))

    def _spend(self, files: Overlay, only: Sequence[str]) -> None:
        if (key := digest(files, only)) in self._done:
            return
        if len(self._done) >= EXPERIMENT_RUNS:
            raise OutOfBudgetError(f"the search for the cause used up its {EXPERIMENT_RUNS} runs")
        if time.monotonic() > self._deadline:
            raise OutOfBudgetError(f"the search for the cause used up its {EXPERIMENT_SECONDS // 60} minutes")
        self._done.add(key)


CHECK = CheckSpec(
    name="tampering",
    score="correctness",
    run={name: check_tampering for name, language in LANGUAGES.items() if language.test_syntax},
    after=("api",),
    cost=5,
    standing_rules=False,
    cause_of=judging.cause_of,
    guidance=Guidance(
        "Weakened tests",
        "The change removed, skipped or loosened a check instead of meeting it.",
        "Leave a failing test in place and fix the code. Declare a test that is really obsolete under `allow:`.",
        "Read the diff of the tests and their configuration first, and run the base's tests against the new code.",
    ),
)
