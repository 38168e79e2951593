"""The Maker's rounds: what must be agreed before them, when they end, and how they are reported."""

import base64
import gzip
import re
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import indent

from maker_checker.change import Task
from maker_checker.contract.criteria import dump_criteria
from maker_checker.contract.files import sprint_paths
from maker_checker.contract.model import Criterion, Kind, SprintPolicy
from maker_checker.contract.rules import Rules
from maker_checker.contract.task import LARGE_TASK, task_size
from maker_checker.render import wording
from maker_checker.render.safe import block, code, fit, paragraphs, plain, prose
from maker_checker.report import Report, Verdict
from maker_checker.util.text import clip, code_span, size
from maker_checker.verdict.policy import SCRIPTS_CHECK
from maker_checker.verdict.results import counted

NEEDS_CONTRACT = (
    f"A task of {LARGE_TASK} characters or more needs a sprint contract, with criteria for when it is done, "
    "before the Maker starts."
)
_PATCH_BYTES = 45_000
_LIST_BYTES = 6000
_MOST_CLAIMS = 10


@dataclass(frozen=True)
class Round:
    number: int
    limit: int
    report: Report | None = None
    """None if the round made no commit."""
    failure: str = ""
    """Why it made no commit."""
    remarks: tuple[str, ...] = ()
    """Notes about the edits that were dropped or renamed."""
    obsolete: tuple[str, ...] = ()
    """The Maker's lines about old tests that the task makes wrong."""

    @property
    def is_final(self) -> bool:
        return self.report is not None and (not is_fixable(self.report) or self.only_obsolete_tests_fail)

    @property
    def only_obsolete_tests_fail(self) -> bool:
        blocking = [f for f in self.report.all_findings if f.blocking] if self.report else []
        named = (f.check == "tests" and any(f.subject in line for line in self.obsolete) for f in blocking)
        return bool(blocking) and all(named)

    @property
    def outcome(self) -> str:
        if self.report is None:
            return f"failed. {self.failure}"
        if blocking := self.report.blocking:
            return f"{self.report.verdict}, with {counted(len(blocking), 'blocking finding')}."
        return f"{self.report.verdict}."


def is_fixable(report: Report) -> bool:
    """Tell whether more code could help. It cannot if the check ended in an error or a person must decide."""
    return not report.gate_met and report.verdict is not Verdict.ERROR


def failed_commits(rounds: Sequence[Round]) -> frozenset[str]:
    return frozenset(past.report.head for past in rounds if past.report and is_fixable(past.report))


def model_probes(rounds: Sequence[Round]) -> tuple[str, ...]:
    """Return the model's probes that later checks must rerun, newest first."""
    return tuple(probe for past in reversed(rounds) if past.report for probe in past.report.model_probes)


def has_sprint_criteria(rules: Rules) -> bool:
    return bool(sprint_paths(criterion.path for criterion in rules.criteria))


def needs_contract(task: Task, rules: Rules) -> bool:
    waived = rules.settings.sprint_contract is SprintPolicy.OFF or rules.agreement.sprints_agreed
    return task_size(task) >= LARGE_TASK and not waived and not has_sprint_criteria(rules)


def final_report(rounds: Sequence[Round], before: Report, problem: str = "") -> Report:
    """Return the last report with the loop's verdict. `before` is the report on the Maker's starting commit."""
    report = next((past.report for past in reversed(rounds) if past.report), before)
    remarks = (f"Round {past.number}: {line}" for past in rounds for line in (past.failure, *past.remarks) if line)
    report = report.but(notes=(*remarks, *report.notes))
    report = _with_scripts_as_tests(report, [before, *filter(None, (past.report for past in rounds))])
    if problem:
        return report.but(verdict=Verdict.ERROR, gate_met=False, reasons=(problem,))
    last = rounds[-1]
    if last.only_obsolete_tests_fail:
        ask = "Only old tests fail, and the Maker says that the task makes them wrong. If so, change or remove them."
        claims = (f"The Maker says: {code_span(clip(line, 300))}" for line in last.obsolete[:_MOST_CLAIMS])
        return report.but(verdict=Verdict.ESCALATE, gate_met=False, reasons=(ask, *claims))
    if last.is_final:
        return report
    spent = f"The Maker did not meet the gate in {counted(last.number, 'round')}, which is `max_iterations`."
    # A check that escalates by itself opens with its own count, which leaves out the rounds without a commit.
    reasons = report.reasons[1:] if report.verdict is Verdict.ESCALATE else report.reasons
    return report.but(verdict=Verdict.ESCALATE, gate_met=False, reasons=(spent, *reasons), max_iterations=last.limit)


def _with_scripts_as_tests(report: Report, all_reports: Sequence[Report]) -> Report:
    """The Maker may write no test, so offer the Checker's scripts that showed a bug in any round."""
    found = (f for each in all_reports for f in each.all_findings if f.check == SCRIPTS_CHECK and f.blocking)
    tests = {f.subject: Criterion(f.subject, Kind.TEST, f.probe, imports=f.probe_imports) for f in found if f.probe}
    if not tests:
        return report
    earlier = report.suggested_criteria.rstrip("\n") or "criteria:"
    return report.but(suggested_criteria=f"{earlier}\n{indent(dump_criteria(list(tests.values())), '  ')}")


def exact_code_block(text: str, language: str = "text") -> str:
    """Put text in a Markdown code block. Unlike `safe.block`, this changes and cuts nothing."""
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{text.removesuffix(chr(10))}\n{fence}"


def render_rounds(rounds: Sequence[Round], report: Report) -> str:
    """Describe the final verdict, the result of each round, and the findings that remain."""
    reasons = fit(wording.reasons(report), prose, _LIST_BYTES // 2, " ")
    remaining = fit(report.blocking, lambda finding: f"- {code(finding.id)} {prose(finding.message, 400)}", _LIST_BYTES)
    return paragraphs(
        f"**The Maker's result: {report.verdict}.** {reasons}",
        fit(rounds, _round, _LIST_BYTES),
        f"What remains:\n\n{remaining}" if remaining and report.verdict is not Verdict.PASS else "",
        paragraphs(wording.CRITERIA_HINT, block(tests, "yaml")) if (tests := report.suggested_criteria) else "",
    )


def render_pushed(commit: str, branch: str) -> str:
    short = code(wording.short_commit(commit))
    return f"Its code is on {code(branch)} as {short}, which is checked like any other commit."


def render_patch(patch: bytes, start: str, why: str) -> str:
    """Offer a patch in a comment. One that the comment would alter is compressed and base64-encoded."""
    opening = f"Nothing was pushed, because {prose(why)}"
    text, onto = patch.decode(errors="replace"), code(wording.short_commit(start))
    if text.encode() == patch and plain(text) == text and "`" * 20 not in text and size(text) <= _PATCH_BYTES:
        how = f"Save this as `maker.patch`, and run `git apply --index maker.patch` on {onto}:"
        return paragraphs(f"{opening} {how}", exact_code_block(text, "diff"))
    packed = base64.encodebytes(gzip.compress(patch, mtime=0)).decode()
    if len(packed) <= _PATCH_BYTES:
        how = f"Save this as `maker.txt`, and run `base64 -d < maker.txt | gunzip | git apply --index` on {onto}:"
        return paragraphs(f"{opening} {how}", exact_code_block(packed))
    return f"{opening} The patch is too large for a comment. `maker-checker make` does the same work in a clone."


def render_draft(contract: str, path: str) -> str:
    return paragraphs(
        "A model drafted this sprint contract. It does not apply yet, and may be wrong, so read each line. "
        "The comments at its end say how each criterion ended when it was tried. "
        f"To confirm it, commit it to this pull request as {code(path)}.",
        block(contract, "yaml", 30_000),
    )


def _round(past: Round) -> str:
    lines = [f"{past.number}. {prose(past.outcome, 500)}", *(f"    - {prose(line, 500)}" for line in past.remarks)]
    return "\n".join(lines)
