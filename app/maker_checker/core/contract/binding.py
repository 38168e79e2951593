"""How one contract file binds a pull request: what of it is agreed, and what is only proposed."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from maker_checker.core.contract.model import Contract, Criterion
from maker_checker.core.contract.problems import listed
from maker_checker.core.contract.rules import Allowance


@dataclass(frozen=True)
class Binding:
    path: str
    agreed: Contract = field(default_factory=Contract)
    """The base's version, or the one that a reviewer adopted."""
    proposed: Contract = field(default_factory=Contract)
    """The pull request's version. Its additions are tried; its edits are not."""
    base_allow: tuple[str, ...] = ()
    """Only these entries can have been spent by an earlier pull request."""
    is_new: bool = False
    """There is no agreed version, so the proposed one speaks for the whole file."""
    notes: tuple[str, ...] = ()
    awaiting: tuple[str, ...] = ()

    @property
    def in_force(self) -> Contract:
        return self.proposed if self.is_new else self.agreed

    @property
    def added(self) -> tuple[Criterion, ...]:
        known = {criterion.id for criterion in self.agreed.criteria}
        return tuple(criterion for criterion in self.proposed.criteria if criterion.id not in known)

    def criteria(self) -> Iterator[tuple[Criterion, bool]]:
        """Each criterion, and whether it is agreed. Its place is the head's, where the head still has it."""
        moved = {criterion.id: criterion for criterion in self.proposed.criteria}
        for criterion in self.agreed.criteria:
            place = moved.get(criterion.id, criterion)
            yield replace(criterion, path=place.path, line=place.line), True
        yield from ((criterion, False) for criterion in self.added)

    def allowances(self, spent: Collection[str]) -> Iterator[Allowance]:
        used_up = self._used_up(spent)
        for entry in dict.fromkeys((*self.agreed.allow, *self.proposed.allow)):
            if entry not in used_up:
                yield Allowance(entry, entry in self.agreed.allow, self.path)

    def spent_notes(self, spent: Collection[str]) -> Iterator[str]:
        if used_up := self._used_up(spent):
            yield (
                f"A merged pull request has spent these `allow:` entries of `{self.path}`: {listed(used_up)}. "
                "To allow the same again, list it in a new sprint file."
            )

    def _used_up(self, spent: Collection[str]) -> list[str]:
        return [entry for entry in self.base_allow if Allowance(entry, True, self.path).key in spent]
