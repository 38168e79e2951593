"""Decide which test failures the change has caused."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from maker_checker.change import Change, Tree
from maker_checker.languages.other import usual_commands
from maker_checker.languages.project import Project, files_in_lfs, listed_commands
from maker_checker.languages.results import WHOLE_RUN, TestResult, TestRun, rerun_command
from maker_checker.languages.suggestions import contract_lines, for_command, for_failures
from maker_checker.report import CheckStatus, Finding
from maker_checker.util.text import code_span
from maker_checker.verdict.results import CheckResult, as_flaky, counted, listed, skipped

RERUNS = 2
"""For each revision. With one, a test that fails half of the time would wrongly block one change in sixteen."""


def new_failures(head: TestRun, base: TestRun | None) -> list[TestResult]:
    """The head's failures that the base does not have under the same id. `base` is None where it has no tests."""
    if base is None:
        return head.failures
    new = [failure for failure in head.failures if not (failure.id in base.by_id and base.by_id[failure.id].failing)]
    is_broken = base.command_failure or (head.command_failure and base.failures and base.mostly_cannot_start)
    if is_broken and not base.has_a_pass and not head.has_a_pass:
        # No test works on either side, so only the commands of a list can be compared.
        return [failure for failure in new if failure.is_command and head.commands and base.commands]
    return new


def still_failing(suspects: Iterable[TestResult], rerun: TestRun, *, in_doubt: bool) -> list[TestResult]:
    """The suspects that the rerun confirms. `in_doubt` is the answer for a test that it never got to."""
    if rerun.is_lost:
        return list(suspects) if in_doubt else []
    functions = {failure.id if failure.is_command else failure.function for failure in rerun.failures}

    def fails(suspect: TestResult) -> bool:
        if again := rerun.by_id.get(suspect.id):
            return again.failing
        if suspect.is_command and WHOLE_RUN not in rerun.by_id:
            return False
        # Parameters may differ from run to run, so a test that is missing is judged by its function.
        return suspect.function in functions or (in_doubt and bool({WHOLE_RUN, suspect.path} & functions))

    return list(filter(fails, suspects))


def could_fail_on(base: TestRun, suspect: TestResult) -> bool:
    return suspect.is_command or suspect.id in base.by_id


def selection(suspects: Sequence[TestResult]) -> list[str]:
    """The tests to rerun. Empty if the whole suite must be."""
    return [] if any(suspect.is_command for suspect in suspects) else sorted({s.function for s in suspects})


def judge(
    head: TestRun,
    base: TestRun | None,
    confirmed: Collection[TestResult],
    project: Project,
    inherited: Collection[TestResult] = (),
) -> CheckResult:
    """`confirmed` are the new failures that stayed so in every rerun. `inherited` are old ones under a new id."""
    new = [failure for failure in new_failures(head, base) if failure not in inherited]
    known = base.by_id if base else {}
    offline = [f for f in confirmed if f.id not in known and _needs_network(f, head)]
    confirmed_ids, new_ids = ({failure.id for failure in failures} for failures in (confirmed, new))
    blocking = [failure for failure in confirmed if failure not in offline]
    flaky = [failure for failure in new if failure.id not in confirmed_ids]
    old = [failure for failure in head.failures if failure.id not in new_ids]
    findings = [_finding(group, base, head, project) for group in _by_function(blocking)]
    findings += [as_flaky(_finding(group, base, head, project)) for group in _by_function(flaky)]
    findings += [_already_failing(old, head, project)] if old else []
    doubt = "" if blocking else _why_undecided(head, project)
    lack, remedy = for_failures("\n".join(f"{f.message}\n{f.detail}" for f in old), project)
    if doubt and not remedy and not head.timed_out and (head.command_failure or not head.results):
        lack, remedy = for_command("tests", project.tests or "", head.output, project)
    return CheckResult(
        head.summary,
        CheckStatus.ERROR if doubt else CheckStatus.PASSED,
        findings=tuple(findings),
        not_checked=tuple(_not_checked(head, offline)),
        undecided=(f"{doubt} {lack}".strip(),) if doubt else (),
        suggested_contract=remedy,
        fatal="The tests ran out of time on both sides." if head.timed_out and base and base.timed_out else "",
        timed_out=head.timed_out,
        covers_change=head.has_a_pass,
        nothing_works=bool(blocking) and bool(head.runner) and not head.has_a_pass and len(head.results) != 1,
    )


def _needs_network(failure: TestResult, run: TestRun) -> bool:
    """Whether it tried to reach the network. Set-up that several tests share tries only for the first of them."""
    if "network" in failure.seen:
        return True
    tried = (other for other in run.results if other.outcome == "error" and "network" in other.seen)
    return failure.outcome == "error" and any(other.message == failure.message for other in tried)


def allowing_for_lfs(result: CheckResult, base: TestRun | None, change: Change) -> CheckResult:
    """Leave new failing tests to a person if the change adds files in Git LFS, which the checkout lacks."""
    missing = [path for path in files_in_lfs(change.head) if path in change.paths] if result.blocks else []
    known = {test.function for test in base.by_id.values()} if base else set()
    unsure = [finding for finding in result.findings if finding.blocking and finding.subject not in {*known, WHOLE_RUN}]
    if not missing or not unsure:
        return result
    findings = tuple(f.but(blocking=False, wrong_behaviour=False) if f in unsure else f for f in result.findings)
    doubt = f"New tests fail, perhaps only because files in Git LFS are missing: {listed(missing)}."
    return replace(result, findings=findings, undecided=(*result.undecided, doubt), nothing_works=False)


def judge_without_base(head: TestRun, why: str, project: Project) -> CheckResult:
    findings = (_finding(group, None, head, project) for group in _by_function(head.failures))
    return CheckResult(
        head.summary,
        CheckStatus.ERROR,
        findings=tuple(finding.but(blocking=False, wrong_behaviour=False) for finding in findings),
        undecided=(f"Tests fail, and whether they did before is not known, because {why}.",),
    )


def _by_function(failures: Iterable[TestResult]) -> list[list[TestResult]]:
    groups = defaultdict(list)
    for failure in failures:
        groups[failure.function].append(failure)
    return list(groups.values())


def _finding(failures: Sequence[TestResult], base: TestRun | None, head: TestRun, project: Project) -> Finding:
    first = failures[0]
    before = base.by_id.get(first.id) if base else None
    if first.id == WHOLE_RUN:
        what = f"The test command {code_span(project.tests or '')} fails{', and did not on the base' if base else ''}"
    elif first.is_command:
        more = f", like {counted(len(failures) - 1, 'other')}" if len(failures) > 1 else ""
        what = f"A test command fails{more}{', and did not on the base' if base else ''}"
    else:
        others = f", like {counted(len(failures) - 1, 'other case')} of it" if len(failures) > 1 else ""
        now = "does not compile" if first.error_lines else "cannot start" if first.outcome == "error" else "fails"
        then = "passed on the base and now " if before and before.outcome == "passed" else ""
        what = f"{code_span(first.id)} {then}{now}{others}"
    return Finding(
        check="tests",
        rule=first.exception or "failure",
        subject=first.function,
        message=f"{what}: {first.message}" if first.message else f"{what}.",
        blocking=True,
        path=first.path,
        line=first.line,
        reproduce=rerun_command(first, head, project),
        detail=first.detail,
        wrong_behaviour=True,
    )


def cause_of(finding: Finding) -> str:
    """Tests that cannot start for the same reason share some set-up that is broken."""
    found = re.search(r"`(?: passed on the base and now)? cannot start[^:]*: (.+)", finding.message)
    return found[1] if found else ""


def _already_failing(failures: Sequence[TestResult], head: TestRun, project: Project) -> Finding:
    first = failures[0]
    names = listed([group[0].function for group in _by_function(failures)])
    return Finding(
        check="tests",
        rule="already-failing",
        subject=project.path,
        message=f"Broken on the base already: {names}. The first failure says: {first.message}",
        blocking=False,
        preexisting=True,
        path=first.path,
        line=first.line,
        reproduce=rerun_command(first, head, project),
        detail=first.detail,
    )


def _why_undecided(head: TestRun, project: Project) -> str:
    if not head.has_a_pass and (failure := head.by_id.get(WHOLE_RUN)) and len(head.by_id) == 1:
        commands = listed(listed_commands(project.tests or ""))
        return f"The project has tests, but none is known to pass. {commands} failed: {failure.message.rstrip('.')}."
    cause = f" The first failure says: {head.failures[0].message.rstrip('.')}." if head.failures else ""
    if not head.has_a_pass:
        return f"The project has tests, but none is known to pass ({head.summary}).{cause}"
    if head.mostly_cannot_start:
        return f"Most of the tests cannot start ({head.summary}).{cause}"
    if not head.finished:
        return "The test run ends early, so not every test has a result."
    return ""


def _not_checked(head: TestRun, offline: Sequence[TestResult]) -> Iterable[str]:
    if offline:
        yield f"New tests that need a network, which the sandbox lacks: {listed([test.id for test in offline])}."
    if left_out := [each.command for each in head.commands if each.exit_code is None]:
        yield f"These test commands never ran, because an earlier one ended the run: {listed(left_out)}."
    if head.never_ran:
        yield f"{counted(head.never_ran, 'test')} never ran."
    if skipped := sum(result.outcome == "skipped" for result in head.results):
        yield f"{counted(skipped, 'test')} skipped by the project itself."


def without_command(project: Project, head: Tree) -> CheckResult:
    """The result for a project with no test command."""
    which = "The project" if project.path == "." else f"The project in `{project.path}`"
    if not project.has_tests:
        return replace(skipped("no tests were found"), not_checked=(f"{which} has no tests that could be found.",))
    return CheckResult(
        "no command is known",
        CheckStatus.ERROR,
        undecided=(
            f"{which} has tests that were not run, since no command is known. Name it as `tests:` in the contract.",
        ),
        suggested_contract=contract_lines(usual_commands(project, head) or {"tests": "COMMAND"}, project),
    )
