"""One conversation with a model: what goes in, and what comes out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from maker_checker.core.errors import UserError
from maker_checker.core.findings import Value

AnswerT = TypeVar("AnswerT", bound=Value)


@dataclass(frozen=True)
class Question(Generic[AnswerT]):
    instructions: str
    material: str
    shape: type[AnswerT]
    tools: Sequence[Callable[..., str]] = ()
    """Each is described under its name in `prompts/tools.toml`."""
    objections: Callable[[AnswerT], Sequence[str]] = lambda _answer: ()
    """The model gets one chance to meet them. Its next answer is returned as it is."""


@dataclass(frozen=True)
class Reply(Generic[AnswerT]):
    answer: AnswerT
    tokens: int


class ModelError(UserError):
    """Its message is in our own words, and fit for a public report."""

    def __init__(self, problem: str, detail: str = "", tokens: int = 0) -> None:
        super().__init__(f"The model {problem}.")
        self.detail = detail
        """What the server said, without the key. It may name an account or a host, so it is for the operator."""
        self.tokens = tokens
