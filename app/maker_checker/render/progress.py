"""What became of the findings since the last check."""

from dataclasses import dataclass

from maker_checker.core.contract.model import MODEL_CHECK
from maker_checker.core.findings import Finding
from maker_checker.core.report import CheckStatus, CriterionStatus, Report, Verdict


@dataclass(frozen=True)
class Progress:
    since: str
    fixed: tuple[Finding, ...]
    remaining: tuple[Finding, ...]
    new: tuple[Finding, ...]
    unchecked: tuple[Finding, ...]
    """They are gone from the report only because their check or criterion was not tried."""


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
    unrun = (_checks_run(previous) - _checks_run(report)) | {MODEL_CHECK}
    unverified = {("criteria", c.id) for c in report.criteria if c.status is CriterionStatus.UNVERIFIED}
    unchecked = [
        finding for finding in gone if finding.check in unrun or (finding.check, finding.subject) in unverified
    ]
    return Progress(
        since=previous.head,
        fixed=tuple(finding for finding in gone if finding not in unchecked),
        remaining=tuple(finding for name, finding in now.items() if name in before),
        new=tuple(finding for name, finding in now.items() if name not in before),
        unchecked=tuple(unchecked),
    )


def _checks_run(report: Report) -> set[str]:
    return {check.name for check in report.checks if check.status in (CheckStatus.PASSED, CheckStatus.FAILED)}
