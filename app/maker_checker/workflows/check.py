"""The pipeline that the service and the command line share: from two commits to a report."""

import time
from collections.abc import Sequence

from maker_checker.core.contract.resolve import InvalidContractError, resolve_rules
from maker_checker.core.contract.rules import Rules
from maker_checker.core.errors import UserError
from maker_checker.core.findings import Finding
from maker_checker.core.plan import ignored_result, is_ignored, plan_projects
from maker_checker.core.report import Report
from maker_checker.core.results import CheckResult
from maker_checker.core.settle import settle
from maker_checker.core.verdict import conclude, could_not_check
from maker_checker.git.comparison import Comparison, compare
from maker_checker.workflows.bench import Bench
from maker_checker.workflows.checks.running import run_checks
from maker_checker.workflows.request import CheckOutcome, CheckRequest
from maker_checker.workflows.review import Reviewed, Reviewer
from maker_checker.workflows.trial import open_trials

_CONFLICT = "The head conflicts with the base, so it was checked alone, against the commit from which it branched."


def run_check(request: CheckRequest, bench: Bench) -> CheckOutcome:
    """What a person can mend gives an `ERROR` report. Raises `CancelledError` once `request.cancel` is set."""
    started = time.monotonic()
    rules = None
    try:
        request.progress("contract")
        comparison = compare(request.repository, request.base, request.head, request.task)
        rules = resolve_rules(comparison.against_tip, request.agreement, request.lessons.spent_allowances)
        reviewed = _results(request, comparison, rules, bench)
        report, used = _conclusion(reviewed.results, request, rules)
    except UserError as error:
        findings = error.findings if isinstance(error, InvalidContractError) else ()
        return CheckOutcome(could_not_check(str(error), base=request.base, head=request.head, findings=findings), rules)
    report = _as_seen_from_head(report, comparison).but(seconds=round(time.monotonic() - started, 1))
    report = report.but(model=reviewed.model, model_tokens=reviewed.tokens, model_probes=reviewed.probes)
    return CheckOutcome(report, rules, used)


def _conclusion(results: Sequence[CheckResult], request: CheckRequest, rules: Rules) -> tuple[Report, tuple[str, ...]]:
    """The report, and the allowances that it used."""
    settled = settle(results, rules, request.dismissed, request.lessons)
    failed_before = len(request.failed_commits - {request.head})
    report = conclude(
        settled, rules, request.lessons, base=request.base, head=request.head, failed_before=failed_before
    )
    return report, tuple(allowance.key for allowance in settled.used)


def _results(request: CheckRequest, comparison: Comparison, rules: Rules, bench: Bench) -> Reviewed:
    edits = (
        [CheckResult("the change's edits are invalid", findings=rules.findings, name="contract")]
        if rules.findings
        else []
    )
    if is_ignored(comparison.change, rules.settings):
        return Reviewed([*edits, ignored_result(rules)])
    plan = plan_projects(comparison.change, rules.settings)
    with open_trials(request, comparison, rules, plan.projects, bench) as trials:
        results = [*edits, *plan.results, *run_checks(trials, request)]
        if not bench.models.checker_model or any(result.fatal for result in results):
            return Reviewed(results)
        executed, _ = _conclusion(results, request, rules)
        return Reviewer(request, comparison, trials, bench.models).review(results, executed)


def _as_seen_from_head(report: Report, comparison: Comparison) -> Report:
    """The checks ran on the merge, but people read the head."""

    def moved(finding: Finding) -> Finding:
        if not (file := comparison.back_to_head.get(finding.path or "")):
            return finding
        return finding.but(line=file.new_line(finding.line) if finding.line and file.new_path else None)

    notes = (_CONFLICT, *report.notes) if comparison.conflict else report.notes
    return report.but(findings=tuple(map(moved, report.findings)), notes=notes)
