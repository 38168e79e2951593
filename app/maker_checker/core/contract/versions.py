"""One contract file as a tree has it, or as an agreement remembers it."""

from dataclasses import dataclass, field
from functools import lru_cache

from maker_checker.core.change import Tree
from maker_checker.core.contract.files import read_file
from maker_checker.core.contract.model import Contract
from maker_checker.core.contract.parse import parse_contract
from maker_checker.core.contract.problems import ContractError, Problem
from maker_checker.core.contract.rules import Snapshot


@dataclass(frozen=True)
class Version:
    """A file that is missing or invalid has an empty contract and no snapshot."""

    contract: Contract = field(default_factory=Contract)
    snapshot: Snapshot | None = None
    problems: tuple[Problem, ...] = ()

    @property
    def exists(self) -> bool:
        return bool(self.snapshot or self.problems)


def load(tree: Tree, path: str) -> Version:
    try:
        found = read_file(tree, path)
        return recall(Snapshot(path=found[0], text=found[1]) if found else None)
    except ContractError as error:
        return Version(problems=error.problems)


@lru_cache(maxsize=32)  # base, head and agreement mostly hold the same text
def recall(snapshot: Snapshot | None) -> Version:
    return Version(parse_contract(snapshot.text, snapshot.path), snapshot) if snapshot else Version()
