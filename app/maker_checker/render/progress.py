"""What became of the findings since the last check."""

from dataclasses import dataclass

from maker_checker.core.contract.model import MODEL_CHECK
from maker_checker.core.findings import Finding
from maker_checker.core.ranking import has_room_for_advice
from maker_checker.core.report import CheckStatus, CriterionStatus, Report, Verdict


@dataclass(frozen=True)
class Progress:
    since: str
    fixed: tuple[Finding, ...]
    remaining: tuple[Finding, ...]
    new: tuple[Finding, ...]
    unchecked: tuple[Finding, ...]
    """They are gone from the report perhaps only because they were not tried, or found no room among the advice."""


def progress_since(previous: Report | None, report: Report) -> Progress | None:
    """None where there is nothing to tell."""
    if previous is None or Verdict.ERROR in (previous.verdict, report.verdict):
        return None
    before = {finding.id: finding for finding in previous.findings if not finding.preexisting}
    now = {finding.id: finding for finding in report.findings if not finding.preexisting}
    if not before and not now:
        return None
    present = {finding.id for finding in (*report.findings, *(held.finding for held in report.held_back))}
    gone = [finding for name, finding in before.items() if name not in present]
    # A model writes other probes each time.
    unrun = {name for name, _project in _checks_run(previous) - _checks_run(report)} | {MODEL_CHECK}
    unverified = {("criteria", c.id) for c in report.criteria if c.status is CriterionStatus.UNVERIFIED}
    unchecked = [
        finding
        for finding in gone
        if finding.check in unrun
        or (finding.check, finding.subject) in unverified
        or not (finding.blocking or has_room_for_advice(finding.check, report.findings))
    ]
    return Progress(
        since=previous.head,
        fixed=tuple(finding for finding in gone if finding not in unchecked),
        remaining=tuple(finding for name, finding in now.items() if name in before),
        new=tuple(finding for name, finding in now.items() if name not in before),
        unchecked=tuple(unchecked),
    )


def _checks_run(report: Report) -> set[tuple[str, str]]:
    return {(c.name, c.project) for c in report.checks if c.status in (CheckStatus.PASSED, CheckStatus.FAILED)}
