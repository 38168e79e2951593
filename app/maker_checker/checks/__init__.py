"""The checks. Each has a folder: `__init__.py` has its spec and runs its steps, and the other modules are pure."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from maker_checker.contract.model import Settings
from maker_checker.execution.context import CheckContext
from maker_checker.verdict.policy import CheckPolicy
from maker_checker.verdict.results import CheckResult

ANY_LANGUAGE = "*"


@dataclass(frozen=True, kw_only=True)
class CheckSpec(CheckPolicy):
    """All that the rest of the product knows about a check."""

    run: Mapping[str, Callable[[CheckContext], CheckResult]] = field(default_factory=dict)
    """By language. It is called for each installed project that the change touches."""
    run_once: Callable[[Sequence[CheckContext]], CheckResult] | None = None
    """In place of `run`, for a check of the whole repository. It is given every project."""
    skip: Callable[[CheckContext], str | None] = lambda _context: None
    """Why `run` does not apply to this change, if it does not."""
    is_wanted: Callable[[Settings], bool] = lambda _settings: True
    """False where the contract does not ask for a check that needs setting up. The report then leaves it out."""
    after: tuple[str, ...] = ()
    """Checks whose blocking findings it is given, in `context.blocked`, to relate its own to them."""
    cost: int = 1
    """How slow it is, from 1 to 10, until it has been timed. The slowest checks get free slots first."""
    runs_first: bool = False
    """Whether it goes before those, because others wait for it or because it is the most likely to block."""
    preview: Callable[[CheckContext, Callable[[CheckResult], None]], None] | None = None
    """A quick look for blocking findings, given a function that shows them at once. It is no part of the report."""
    prepare: Callable[[CheckContext], object] | None = None
    """Gathers the base's evidence ahead of any change."""

    def for_language(self, name: str) -> Callable[[CheckContext], CheckResult] | None:
        return self.run.get(name) or self.run.get(ANY_LANGUAGE)
