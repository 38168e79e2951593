"""A report as the fields of a GitHub check run, each within GitHub's limits."""

from collections.abc import Sequence
from dataclasses import dataclass

from maker_checker.render import wording
from maker_checker.render.details import FindingList, details
from maker_checker.render.links import Links
from maker_checker.render.markdown import next_steps_section, progress_section, scores_section, verdict_section
from maker_checker.render.safe import excerpt, fit, one_line, paragraphs, plain, prose
from maker_checker.render.wording import Acceptance, progress_since
from maker_checker.report import CriterionStatus, Finding, Report, Verdict
from maker_checker.verdict.results import counted

MAX_ANNOTATIONS = 200

# GitHub lets `neutral` satisfy a required check, so no verdict maps to it outside shadow mode.
_CONCLUSIONS = {
    Verdict.PASS: "success",
    Verdict.REQUEST_CHANGES: "failure",
    Verdict.ESCALATE: "action_required",
    Verdict.ERROR: "action_required",
}
_LONGEST_PATH = 1000
_LAST_LINE = 2**31 - 1


@dataclass(frozen=True)
class Annotation:
    path: str
    start_line: int
    end_line: int
    level: str
    message: str
    title: str


@dataclass(frozen=True)
class CheckRunView:
    conclusion: str
    title: str
    summary: str
    text: str
    annotations: tuple[Annotation, ...]


def render_check_run(
    report: Report, links: Links | None = None, previous: Report | None = None, accepted: Acceptance | None = None
) -> CheckRunView:
    progress = progress_since(previous, report)
    located = [finding for finding in (*report.blocking, *wording.warnings(report)) if _can_annotate(finding)]
    summary = paragraphs(
        verdict_section(report, accepted),
        scores_section(report),
        progress_section(progress),
        "" if accepted else next_steps_section(report),
        f"The first {MAX_ANNOTATIONS} findings are annotated." if len(located) > MAX_ANNOTATIONS else "",
        f"<sub>{wording.CALIBRATION}</sub>" if report.calibrating and report.verdict is not Verdict.ERROR else "",
    )
    return CheckRunView(
        conclusion="neutral" if report.shadow else "success" if accepted else _conclusion(report),
        title=f"Accepted by {one_line(accepted.by, 60)}" if accepted else title(report),
        summary=summary,
        text=details(report, FindingList(report, links, progress)),
        annotations=tuple(_annotation(finding, report.shadow) for finding in located[:MAX_ANNOTATIONS]),
    )


def render_running(step: str, findings: Sequence[Finding]) -> tuple[str, str]:
    """The title and summary of a check run that has no verdict yet."""
    if not findings:
        return one_line(step, 200), "The change is being run against its contract."
    found = fit(findings, lambda each: f"- {prose(each.message, 500)}", 10_000)
    title = f"{counted(len(findings), 'problem')} found so far. Still running: {one_line(step, 150)}"
    return title, paragraphs("These were confirmed while the other checks run. The full report follows.", found)


def title(report: Report) -> str:
    return f"{'Shadow mode, would be ' if report.shadow else ''}{report.verdict}: {_short_summary(report)}"


def _conclusion(report: Report) -> str:
    return "timed_out" if report.verdict is Verdict.ERROR and report.timed_out else _CONCLUSIONS[report.verdict]


def _short_summary(report: Report) -> str:
    """The line beside the merge button. It has only counts, so a pull request cannot put text in it."""
    if report.verdict is Verdict.ERROR:
        invalid = any(finding.check == "contract" for finding in report.blocking)
        return "ran out of time" if report.timed_out else "the contract is invalid" if invalid else "could not check"
    if wording.out_of_attempts(report):
        return f"still failing after {counted(report.failed_commits, 'commit')}"
    if report.verdict is Verdict.ESCALATE:
        return "the contract awaits agreement" if report.awaits_agreement else "a person must decide"
    statuses = [result.status for result in report.criteria if result.status is not CriterionStatus.NOT_APPLICABLE]
    unblocked = "nothing blocks" if report.verdict is Verdict.PASS else "a score is below the gate"
    facts = [counted(len(report.blocking), "blocking finding") if report.blocking else unblocked]
    if statuses:
        met = statuses.count(CriterionStatus.PASSED)
        facts.append(f"{met:,} of {counted(len(statuses), 'criterion', 'criteria')} met")
    if by_model := wording.met_by_model(report):
        facts.append(f"{by_model:,} in a model's judgement")
    return ", ".join(facts)


def _can_annotate(finding: Finding) -> bool:
    path = finding.path or ""
    return 0 < len(path) <= _LONGEST_PATH and plain(path) == path


def annotation_text(finding: Finding) -> str:
    """A finding as plain text, to be shown beside its line."""
    allow = wording.allow_entry(finding)
    symptoms = [f"- {one_line(line, 300)}" for line in wording.symptom_lines(finding)]
    return paragraphs(
        one_line(finding.message, 1500) or finding.id,
        f"To reproduce: {excerpt(finding.reproduce, 1500)}" if finding.reproduce else "",
        "\n".join([wording.SYMPTOMS, *symptoms]) if symptoms else "",
        f"{wording.ALLOW_HINT}\n{one_line(wording.allow_line(allow))}" if allow else "",
    )


def _annotation(finding: Finding, shadow: bool) -> Annotation:
    line = min(max(finding.line or 1, 1), _LAST_LINE)
    heading = f"{one_line(finding.check, 40)}: {one_line(finding.rule, 100)} (id {finding.id})"
    level = "notice" if not finding.blocking else "warning" if shadow else "failure"
    return Annotation(finding.path or "", line, line, level, annotation_text(finding), heading)
