"""The Markdown below the overview: the evidence. The sections' limits, in bytes, add up to less than GitHub's."""

from maker_checker.core.findings import Finding
from maker_checker.core.report import CheckStatus, CheckSummary, CriterionResult, CriterionStatus, Report, Verdict
from maker_checker.render import wording
from maker_checker.render.budget import fit, paragraphs
from maker_checker.render.finding_list import FindingList, folded
from maker_checker.render.handoff import render_handoff
from maker_checker.render.overview import bullets
from maker_checker.render.safe import block, code, prose, table, table_row

_CRITERION_MARKS = {
    CriterionStatus.PASSED: "✅",
    CriterionStatus.FAILED: "❌",
    CriterionStatus.UNVERIFIED: "❔",
    CriterionStatus.NOT_APPLICABLE: "➖",
}
_CHECK_MARKS = {CheckStatus.PASSED: "✅", CheckStatus.FAILED: "❌", CheckStatus.SKIPPED: "➖", CheckStatus.ERROR: "⚠️"}
_HANDOFF_BYTES = 11_000


def details(report: Report, findings: FindingList) -> str:
    return paragraphs(
        _criteria(report),
        _section(f"Blocking findings ({len(report.blocking):,})", findings.in_full(report.blocking, 17_000)),
        _advice(report, findings),
        _section("Not checked", bullets(report.not_checked, 3000)),
        _suggestion(report),
        _section("Notes", bullets(report.notes, 4500)),
        _section("Held back", fit(wording.held_back(report), _held_back, 3000)),
        _preexisting(report, findings),
        _checks(report),
        f"<sub>{prose(provenance, 300)}</sub>" if (provenance := wording.provenance(report)) else "",
        _handoff(report),
    )


def _section(title: str, content: str) -> str:
    return f"### {title}\n\n{content}" if content else ""


def _criteria(report: Report) -> str:
    if not report.criteria:
        return ""
    rows = fit(wording.ranked_criteria(report), _criterion_row, 10_000)
    return paragraphs(
        f"### Criteria: {wording.criteria_tally(report)}",
        f"Sprint: {prose(report.sprint, 150)}" if report.sprint else "",
        f"{table(('', 'Criterion', 'Expected', 'Actual'), ())}\n{rows}",
    )


def _criterion_row(result: CriterionResult) -> str:
    mark = "💡" if result.status is CriterionStatus.FAILED and not result.required else _CRITERION_MARKS[result.status]
    name = f"**{prose(result.id, 100) or '-'}**{wording.criterion_remarks(result)}"
    meaning = f": {prose(result.description, 200)}" if result.description else ""
    about = (name + meaning, code(result.statement, 200) if result.statement else "")
    expected = "" if result.expected is None else code(result.expected, 150)
    actual = prose(result.evidence, 300) if result.actual is None else code(result.actual, 150)
    return table_row((mark, "<br>".join(filter(None, about)), expected, actual))


def _advice(report: Report, findings: FindingList) -> str:
    advice = wording.advice(report)
    return _section(f"Advice ({len(advice):,}), which does not block", findings.in_full(advice, 7000))


def _preexisting(report: Report, findings: FindingList) -> str:
    old = wording.preexisting(report)
    return folded(f"Not caused by this change ({len(old):,})", findings.in_brief(old, 2500))


def _suggestion(report: Report) -> str:
    lines = report.suggested_contract
    return paragraphs(wording.SUGGESTION_HINT, block(lines, "yaml", 1000)) if lines.strip() else ""


def _held_back(group: tuple[str, list[Finding]]) -> str:
    reason, (first, *others) = group
    more = f" (and {len(others):,} more)" if others else ""
    return f"- {prose(reason, 300)}<br>`{first.id}` {prose(first.message, 120)}{more}"


def _checks(report: Report) -> str:
    if not report.checks:
        return ""
    rows = fit(report.checks, _check_row, 3500)
    return folded("What each check did", f"{table(('', 'Check', 'Result', 'Time'), ())}\n{rows}")


def _check_row(check: CheckSummary) -> str:
    name = prose(check.name, 40) + ("" if check.project == "." else f" in {code(check.project, 80)}")
    seconds = f"{check.seconds:.1f} s" if check.seconds >= 0.05 else ""
    return table_row((_CHECK_MARKS[check.status], name, prose(check.summary, 200) or check.status, seconds))


def _handoff(report: Report) -> str:
    if not report.blocking and (report.verdict is Verdict.ERROR or not wording.advice(report)):
        return ""
    text = render_handoff(report, _HANDOFF_BYTES)
    return folded("For a coding agent: copy this whole", block(text, limit=_HANDOFF_BYTES))
