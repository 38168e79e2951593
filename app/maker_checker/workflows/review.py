"""A model as second Checker. It comes after all that was executed, and can only add to that."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from maker_checker.core.checks import criteria
from maker_checker.core.checks.observations import unclear
from maker_checker.core.contract.model import MODEL_CHECK, Kind
from maker_checker.core.evidence import NoEvidenceError
from maker_checker.core.findings import Finding
from maker_checker.core.report import CheckStatus, Report
from maker_checker.core.results import CheckResult, counted
from maker_checker.core.review import summary
from maker_checker.core.review.answer import MOST_PROBES, Review
from maker_checker.core.review.diff import show_diff
from maker_checker.core.review.probes import advice_from, usable, with_blocks
from maker_checker.core.review.prose import Grounds
from maker_checker.git.comparison import Comparison
from maker_checker.llm.asking import ask
from maker_checker.llm.question import ModelError
from maker_checker.llm.reviewing import Dossier, review_question
from maker_checker.llm.settings import ModelSettings
from maker_checker.workflows.probing import Prober
from maker_checker.workflows.request import CheckRequest
from maker_checker.workflows.trial import Trial

MOST_EARLIER_PROBES = 4 * MOST_PROBES


@dataclass(frozen=True)
class Reviewed:
    """All results of a check, and what its report says of the model."""

    results: Sequence[CheckResult]
    model: str | None = None
    tokens: int = 0
    probes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reviewer:
    request: CheckRequest
    comparison: Comparison
    trials: Sequence[Trial]
    settings: ModelSettings

    def review(self, results: Sequence[CheckResult], executed: Report) -> Reviewed:
        """`executed` is what `results` alone would give."""
        self.request.progress(MODEL_CHECK)
        started, dossier = time.monotonic(), self._dossier(executed)
        prober = Prober([trial for trial in self.trials if trial.touched])
        own = CheckResult("", name=MODEL_CHECK, not_checked=summary.unread(dossier.diff.left_out))
        try:
            reply = ask(review_question(dossier, prober.try_one), self.settings, self.request.cancel)
            answer, tokens = reply.answer, reply.tokens
            seen = dossier.grounds.observations(answer.judgements)
        except ModelError as error:
            answer, tokens = Review(probes=(), judgements=(), scores=()), error.tokens
            seen = {c.id: unclear("it is prose, and the model gave no answer") for c in dossier.grounds.criteria}
            own = replace(own, summary=str(error), status=CheckStatus.ERROR)
            own = _not_checked(own, f"{error} The executed checks do not depend on it.")
        probes = usable([*prober.tried, *answer.probes], 2 * MOST_PROBES)
        own, weighed, kept = self._weigh(own, prober, probes)
        regressed = prober.regressed(probes)
        known = [*executed.findings, *(held.finding for held in executed.held_back)]
        advice = advice_from(regressed, [finding for found in weighed.values() for finding in found], known)
        tally = f"{counted(len(probes), 'probe')}, of which {len(regressed)} passed on the base and failed on the head"
        own = replace(
            own,
            summary=own.summary or (tally if probes else "it wrote no probe"),
            findings=tuple(advice),
            notes=summary.opinions(answer.scores, executed.scores),
            seconds=time.monotonic() - started,
        )

        def amended(result: CheckResult) -> CheckResult:
            if result.name == "criteria" and seen:
                return criteria.with_judgements(result, self.trials[0].rules, seen)
            return with_blocks(result, weighed.get(result.project, ())) if result.name == "edge_inputs" else result

        return Reviewed([*map(amended, results), own], self.settings.checker_model, tokens, kept)

    def _dossier(self, executed: Report) -> Dossier:
        change, rules = self.comparison.change, self.trials[0].rules
        diff = show_diff(change, self.settings.checker_diff_characters, rules.settings.ignore)
        open_ids = {result.id for result in executed.criteria if result.status == "unverified"}
        prose = [c for c in rules.criteria if c.kind is Kind.PROSE and c.id in open_ids]
        grounds = Grounds(prose, change.head, diff.left_out, self.comparison.back_to_head)
        return Dossier(change, diff, grounds, executed, self.request.lessons)

    def _weigh(
        self, own: CheckResult, prober: Prober, probes: tuple[str, ...]
    ) -> tuple[CheckResult, dict[str, list[Finding]], tuple[str, ...]]:
        """Also the findings by project, and the probes to try again. The earlier ones run apart from the new."""
        earlier = usable(self.request.earlier_probes, MOST_EARLIER_PROBES)
        weighed: dict[str, list[Finding]] = {}
        kept: tuple[str, ...] = ()
        for batch in filter(None, (earlier, tuple(probe for probe in probes if probe not in earlier))):
            try:
                found = prober.weighed(batch)
            except NoEvidenceError as error:
                which = "The probes that blocked an earlier check" if batch is earlier else "The model's probes"
                sentence = f"{which} gave no result as edge inputs, because {error.reason}."
                own = replace(_not_checked(own, sentence), undecided=(sentence,) if batch is earlier else own.undecided)
                continue
            for project, findings in found.items():
                weighed.setdefault(project, []).extend(findings)
            if any(finding.blocking for findings in found.values() for finding in findings):
                kept += batch
        return own, weighed, kept


def _not_checked(result: CheckResult, sentence: str) -> CheckResult:
    return replace(result, not_checked=(*result.not_checked, sentence))
