"""Ask the operator's model a question."""

import threading
from importlib.util import find_spec

from maker_checker.core.errors import UserError
from maker_checker.llm.question import AnswerT, Question, Reply
from maker_checker.llm.settings import ModelSettings
from maker_checker.settings import PREFIX


def ask(question: Question[AnswerT], settings: ModelSettings, cancel: threading.Event | None = None) -> Reply[AnswerT]:
    """Always a new conversation. Raises `ModelError`, `CancelledError`, and whatever a tool raises."""
    require_model(settings)
    from maker_checker.llm.conversation import converse

    return converse(question, settings, cancel or threading.Event())


def require_model(settings: ModelSettings) -> None:
    """Raises `UserError` for what is wrong before any request."""
    if not settings.checker_model:
        raise UserError(f"This needs a model. Set {PREFIX}CHECKER_MODEL.")
    if not all(map(find_spec, ("pydantic_ai", "anthropic", "openai"))):
        raise UserError(
            f"{PREFIX}CHECKER_MODEL is set, but Maker-Checker was installed without its `model` extra."
            " Install it again with that, as in `pip install '.[model]'`, or unset the variable."
        )
    if not (settings.key or settings.checker_base_url):
        variables = f"{settings.choice.provider.removesuffix('-chat').upper()}_API_KEY or {PREFIX}CHECKER_API_KEY"
        raise UserError(f"The model `{settings.checker_model}` needs a key. Set {variables}.")
    # An HTTP library would quote such a header in its error.
    if settings.key and not (settings.key.isascii() and settings.key.isprintable()):
        raise UserError("The model's key has a line break or another character that no key has. Copy it again.")
