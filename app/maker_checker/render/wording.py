"""Text and summaries that all report formats share. The text is plain, with `backticks` around code."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from maker_checker.contract.document import dump_yaml
from maker_checker.report import CheckStatus, CriterionResult, CriterionStatus, Finding, Report, ScoreName, Verdict
from maker_checker.util.text import code_span
from maker_checker.verdict.policy import MODEL_CHECK
from maker_checker.verdict.results import counted
from maker_checker.verdict.scores import has_room_for_warning

HEADLINES = {
    Verdict.PASS: "Passed",
    Verdict.REQUEST_CHANGES: "Changes requested",
    Verdict.ESCALATE: "A person must decide",
    Verdict.ERROR: "Could not check",
}
CALIBRATION = (
    "The Checker is still being calibrated on this repository. If it is wrong, please say so: "
    "`/checker dismiss ID REASON` for a false alarm, `/checker missed TEXT` for a bug that it let through, "
    "`/checker score NAME N` for the score that you would give."
)
ALLOW_HINT = "If this is intended, add this line to a file in `.maker-checker/sprints/` and ask a reviewer to agree:"
CRITERIA_HINT = "A model wrote these tests. In the contract, they would need no model:"
SUGGESTION_HINT = "These lines in `.maker-checker/contract.yml` may fix it:"
SHADOW = "Shadow mode: this verdict blocks no pull request. `mode: gate` in the contract would enforce it."
SYMPTOMS = "With the same cause:"

_MOST_SYMPTOMS = 5
_SCORE_LABELS: dict[ScoreName, str] = {
    "functionality": "Functionality",
    "correctness": "Correctness",
    "code_quality": "Code quality",
}
_CRITERION_ORDER = (
    CriterionStatus.FAILED,
    CriterionStatus.UNVERIFIED,
    CriterionStatus.PASSED,
    CriterionStatus.NOT_APPLICABLE,
)


@dataclass(frozen=True)
class Progress:
    since: str
    fixed: tuple[Finding, ...]
    remaining: tuple[Finding, ...]
    new: tuple[Finding, ...]
    unchecked: tuple[Finding, ...]
    """Findings that are gone, but perhaps only because their check did not run or the list of warnings was full."""


def progress_since(previous: Report | None, report: Report) -> Progress | None:
    """Compare the findings of two reports. None if either is missing or an error, or if neither has findings."""
    if previous is None or Verdict.ERROR in (previous.verdict, report.verdict):
        return None
    before = {finding.id: finding for finding in previous.findings if not finding.preexisting}
    now = {finding.id: finding for finding in report.findings if not finding.preexisting}
    if not before and not now:
        return None
    present = {finding.id for finding in (*report.all_findings, *(item.finding for item in report.held_back))}
    gone = [finding for name, finding in before.items() if name not in present]
    # A model writes other probes each time.
    unrun = {name for name, _project in _checks_run(previous) - _checks_run(report)} | {MODEL_CHECK}
    unverified = {("criteria", c.id) for c in report.criteria if c.status is CriterionStatus.UNVERIFIED}
    unchecked = [
        finding
        for finding in gone
        if finding.check in unrun
        or (finding.check, finding.subject) in unverified
        or not (finding.blocking or has_room_for_warning(finding.check, report.findings))
    ]
    known = {finding.id for finding in previous.all_findings if not finding.preexisting}
    # A cause remains while any of its findings does, even if another one now leads.
    remaining = [f for f in now.values() if any(one.id in known for one in (f, *f.symptoms))]
    return Progress(
        since=previous.head,
        fixed=tuple(finding for finding in gone if finding not in unchecked),
        remaining=tuple(remaining),
        new=tuple(finding for finding in now.values() if finding not in remaining),
        unchecked=tuple(unchecked),
    )


def _checks_run(report: Report) -> set[tuple[str, str]]:
    return {(c.name, c.project) for c in report.checks if c.status in (CheckStatus.PASSED, CheckStatus.FAILED)}


@dataclass(frozen=True)
class Acceptance:
    """A reviewer's decision to pass a commit, whatever its verdict."""

    by: str
    reason: str


@dataclass(frozen=True)
class ScoreRow:
    label: str
    value: int | None
    reasons: tuple[str, ...]


def reasons(report: Report) -> tuple[str, ...]:
    if report.reasons or report.verdict is not Verdict.PASS:
        return report.reasons
    tests = [check.summary for check in report.checks if check.name == "tests" and check.status is CheckStatus.PASSED]
    evidence = f" Tests: {'; '.join(tests)}." if tests and all(tests) else ""
    if by_model := met_by_model(report):
        evidence += f" {counted(by_model, 'criterion is', 'criteria are')} met in a model's judgement only."
    return (f"Nothing blocks this change.{evidence}",)


def met_by_model(report: Report) -> int:
    return sum(result.judged_by_model and result.status is CriterionStatus.PASSED for result in report.criteria)


def score_rows(report: Report) -> list[ScoreRow]:
    """A row for each score, or no rows if no score was measured."""
    scores = report.scores
    rows = [
        ScoreRow(label, getattr(scores, name), scores.reasons.get(name, ())) for name, label in _SCORE_LABELS.items()
    ]
    return rows if any(row.value is not None for row in rows) else []


def warnings(report: Report) -> list[Finding]:
    return [finding for finding in report.findings if not finding.blocking and not finding.preexisting]


def preexisting(report: Report) -> list[Finding]:
    return [finding for finding in report.findings if not finding.blocking and finding.preexisting]


def exempted(report: Report) -> list[tuple[str, list[Finding]]]:
    """The exempted findings, grouped by reason, so that every exemption is named even if its findings do not fit."""
    by_reason = defaultdict(list)
    for exemption in report.held_back:
        by_reason[exemption.reason].append(exemption.finding)
    return list(by_reason.items())


def ranked_criteria(report: Report) -> list[CriterionResult]:
    return sorted(report.criteria, key=lambda result: (_CRITERION_ORDER.index(result.status), not result.required))


def criteria_tally(report: Report) -> str:
    counts = Counter(result.status for result in report.criteria)
    return ", ".join(f"{counts[status]:,} {status.replace('_', ' ')}" for status in _CRITERION_ORDER if counts[status])


def criterion_remarks(result: CriterionResult) -> str:
    remarks = [*["advisory"] * (not result.required), *["judged by a model"] * result.judged_by_model]
    return f" ({', '.join(remarks)})" if remarks else ""


def location(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}" if finding.path and finding.line else finding.path or ""


def allow_entry(finding: Finding) -> str | None:
    """The `allow:` entry to offer. There is none while a symptom shows broken code, which would still block."""
    return None if any(symptom.blocking and symptom.wrong_behaviour for symptom in finding.symptoms) else finding.allow


def symptom_lines(finding: Finding) -> list[str]:
    """A line for each of the first few symptoms, and a count of the rest."""
    lines = [f"{s.check}, id `{s.id}`: {s.message}" for s in finding.symptoms[:_MOST_SYMPTOMS]]
    rest = len(finding.symptoms) - len(lines)
    return [*lines, f"… and {rest:,} more"] if rest else lines


def allow_line(entry: str) -> str:
    return dump_yaml({"allow": [entry]}, inline_lists=True)


def short_commit(commit: str) -> str:
    return commit[:7]


def out_of_attempts(report: Report) -> bool:
    return report.verdict is Verdict.ESCALATE and not report.gate_met and report.failed_commits >= report.max_iterations


def attempts_note(report: Report) -> str:
    if report.verdict is not Verdict.REQUEST_CHANGES or report.failed_commits < 2:
        return ""
    return f"Attempt {report.failed_commits} of {report.max_iterations}. If the last one fails too, a person decides."


def next_steps(report: Report) -> Iterator[str]:
    """What people can do next on a pull request whose verdict is `ESCALATE`."""
    if out_of_attempts(report):
        yield "Push another fix. It is checked as usual, and can still pass."
        if any(finding.check != "criteria" for finding in report.blocking):
            yield "If a finding is a false alarm, ask a reviewer to comment `/checker dismiss ID REASON`."
        yield "If the contract asks for the wrong thing, edit it and ask a reviewer to comment `/checker agree`."
        yield "If the task is too large, close this pull request and split it."
    else:
        if report.awaits_agreement or report.can_agree:
            yield "Ask a reviewer to read this pull request's contract and to comment `/checker agree`."
        if not report.awaits_agreement:
            yield "Add what is missing, such as a test or a criterion that the Checker can run, and push."
    yield "A reviewer can pass this commit anyway by commenting `/checker accept REASON`. The reason is recorded."


def footer(report: Report) -> str:
    facts = []
    if report.head and report.base:
        took = f", checked in {report.seconds:.1f} s" if report.seconds else ""
        facts.append(f"Commit `{short_commit(report.head)}` against `{short_commit(report.base)}`{took}.")
    if report.knowledge_commit:
        facts.append(f"Lessons from knowledge commit `{short_commit(report.knowledge_commit)}`.")
    if report.model:
        cost = "" if report.model_cost is None else f", ${report.model_cost:.{2 if report.model_cost >= 1 else 4}f}"
        facts.append(f"Model `{report.model}`, {counted(report.model_tokens, 'token')}{cost}.")
    return " ".join(facts)


def interface_lines(report: Report) -> list[str]:
    """The changes to the HTTP interface, where there is no room for a table."""
    return [f"{code_span(row.endpoint)}, {row.change}: {row.what}" for row in report.interface_changes]
