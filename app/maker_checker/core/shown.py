"""The report as a check run shows it: with people's decisions, and with the other pull requests on its commit."""

from collections.abc import Sequence

from maker_checker.core.history import Accepted
from maker_checker.core.report import Report, Verdict


def shown_report(report: Report, acceptance: Accepted | None, unsettled: Sequence[int] = ()) -> Report:
    """`unsettled` are the other open pull requests that have the same head commit and have not passed."""
    if acceptance and report.verdict is not Verdict.PASS:
        decision = f"Accepted by {acceptance.by}, over the Checker's {report.verdict}: {acceptance.reason}"
        report = report.but(verdict=Verdict.PASS, reasons=(decision, *report.reasons), timed_out=False)
    if unsettled and report.verdict is Verdict.PASS:
        # GitHub ties a check run to a commit, so a pass against a lenient base would also open a strict one.
        others = ", ".join(str(number) for number in unsettled)
        wait = (
            f"This pull request passes, but pull request {others} has the same commit and has not passed. "
            "GitHub shows one result for both: this one turns green when the other passes, moves on or is closed."
        )
        report = report.but(verdict=Verdict.ESCALATE, reasons=(wait, *report.reasons))
    return report
