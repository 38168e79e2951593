"""Before the Maker starts on this machine: settle what done means, and put it into the branch's first commit."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from maker_checker.core.contract.encoding import MAX_BYTES
from maker_checker.core.contract.files import spellings, sprint_name, sprint_paths
from maker_checker.core.contract.parse import parse_contract
from maker_checker.core.contract.problems import ContractError
from maker_checker.core.contract.resolve import InvalidContractError, agree
from maker_checker.core.contract.task import choose_sprints
from maker_checker.core.errors import UserError
from maker_checker.core.making.names import free_sprint_path
from maker_checker.core.making.rounds import NEEDS_CONTRACT
from maker_checker.git.comparison import compare
from maker_checker.git.editing import commit_file
from maker_checker.git.tree import GitTree
from maker_checker.sandbox.folders import digest
from maker_checker.workflows.bench import Bench
from maker_checker.workflows.draft import draft_contract
from maker_checker.workflows.request import CheckRequest

_HOW = (
    "Write a few criteria into a file, such as `criteria: [{id: a, test: 'f(1) -> 2'}]`, and pass it as `--contract`."
)


class NotAgreedError(UserError):
    """A person has yet to say what done means."""


def read_contract(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        contract = parse_contract(content, str(file))
    except OSError as error:
        raise UserError(f"Cannot read the contract {file}: {error.strerror}.") from None
    except ContractError as error:
        raise InvalidContractError(error.problems) from None
    if not contract.criteria:
        raise UserError(f"The contract {file} has no criteria, so it does not say what done means.")
    return content


def confirmed_draft(request: CheckRequest, bench: Bench, confirm: Callable[[str], bool]) -> bytes:
    if not bench.models.checker_model:
        raise NotAgreedError(f"{NEEDS_CONTRACT} No Checker model is set that could draft one. {_HOW}")
    request.progress("a model is drafting the contract")
    try:
        draft = draft_contract(request.task, GitTree(request.repository, request.head), bench.models, request.cancel)
    except UserError as error:
        raise NotAgreedError(f"{NEEDS_CONTRACT} {error} {_HOW}") from None
    if confirm(draft):
        return draft.encode()
    file = bench.data_dir / "drafts" / f"{digest(draft)}.yml"
    file.parent.mkdir(exist_ok=True)
    file.write_text(draft, encoding="utf-8")
    raise NotAgreedError(f"The drafted contract was not confirmed. Edit it, then run again with `--contract {file}`.")


def with_contract(request: CheckRequest, content: bytes, root: Path) -> CheckRequest:
    """A contract that is committed already is only named. `root` is the user's checkout."""
    tree = GitTree(request.repository, request.head)
    for path in sprint_paths(tree.paths):
        if any(tree.read(spelling) == content for spelling in spellings(path)):
            # The line comes first, since an unclosed comment or fence in the task would hide it.
            description = f"Contract: {sprint_name(path)}\n\n{request.task.description}"
            return replace(request, task=replace(request.task, description=description))
    # An untracked file of the same name would stand in the way of the merge.
    path = free_sprint_path(request.task, lambda path: path in tree.paths or (root / path).exists())
    return replace(request, head=commit_file(tree, path, content, f"Agree on the contract {sprint_name(path)}\n"))


def agreed(request: CheckRequest) -> CheckRequest:
    """Whoever runs the command is the reviewer."""
    change = compare(request.repository, request.base, request.head, request.task).against_tip
    if unknown := choose_sprints(change).unknown:
        raise UserError(unknown[0])
    return replace(request, agreement=agree(change))
