"""Have a model review a change after the checks have run. It can add to their results, but never remove a finding."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from maker_checker.change import Change
from maker_checker.checks.criteria.judging import with_judgements
from maker_checker.contract.model import Kind, Mode
from maker_checker.evidence import NoEvidenceError
from maker_checker.execution.context import CheckContext
from maker_checker.git.comparison import Comparison
from maker_checker.llm.asking import ask
from maker_checker.llm.budget import Budget
from maker_checker.llm.question import Fence, ModelError, Question, task_text
from maker_checker.llm.settings import ModelSettings
from maker_checker.render import wording
from maker_checker.render.safe import fit, one_line
from maker_checker.report import CheckStatus, Finding, Report
from maker_checker.review import prose_tests
from maker_checker.review.answer import MOST_PROBES, ProseCriteria, Review, opinion_notes, review_schema, unread_notes
from maker_checker.review.diff import ShownDiff, show_diff
from maker_checker.review.differences import DifferenceJudge, earlier_differences
from maker_checker.review.intent import StatedIntent
from maker_checker.review.probes import ProbeRunner, usable_probes, warnings_from, with_blocking
from maker_checker.review.scripts import Difference, ScriptRunner, without_expectation
from maker_checker.review.tools import Reader
from maker_checker.util.text import clip
from maker_checker.verdict.lessons import Lessons
from maker_checker.verdict.observations import unclear
from maker_checker.verdict.policy import MODEL_CHECK, SCRIPTS_CHECK
from maker_checker.verdict.results import CheckResult, counted

MOST_EARLIER_PROBES = 4 * MOST_PROBES
_SKILL_BYTES = 5000
_LIST_BYTES = 10_000


@dataclass(frozen=True)
class ReviewInput:
    change: Change
    diff: ShownDiff
    prose_criteria: ProseCriteria
    executed: Report
    """The report as it would be without a model."""
    lessons: Lessons
    scripts: ScriptRunner | None = None
    compares_scripts: bool = False
    """Whether the `model_scripts` check applies."""
    earlier_differences: Sequence[Difference] = ()

    def run_tests(self, review: Review) -> dict[str, prose_tests.ProseTest]:
        criteria = self.prose_criteria.criteria
        return prose_tests.run_prose_tests(criteria, review.judgements, self.scripts) if self.scripts else {}


def review_question(material: ReviewInput, try_probe: Callable[[str], str]) -> Question[Review]:
    fence, change, lessons = Fence(), material.change, material.lessons
    reader, task = Reader(change.head, fence), task_text(change.task)

    def probe(test: str) -> str:
        return fence.around("result", try_probe(test))

    def experiment(script: str, imports: tuple[str, ...] = ()) -> str:
        assert material.scripts
        return fence.around("result", material.scripts.run(script, imports))

    def objections(review: Review) -> list[str]:
        of_tests = prose_tests.objections(material.run_tests(review), fence)
        return [*material.prose_criteria.objections(review.judgements), *of_tests]

    skills = lessons.skills_for("checker", change.paths, task)
    text = fence.sections(
        skills="\n\n".join(clip(f"{skill.name}: {skill.description}\n{skill.body}", _SKILL_BYTES) for skill in skills),
        calibration=_list(lessons.guidance),
        corrected_scores=_list(lessons.score_examples),
        task=task,
        evidence=_list(_evidence(material)),
        earlier_scripts=_list(difference.test.statement for difference in material.earlier_differences),
        diff=material.diff.text,
        files_left_out=_list(material.diff.left_out),
        prose_criteria="\n".join(
            f"- id {c.id!r}: {clip(c.description, 2000)}" for c in material.prose_criteria.criteria
        ),
    )
    return Question(
        fence.instructions("review", "tests", *["scripts"] * material.compares_scripts),
        text,
        review_schema(len(material.prose_criteria.criteria)),
        tools=(reader.read, reader.grep, probe, *[experiment] * material.compares_scripts),
        objections=objections,
    )


def _evidence(material: ReviewInput) -> Iterator[str]:
    report, prose = material.executed, {criterion.id for criterion in material.prose_criteria.criteria}
    yield from (f"score {row.label}: {row.value or 'not measured'}" for row in wording.score_rows(report))
    yield from (f"check {c.name}: {c.status}, {c.summary}" for c in report.checks if c.status != "skipped")
    for finding in (*report.blocking, *wording.warnings(report)):
        yield f"{'blocking' if finding.blocking else 'warning'} {wording.location(finding)}: {finding.message}"
    yield from (f"criterion {c.id}: {c.status}, {c.statement}" for c in report.criteria if c.id not in prose)


def _list(lines: Iterable[str]) -> str:
    return fit(list(lines), lambda line: f"- {one_line(line, 1500)}", _LIST_BYTES)


@dataclass(frozen=True)
class Reviewed:
    """All results of a check, and what its report says of the model."""

    results: Sequence[CheckResult]
    model: str | None = None
    tokens: int = 0
    probes: tuple[str, ...] = ()
    cost: float | None = None
    suggested_criteria: str = ""


@dataclass(frozen=True)
class Reviewer:
    comparison: Comparison
    contexts: Sequence[CheckContext]
    settings: ModelSettings
    earlier_probes: tuple[str, ...]
    cancel: threading.Event

    def review(self, results: Sequence[CheckResult], executed: Report) -> Reviewed:
        """Add the model's review to `results`. `executed` is the report that they alone would give."""
        started, material = time.monotonic(), self._review_input(executed)
        probe_runner = ProbeRunner([context for context in self.contexts if context.touched])
        own = CheckResult("", name=MODEL_CHECK, not_checked=unread_notes(material.diff.left_out))
        budget = Budget(self.settings)
        try:
            answer = ask(review_question(material, probe_runner.try_one), self.settings, self.cancel, budget).answer
            tests, opinions = material.run_tests(answer), material.prose_criteria.observations(answer.judgements)
            seen = {name: prose_tests.with_run(opinion, tests.get(name)) for name, opinion in opinions.items()}
        except ModelError as error:
            answer, tests = Review(probes=(), judgements=(), scores=()), {}
            no_answer = unclear("it is prose, and the model gave no answer")
            seen = {criterion.id: no_answer for criterion in material.prose_criteria.criteria}
            own = replace(own, summary=str(error), status=CheckStatus.ERROR)
            own = _not_checked(own, f"{error} The executed checks do not depend on it.")
        probes = usable_probes([*probe_runner.tried, *answer.probes], 2 * MOST_PROBES)
        own, judged, kept = self._judge_probes(own, probe_runner, probes)
        regressed = probe_runner.regressed(probes)
        # A probe that crashes has its finding already, and without a task no difference can be judged.
        unexplained = probes if task_text(material.change.task) and not kept else ()
        of_scripts, differences = self._judge_scripts(material, answer.scripts, unexplained, budget)
        compared = {difference.script for difference in differences}
        unreported = {probe: seen for probe, seen in regressed.items() if without_expectation(probe) not in compared}
        known = [*executed.all_findings, *(exemption.finding for exemption in executed.held_back)]
        warnings = warnings_from(unreported, [finding for found in judged.values() for finding in found], known)
        tally = f"{counted(len(probes), 'probe')}, of which {len(regressed)} passed on the base and failed on the head"
        own = replace(
            own,
            summary=own.summary or (tally if probes else "it wrote no probe"),
            findings=tuple(warnings),
            notes=opinion_notes(answer.scores, executed.scores),
            seconds=time.monotonic() - started,
        )

        def amended(result: CheckResult) -> CheckResult:
            if result.name == "criteria" and seen:
                return with_judgements(result, self.contexts[0].rules, seen)
            return with_blocking(result, judged.get(result.project, ())) if result.name == "edge_inputs" else result

        return Reviewed(
            [*map(amended, results), *of_scripts, own],
            self.settings.checker_model,
            budget.tokens,
            (*kept, *(difference.model_dump_json() for difference in differences)),
            budget.cost,
            prose_tests.suggested_criteria(tests, seen),
        )

    def _judge_scripts(
        self, material: ReviewInput, scripts: Sequence[str], probes: Sequence[str], budget: Budget
    ) -> tuple[list[CheckResult], list[Difference]]:
        """The result of `model_scripts`, if a script ran, and the differences for later checks to run again."""
        if not (material.scripts and material.compares_scripts):
            return [], []
        material.scripts.put_first(scripts)
        material.scripts.run_differing(probes)
        if not (material.scripts.tried or material.earlier_differences):
            return [], []
        judge = DifferenceJudge(
            material.scripts,
            StatedIntent(material.change, self.contexts[0].rules),
            lambda question: ask(question, self.settings, self.cancel, budget).answer,
        )
        result = judge.result(material.earlier_differences, self.settings.checker_seconds)
        return [result], judge.kept

    def _review_input(self, executed: Report) -> ReviewInput:
        change, rules = self.comparison.change, self.contexts[0].rules
        diff = show_diff(change, self.settings.checker_diff_characters, rules.settings.ignore)
        open_ids = {result.id for result in executed.criteria if result.status == "unverified"}
        prose = [c for c in rules.criteria if c.kind is Kind.PROSE and c.id in open_ids]
        prose_criteria = ProseCriteria(prose, change.head, diff.left_out, self.comparison.back_to_head)
        runnable = [context for context in self.contexts if context.touched and context.language.criteria_step]
        compares = rules.settings.mode(SCRIPTS_CHECK) is not Mode.OFF and any(context.base for context in runnable)
        scripts = ScriptRunner(runnable) if runnable else None
        earlier = earlier_differences(self.earlier_probes) if compares else ()
        return ReviewInput(change, diff, prose_criteria, executed, self.contexts[0].lessons, scripts, compares, earlier)

    def _judge_probes(
        self, own: CheckResult, probe_runner: ProbeRunner, probes: tuple[str, ...]
    ) -> tuple[CheckResult, dict[str, list[Finding]], tuple[str, ...]]:
        """Judge the probes as edge inputs. Also returns the findings by project, and the probes to run again."""
        earlier = usable_probes(self.earlier_probes, MOST_EARLIER_PROBES)
        judged: dict[str, list[Finding]] = {}
        kept: tuple[str, ...] = ()
        for batch in filter(None, (earlier, tuple(probe for probe in probes if probe not in earlier))):
            try:
                found = probe_runner.judge_as_edge_inputs(batch)
            except NoEvidenceError as error:
                which = "The probes that blocked an earlier check" if batch is earlier else "The model's probes"
                sentence = f"{which} gave no result as edge inputs, because {error.reason}."
                own = replace(_not_checked(own, sentence), undecided=(sentence,) if batch is earlier else own.undecided)
                continue
            for project, findings in found.items():
                judged.setdefault(project, []).extend(findings)
            if any(finding.blocking for findings in found.values() for finding in findings):
                kept += batch
        return own, judged, kept


def _not_checked(result: CheckResult, sentence: str) -> CheckResult:
    return replace(result, not_checked=(*result.not_checked, sentence))
