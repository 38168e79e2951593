"""One contract file as a tree has it, or as an agreement remembers it."""

from dataclasses import dataclass, field

from maker_checker.core.change import Tree
from maker_checker.core.contract.encoding import MAX_BYTES, decode
from maker_checker.core.contract.files import spellings
from maker_checker.core.contract.model import CONTRACT_FOLDER, Contract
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
        return recall(_snapshot(tree, path))
    except ContractError as error:
        return Version(problems=error.problems)


def recall(snapshot: Snapshot | None) -> Version:
    return Version(parse_contract(snapshot.text, snapshot.path), snapshot) if snapshot else Version()


def _snapshot(tree: Tree, path: str) -> Snapshot | None:
    found = [spelling for spelling in (*spellings(path), CONTRACT_FOLDER) if spelling in tree.paths]
    if not found:
        return None
    if len(found) > 1:
        raise ContractError(Problem(found[1], 1, f"`{found[0]}` exists too.", "Keep one of the two files."))
    content = tree.read(found[0], MAX_BYTES + 1)
    if content is None or found[0] == CONTRACT_FOLDER:
        cause = "Contracts are read from plain files in a plain folder, not through a link or submodule."
        raise ContractError(Problem(found[0], 1, cause, "Put the contract itself here."))
    return Snapshot(path=found[0], text=decode(content, found[0]))
