"""The `tests` check: tests that fail on the head and did not on the base."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from maker_checker.checks import ANY_LANGUAGE, CheckSpec
from maker_checker.checks.tests import floors, inherited, judging, preview, unreached
from maker_checker.execution.context import CheckContext, in_parallel
from maker_checker.execution.head_tests import failing_so_far, head_tests, run_with_markers
from maker_checker.execution.revision import Revision
from maker_checker.execution.selection import earlier_push, save_coverage
from maker_checker.execution.slots import before_others
from maker_checker.execution.tests import RunTests, run_tests
from maker_checker.languages.results import TestResult, TestRun
from maker_checker.languages.suggestions import for_failures
from maker_checker.report import Finding
from maker_checker.verdict.policy import Guidance
from maker_checker.verdict.results import CheckResult, listed


def check_tests(context: CheckContext) -> CheckResult:
    if not context.project.tests:
        return judging.without_command(context.project, context.change.head)
    head = head_tests(context)
    save_coverage(context, head)
    base_revision = context.base if context.base and context.base.project.tests and head.failures else None
    base = run_tests(base_revision) if base_revision else None
    if base and not base.runner and not base.succeeded and not context.base_installs():
        return judging.judge_without_base(head, "the base does not install", context.project)
    alike = inherited.Lookalikes()
    if base_revision and base:
        base = _with_confirmed_failures(base_revision, base)
        alike = _try_lookalikes(context, base_revision, head, base)
    not_new = [*alike.inherited, *alike.unclear]
    new = suspects = [failure for failure in judging.new_failures(head, base) if failure not in not_new]
    for rerun in range(1, judging.RERUNS + 1):
        suspects = _failing_again(context.head, suspects, rerun)
        if base_revision and base:
            on_base = [suspect for suspect in suspects if judging.could_fail_on(base, suspect)]
            failing = _failing_again(base_revision, on_base, rerun, expected=False)
            suspects = [suspect for suspect in suspects if suspect not in failing]
    result = judging.judge(head, base, suspects, context.project, not_new)
    if alike.unclear:
        names = listed([failure.id for failure in alike.unclear])
        doubt = f"New tests fail with the same error as an old one, and the change may be the cause: {names}."
        result = replace(result, undecided=(*result.undecided, doubt))
    if old := [failure for failure in head.failures if failure not in new]:
        result = _with_what_is_unchecked(result, context, head, old)
    if head.succeeded and (finding := _below_old_floor(context)):
        result = replace(result, findings=(*result.findings, finding))
    return judging.allowing_for_lfs(result, base, context.change)


def preview_tests(context: CheckContext, show: Callable[[CheckResult], None]) -> None:
    """Confirm and show the first failure while the suite still runs. A long one's likeliest tests also run alone."""
    base = context.base
    if not (base and base.project.tests and context.project.tests):
        return
    failing, known = failing_so_far(context), base.cached(RunTests(base.project.tests, ()))

    def run_head() -> None:
        try:
            only = _likeliest(context, known)
            in_parallel(
                lambda: only and run_tests(context.head, only=only, on_failure=failing.put), lambda: head_tests(context)
            )
        finally:
            failing.put(None)

    def confirm_first() -> None:
        passed = {test.id for test in known.passed} if known else None
        if name := next((name for name in iter(failing.get, None) if passed is None or name in passed), None):
            _confirm_alone(TestResult(id=name, outcome="failed"), context.head, base, show)

    in_parallel(run_head, confirm_first)


def _confirm_alone(suspect: TestResult, head: Revision, base: Revision, show: Callable[[CheckResult], None]) -> None:
    run = partial(run_tests, only=[suspect.function], rerun=1)
    before, after = in_parallel(lambda: run(base), lambda: run(head))
    again, passed = [test for test in after.failures if test.id == suspect.id], {test.id for test in before.passed}
    if again and suspect.id in passed:
        show(judging.judge(after, before, again, head.project))
    # The verdict will need this run, which can start before the one with markers has ended.
    before_others(lambda: run_tests(base if again else head))


def _likeliest(context: CheckContext, base: TestRun | None) -> list[str]:
    """Nothing unless the suite is known to be long."""
    if (earlier := earlier_push(context)) and earlier.seconds < preview.LONG_SUITE_SECONDS:
        return []
    tests, total = list(earlier.tests) if earlier else [], earlier.total if earlier else 0
    if base and (syntax := context.language.test_syntax) and base.seconds >= preview.LONG_SUITE_SECONDS:
        tests += preview.likely_tests(base, context.change, syntax)
        total = len({test.function for test in base.results})
    return list(dict.fromkeys(tests))[: int(total * preview.SHARE_OF_SUITE)]


def _with_confirmed_failures(revision: Revision, base: TestRun) -> TestRun:
    """The base's run if its failures repeat, or else a new run. A failure by chance may have been cached."""
    if not base.failures or base.timed_out:
        return base
    rerun = judging.RERUNS + 1
    if len(_failing_again(revision, base.failures, rerun)) == len(base.failures):
        return base
    return run_tests(revision, rerun=rerun)


def _try_lookalikes(context: CheckContext, revision: Revision, head: TestRun, base: TestRun) -> inherited.Lookalikes:
    """Run the head's failing tests that resemble old failures on the base's code."""
    change, syntax = context.change, context.language.test_syntax
    if not (failures := inherited.lookalikes(judging.new_failures(head, base), head, base)):
        return inherited.Lookalikes()
    paths = unreached.changed_test_files(change, context.project, syntax, (head, base)) if syntax else []
    files = {path: change.head.read(path) for path in sorted(paths, key=lambda path: path in change.head.paths)}
    on_base = run_tests(revision, only=judging.selection(failures), files=files, cache=False)
    return inherited.classify(failures, head, base, on_base, change, context.project)


def _with_what_is_unchecked(
    result: CheckResult, context: CheckContext, head: TestRun, old: list[TestResult]
) -> CheckResult:
    """Say what the old failures hide. If that is the only cover of some changed code, a person decides."""
    change, project, syntax = context.change, context.project, context.language.test_syntax
    if steps := unreached.steps_left_out(head, project, change.head):
        stopped = (
            f"The test command stops at its first failure, so this did not run: {listed(steps)}."
            " List the steps under `tests:` in the contract to run each."
        )
        result = replace(result, not_checked=(*result.not_checked, stopped))
    if head.runner == "junit" and head.exit_code:
        stopped = "If the test command stops at its first failure, as Maven does, the tests after that did not run."
        result = replace(result, not_checked=(*result.not_checked, stopped))
    if syntax and not result.undecided and (paths := unreached.not_compiled(old, change, syntax)):
        return replace(result, undecided=(f"The tests of {listed(paths)} do not compile, on the base either.",))
    if result.blocks or result.undecided or not syntax or not (marked := run_with_markers(context)):
        return result
    unknown = "Some tests fail on the base too, and whether the others run the changed code could not be measured."
    if marked.is_lost or marked.timed_out:
        return replace(result, undecided=(unknown,))
    if head.is_broken_in(marked):
        return replace(result, not_checked=(*result.not_checked, unknown))
    paths = unreached.not_run_by_passing_tests(marked)
    if not (paths := paths if steps else unreached.left_to_failing_tests(paths, old, marked, change, syntax)):
        return result
    lack, _ = for_failures("\n".join(f"{failure.message}\n{failure.detail}" for failure in old), project)
    doubt = (
        f"No passing test runs the changed code in {listed(paths)}, and tests that might run it fail on the base too:"
        f" {listed(sorted({failure.function for failure in old}))}. {lack}"
    )
    return replace(result, undecided=(doubt.strip(),))


def _below_old_floor(context: CheckContext) -> Finding | None:
    """If the change lowers a coverage floor that the base meets, run the head's tests with the old floor."""
    files = floors.with_old_floors(context.change, context.project)
    if not files or not context.base or not context.base.project.tests:
        return None
    for rerun in range(judging.RERUNS):
        run = run_tests(context.head, files=files, rerun=rerun)
        if not floors.complaint(run) or not run_tests(context.base, rerun=rerun).succeeded:
            return None
    return floors.finding(run, list(files), context.base.tree.commit, context.project)


def _failing_again(
    revision: Revision, suspects: list[TestResult], rerun: int, *, expected: bool = True
) -> list[TestResult]:
    """Rerun them alone. If that surprises, they may depend on the tests before them, so the whole suite decides."""
    if not suspects:
        return []
    if only := judging.selection(suspects):
        alone = judging.still_failing(suspects, run_tests(revision, only=only, rerun=rerun), in_doubt=not expected)
        if len(alone) == (len(suspects) if expected else 0):
            return alone
    return judging.still_failing(suspects, run_tests(revision, rerun=rerun), in_doubt=expected)


CHECK = CheckSpec(
    name="tests",
    score="correctness",
    run={ANY_LANGUAGE: check_tests},
    cost=10,
    runs_first=True,
    preview=preview_tests,
    prepare=lambda context: context.base and context.base.project.tests and run_tests(context.base),
    standing_rules=False,
    cause_of=judging.cause_of,
    one_defect_per_subject=True,
    fixed_in="code",
    guidance=Guidance(
        "Broken tests",
        "A test that passes on the base, or a new one, failed.",
        "Run the whole suite, not only the tests beside your change, and fix the code rather than the expectation.",
        "Find the callers of what changed, and check that each still gets what it relies on.",
    ),
)
