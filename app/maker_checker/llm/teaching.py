"""The question that words what a merged change's defects teach."""

from collections.abc import Sequence

from pydantic import Field

from maker_checker.core.findings import Value
from maker_checker.core.learning.record import Case
from maker_checker.core.review.answer import Sentence
from maker_checker.llm.prompting import Fence
from maker_checker.llm.question import Question

MOST_LESSONS = 5


class Wording(Value):
    id: Sentence
    lesson: Sentence


class Wordings(Value):
    lessons: tuple[Wording, ...] = Field(max_length=MOST_LESSONS)


def lesson_question(title: str, cases: Sequence[Case]) -> Question[Wordings]:
    fence = Fence()
    material = [fence.sections(task=title), *(fence.around("defect", _case(case)) for case in cases)]
    return Question(fence.instructions("lesson"), "\n\n".join(material).strip(), Wordings)


def _case(case: Case) -> str:
    facts = {
        "id": case.id,
        "where": case.path,
        "must hold": case.probe and case.probe.statement,
        "found": case.message,
        "fix": case.fix and f"\n{case.fix}",
    }
    return "\n".join(f"{name}: {text}" for name, text in facts.items() if text)
