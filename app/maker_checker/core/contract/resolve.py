"""Decide which contract binds a pull request."""

from collections.abc import Collection

from maker_checker.core.change import Change
from maker_checker.core.contract.rules import Agreement, Rules
from maker_checker.core.errors import UserError
from maker_checker.core.findings import Finding


class InvalidContractError(UserError):
    """There are no rules to check against."""

    findings: tuple[Finding, ...]


def resolve_rules(change: Change, agreement: Agreement, spent: Collection[str] = ()) -> Rules:
    """`spent` holds the `allow:` entries, as `FILE:ENTRY`, that a merged pull request has used."""
    raise NotImplementedError


def agree(change: Change) -> Agreement:
    """Adopt the contract as it stands in the head."""
    raise NotImplementedError
