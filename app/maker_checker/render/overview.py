"""The Markdown that is read first: verdict, scores, progress, and what a person can do."""

from collections.abc import Sequence

from maker_checker.core.findings import Finding
from maker_checker.core.report import Report, Verdict
from maker_checker.render import wording
from maker_checker.render.budget import fit, paragraphs
from maker_checker.render.progress import Progress
from maker_checker.render.safe import code, prose, table
from maker_checker.render.wording import Acceptance, ScoreRow

_ICONS = {Verdict.PASS: "✅", Verdict.REQUEST_CHANGES: "❌", Verdict.ESCALATE: "✋", Verdict.ERROR: "⚠️"}
_MOST_REASONS = 4


def verdict_section(report: Report, accepted: Acceptance | None = None) -> str:
    heading = f"## {_ICONS[report.verdict]} {wording.HEADLINES[report.verdict]}"
    if accepted:
        heading = paragraphs(
            f"## ✅ Accepted by {code(accepted.by, 60)}",
            f"Reason: {prose(accepted.reason)}",
            f"The Checker's own verdict was `{report.verdict}`.",
        )
    reasons = wording.reasons(report)
    why = prose(reasons[0], 1500) if len(reasons) == 1 else bullets(reasons, 8000)
    return paragraphs(heading, why, "" if accepted else wording.rounds(report))


def scores_section(report: Report) -> str:
    rows = [(row.label, _score(row), _why(row)) for row in wording.score_rows(report)]
    bug = "**Bug detected:** running the code showed that something is broken." if report.scores.bug_detected else ""
    return paragraphs(table(("", "Score", "Why"), rows) if rows else "", bug)


def progress_section(progress: Progress | None) -> str:
    if progress is None:
        return ""
    tally = f"{len(progress.fixed):,} fixed, {len(progress.remaining):,} remaining, {len(progress.new):,} new"
    if progress.unchecked:
        tally += f", {len(progress.unchecked):,} not checked this time"
    since = f"**Since the last check** ({code(wording.short(progress.since))}): {tally}."
    return paragraphs(since, fit(progress.fixed, _fixed, 1500))


def choices_section(report: Report) -> str:
    if report.verdict is Verdict.ERROR:
        return "This is not a judgement of the change. Once the cause is mended, push again or comment `/recheck`."
    if report.verdict is not Verdict.ESCALATE:
        return ""
    return paragraphs("### What you can do", bullets(list(wording.choices(report)), 2000))


def bullets(lines: Sequence[str], limit: int) -> str:
    return fit(lines, lambda line: f"- {prose(line, min(1500, limit // 2))}", limit)


def _score(row: ScoreRow) -> str:
    return "–" if row.value is None else f"**{row.value}**/5"


def _why(row: ScoreRow) -> str:
    reasons = [prose(reason, 200) for reason in row.reasons[:_MOST_REASONS]]
    more = len(row.reasons) - len(reasons)
    return "<br>".join([*reasons, f"… and {more:,} more"] if more else reasons)


def _fixed(finding: Finding) -> str:
    return f"- Fixed `{finding.id}`: {prose(finding.message, 160)}"
