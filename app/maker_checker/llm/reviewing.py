"""The question that a model is asked about a change. Commit messages and a Maker's words are no part of it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from maker_checker.core.change import Change
from maker_checker.core.lessons import Lessons
from maker_checker.core.report import Report
from maker_checker.core.review.answer import Review, review_of
from maker_checker.core.review.diff import ShownDiff
from maker_checker.core.review.prose import Grounds
from maker_checker.llm.prompting import Fence, task_text
from maker_checker.llm.question import Question
from maker_checker.llm.reading import Reader
from maker_checker.render import wording
from maker_checker.render.budget import fit
from maker_checker.render.safe import clip, one_line

_SKILL_BYTES = 5000
_LIST_BYTES = 10_000


@dataclass(frozen=True)
class Dossier:
    change: Change
    diff: ShownDiff
    grounds: Grounds
    executed: Report
    """The report as it would be without a model."""
    lessons: Lessons


def review_question(dossier: Dossier, try_probe: Callable[[str], str]) -> Question[Review]:
    fence, change, lessons = Fence(), dossier.change, dossier.lessons
    reader, task = Reader(change.head, fence), task_text(change.task)

    def probe(test: str) -> str:
        return fence.around("result", try_probe(test))

    skills = lessons.skills_for("checker", change.paths, task)
    material = fence.sections(
        skills="\n\n".join(clip(f"{skill.name}: {skill.description}\n{skill.body}", _SKILL_BYTES) for skill in skills),
        calibration=_list(lessons.guidance),
        corrected_scores=_list(lessons.score_examples),
        task=task,
        evidence=_list(_evidence(dossier)),
        diff=dossier.diff.text,
        files_left_out=_list(dossier.diff.left_out),
        prose_criteria="\n".join(f"- id {c.id!r}: {clip(c.description, 2000)}" for c in dossier.grounds.criteria),
    )
    return Question(
        fence.instructions("review", "tests"),
        material,
        review_of(len(dossier.grounds.criteria)),
        tools=(reader.read, reader.grep, probe),
        objections=lambda review: dossier.grounds.objections(review.judgements),
    )


def _evidence(dossier: Dossier) -> Iterator[str]:
    report, prose = dossier.executed, {criterion.id for criterion in dossier.grounds.criteria}
    yield from (f"score {row.label}: {row.value or 'not measured'}" for row in wording.score_rows(report))
    yield from (f"check {c.name}: {c.status}, {c.summary}" for c in report.checks if c.status != "skipped")
    for finding in (*report.blocking, *wording.advice(report)):
        yield f"{'blocking' if finding.blocking else 'advice'} {wording.place(finding)}: {finding.message}"
    yield from (f"criterion {c.id}: {c.status}, {c.statement}" for c in report.criteria if c.id not in prose)


def _list(lines: Iterable[str]) -> str:
    return fit(list(lines), lambda line: f"- {one_line(line, 1500)}", _LIST_BYTES)
