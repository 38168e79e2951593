"""How sprint contracts bind a pull request, before and after they are frozen."""

from collections.abc import Iterator, Mapping

from maker_checker.core.contract.binding import Binding
from maker_checker.core.contract.edits import describe_edits
from maker_checker.core.contract.files import canonical
from maker_checker.core.contract.problems import listed
from maker_checker.core.contract.rules import Agreement, Terms
from maker_checker.core.contract.standing import AGREE, bind_file
from maker_checker.core.contract.versions import Version, recall

Sides = tuple[Version, Version]
"""One file on the base and on the head."""


def terms_of(sides: Sides) -> Terms:
    return Terms(base=sides[0].snapshot, head=sides[1].snapshot)


def path_of(terms: Terms) -> str:
    snapshot = terms.head or terms.base
    return (canonical(snapshot.path) if snapshot else None) or ""


def bind_frozen(terms: Terms, agreed: bool) -> Binding:
    path, base, head = path_of(terms), recall(terms.base), recall(terms.head)
    if agreed:
        return Binding(path, head.contract, head.contract, base.contract.allow)
    return bind_file(path, base, head)


def ignored_edits(agreement: Agreement, chosen: Mapping[str, Sides], heads: Mapping[str, Version]) -> Iterator[str]:
    """What the pull request has done to its sprint contracts since they were frozen."""
    until = f"The frozen version applies until {AGREE}."
    frozen = {path_of(terms): terms for terms in agreement.sprints}
    for path, terms in frozen.items():
        now = heads[path]
        if terms.head and not now.exists:
            yield f"`{path}` was removed after it was frozen. {until}"
        elif now.snapshot and (edits := describe_edits(recall(terms.head).contract, now.contract, additions=True)):
            yield f"`{path}` was edited after it was frozen: the edit {edits}. {until}"
        elif path not in chosen:
            yield f"This pull request no longer names `{path}`. {until}"
    if late := [path for path in chosen if path not in frozen]:
        yield f"Chosen after the sprint contract was frozen, and so ignored until {AGREE}: {listed(late)}."
