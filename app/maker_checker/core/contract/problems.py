"""What is wrong with a contract file, where, and how to mend it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches

from maker_checker.core.errors import UserError

MAX_PROBLEMS = 20


@dataclass(frozen=True)
class Problem:
    path: str
    line: int
    cause: str
    fix: str

    @property
    def message(self) -> str:
        return f"{self.cause} {self.fix}"

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


class ContractError(UserError):
    def __init__(self, *problems: Problem) -> None:
        self.problems = tuple(sorted(dict.fromkeys(problems), key=lambda at: (at.path, at.line)))[:MAX_PROBLEMS]
        super().__init__("\n".join(map(str, self.problems)))


class Problems:
    """Gathers the mistakes in separate parts of a file, so that a person can mend them all in one go."""

    def __init__(self) -> None:
        self._found: list[Problem] = []

    @contextmanager
    def gathered(self) -> Iterator[None]:
        try:
            yield
        except ContractError as error:
            self._found += error.problems
            if len(self._found) >= MAX_PROBLEMS:
                self.raise_any()

    def raise_any(self) -> None:
        if self._found:
            raise ContractError(*self._found)


def quoted(text: str, limit: int = 60) -> str:
    """A short piece of someone's text, marked as code for a message."""
    line = " ".join(text.encode(errors="replace").decode().replace("`", "'").split())
    return f"`{line[: limit - 1]}…`" if len(line) > limit else f"`{line or ' '}`"


def listed(names: Iterable[str], limit: int = 25) -> str:
    shown = [quoted(name) for name in names]
    return ", ".join(shown[:limit]) + (f" and {len(shown) - limit} more" if len(shown) > limit else "")


def nearest(word: str, choices: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(word[:60], list(choices), n=1, cutoff=0.7)), None)
