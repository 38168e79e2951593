"""After a merge, have the Checker's model say what the change's defects teach."""

import threading

from maker_checker.core.learning.entries import Merged
from maker_checker.core.learning.record import Outcome, Record
from maker_checker.llm.asking import ask
from maker_checker.llm.question import ModelError
from maker_checker.llm.settings import ModelSettings
from maker_checker.llm.teaching import MOST_LESSONS, lesson_question


def with_wordings(
    merge: Merged, record: Record, settings: ModelSettings | None, cancel: threading.Event | None = None
) -> Merged:
    """Only for what blocked and was fixed. Without a model's words, the lesson is learned all the same."""
    cases = [case for case in record.examples.values() if case.blocking and case.outcome is Outcome.FIXED]
    if not (cases and settings and settings.checker_model):
        return merge
    try:
        answer = ask(lesson_question(record.title, cases[:MOST_LESSONS]), settings, cancel).answer
    except ModelError:
        return merge
    return merge.but(wordings={wording.id: wording.lesson for wording in answer.lessons})
