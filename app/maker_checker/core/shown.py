"""What a check run shows: its report, a reviewer's decision, and the other pull requests on its commit."""

from collections.abc import Sequence
from dataclasses import dataclass

from maker_checker.core.history import Accepted, Check, History
from maker_checker.core.report import Report, Verdict


@dataclass(frozen=True)
class Shown:
    report: Report
    previous: Report | None = None
    accepted: Accepted | None = None

    @property
    def is_green(self) -> bool:
        return self.accepted is not None or self.report.verdict is Verdict.PASS


def what_to_show(history: History, check: Check, unsettled: Sequence[int], push_problem: str | None) -> Shown | None:
    """`unsettled` are the other open pull requests that have the same head commit and have not passed."""
    report, previous = check.report, history.previous_report(check)
    if report is None:
        return None
    if push_problem:
        note = f"The knowledge branch is behind. What waits for it is kept, and will be pushed again. {push_problem}"
        report = report.but(notes=(*report.notes, note))
    if unsettled and history.passes(check):
        # GitHub ties a check run to a commit, so a pass against a lenient base would also open a strict one.
        wait = (
            f"This pull request passes, but pull request {', '.join(map(str, unsettled))} has the same commit and "
            "has not passed. GitHub shows one result for both, so this one waits until the other passes or is closed."
        )
        return Shown(report.but(verdict=Verdict.ESCALATE, gate_met=True, reasons=(wait,)), previous)
    return Shown(report, previous, None if report.verdict is Verdict.PASS else history.acceptance(check))
