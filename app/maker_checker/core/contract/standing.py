"""How `contract.yml` binds a pull request."""

from dataclasses import replace

from maker_checker.core.contract.binding import Binding
from maker_checker.core.contract.edits import describe_edits
from maker_checker.core.contract.files import STANDING_PATH
from maker_checker.core.contract.model import Contract, Settings
from maker_checker.core.contract.problems import ContractError
from maker_checker.core.contract.rules import Terms
from maker_checker.core.contract.versions import Version, recall

AGREE = "`/checker agree`"


def bind_standing(base: Version, head: Version, agreed_edit: Terms | None) -> Binding:
    if agreed_edit is None:
        return bind_file(STANDING_PATH, base, head)
    if recall(agreed_edit.base).contract == base.contract:
        adopted = _bind_edit(STANDING_PATH, recall(agreed_edit.head), head)
        note = f"This pull request's version of `{STANDING_PATH}` was agreed, and applies in place of the base's."
        return replace(adopted, base_allow=base.contract.allow, notes=(note, *adopted.notes))
    # An old agreement must not hide criteria that the base has gained since.
    lapsed = bind_file(STANDING_PATH, base, head)
    note = (
        f"`{STANDING_PATH}` has changed on the base since this pull request's version was agreed, so that has lapsed."
    )
    return replace(lapsed, notes=(note, *lapsed.notes))


def bind_file(path: str, base: Version, head: Version) -> Binding:
    """The rule for any contract file that no agreement covers. Raises `ContractError` if neither side can be read."""
    if base.problems and head.problems:
        raise ContractError(*head.problems)
    if base.problems:
        repair = f"`{path}` is invalid on the base. This pull request's repair was tried, and needs {AGREE}."
        return Binding(path, proposed=head.contract, is_new=True, awaiting=(repair,))
    if base.exists:
        return _bind_edit(path, base, head)
    new = Binding(path, proposed=head.contract, is_new=True)
    if path != STANDING_PATH or head.contract.settings == Settings():
        return new
    settings = describe_edits(Contract(), Contract(settings=head.contract.settings), additions=False)
    message = (
        f"This pull request brings the first settings in `{path}`: it {settings}. They were tried, and need {AGREE}."
    )
    return replace(new, awaiting=(message,))


def _bind_edit(path: str, agreed: Version, head: Version) -> Binding:
    edits = "" if head.problems else describe_edits(agreed.contract, head.contract, additions=False)
    note = f"In `{path}`, this pull request {edits}. That takes effect after the merge, or after {AGREE}."
    return Binding(path, agreed.contract, head.contract, agreed.contract.allow, notes=(note,) if edits else ())
