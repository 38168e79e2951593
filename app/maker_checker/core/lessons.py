"""What the knowledge branch contributes to one check."""

from dataclasses import dataclass

from maker_checker.core.contract.model import Criterion
from maker_checker.core.findings import Finding


@dataclass(frozen=True)
class Lessons:
    commit: str | None = None
    probes: tuple[Criterion, ...] = ()
    """Active probes. Each one's `path` is its file on the knowledge branch."""
    spent_allowances: frozenset[str] = frozenset()
    calibrating: bool = False
    problems: tuple[str, ...] = ()
    """Files on the branch that were skipped, and why."""

    def holds_back(self, finding: Finding) -> str | None:
        """The standing rule, if any, that keeps this finding out of the verdict."""
        return None

    def seen_before(self, finding: Finding) -> tuple[str, ...]:
        """The files that tell of the same kind of defect in other pull requests."""
        return ()
