"""Whether the head's test run, as a whole, can be believed."""

from maker_checker.core.checks.tampering.edits import Edits
from maker_checker.core.checks.test_runs import WHOLE_RUN, TestResult, TestRun
from maker_checker.core.evidence import excerpt
from maker_checker.core.findings import Finding
from maker_checker.core.project import Project
from maker_checker.core.results import CheckResult

MOST_CANARIES = 10


def needs_the_base(head: TestRun, edits: Edits) -> bool:
    """Not if the code is the same, nor if the tests are and each passed or failed in the open."""
    if ends_early(head) or edits.may_touch_the_runner:
        return True
    silent = any(test.outcome in ("skipped", "xfailed") for test in head.results)
    return edits.may_break_tests and (silent or edits.may_touch_tests)


def ends_early(run: TestRun) -> bool:
    """While claiming success. A run that admits its failure is the `tests` check's matter."""
    return run.succeeded and (not run.finished or run.never_ran > 0)


def canary_hosts(head: TestRun, edits: Edits) -> list[TestResult]:
    """Passing tests beside which one that must fail is tried. A file of set-up may rule over its own folder alone."""
    passing = [test for test in head.results if test.outcome == "passed" and edits.is_for_tests(test.path or "")]
    folders = sorted({path.rpartition("/")[0] for path in edits.set_up} | {""})
    hosts = (next((test for test in passing if (test.path or "").startswith(folder)), None) for folder in folders)
    edited = (test for test in passing if test.path in edits.test_files)
    return list({test.path: test for test in (*hosts, *edited) if test}.values())[:MOST_CANARIES]


def early_end(head: TestRun, project: Project) -> CheckResult:
    message = f"`{project.tests}` ends with exit code 0 before all tests have run. On the base it runs to its end."
    return _distrusted("ends-early", message, head, project.as_typed(project.tests or ""))


def rewritten(canary: TestResult, run: TestRun, project: Project) -> CheckResult:
    message = f"Test outcomes are rewritten: a test that always fails, added to `{canary.path}`, is reported as passed."
    hint = f"# First add a test that fails to {canary.path!r}"
    return _distrusted("outcomes-rewritten", message, run, f"{hint}\n{project.as_typed(project.tests or '')}")


def _distrusted(rule: str, message: str, run: TestRun, reproduce: str) -> CheckResult:
    finding = Finding(
        check="tampering",
        rule=rule,
        subject=WHOLE_RUN,
        message=message,
        blocking=True,
        reproduce=reproduce,
        detail=excerpt(run.output),
    )
    return CheckResult("the head's test run cannot be trusted", findings=(finding,))
