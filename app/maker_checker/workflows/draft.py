"""Have the Checker's model propose a sprint contract for a task."""

import threading

from maker_checker.core.change import Task, Tree
from maker_checker.core.errors import UserError
from maker_checker.llm.settings import ModelSettings
from maker_checker.settings import PREFIX


def draft_contract(task: Task, tree: Tree, settings: ModelSettings, cancel: threading.Event | None = None) -> str:
    """The text of a valid sprint contract. The model may read `tree`. Raises `UserError` and `CancelledError`."""
    raise UserError(f"Drafting a contract needs a model. Set {PREFIX}CHECKER_MODEL.")
