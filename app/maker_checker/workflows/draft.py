"""Have the Checker's model propose a sprint contract for a task."""

import threading

from maker_checker.core.change import Task, Tree
from maker_checker.core.errors import UserError
from maker_checker.llm.asking import ask
from maker_checker.llm.drafting import contract_text, draft_question, faults
from maker_checker.llm.settings import ModelSettings


def draft_contract(task: Task, tree: Tree, settings: ModelSettings, cancel: threading.Event | None = None) -> str:
    """The text of a valid sprint contract. The model may read `tree`. Raises `UserError` and `CancelledError`."""
    draft = ask(draft_question(task, tree), settings, cancel).answer
    if found := faults(draft):
        raise UserError(f"The model drafted no usable contract. {found[0]}")
    return contract_text(draft)
