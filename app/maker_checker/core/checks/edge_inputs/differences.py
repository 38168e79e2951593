"""How a case ends differently on the two sides."""

import re
from dataclasses import dataclass
from enum import IntEnum

from maker_checker.core.checks.edge_inputs.evidence import Case, Outcome, Place

_ACCIDENTS = {
    *("IndexError", "KeyError", "AttributeError", "TypeError", "NameError", "UnboundLocalError"),
    *("ZeroDivisionError", "StopIteration", "UnicodeEncodeError", "UnicodeDecodeError"),
}
# Other ValueErrors, such as that of int("x"), are a usual way to reject an input.
_ACCIDENTAL_VALUE_ERROR = re.compile(r"values to unpack|empty sequence|is empty|substring not found|not in list")


class Kind(IntEnum):
    """The most serious first."""

    CRASH = 1
    OUTPUT = 2
    NEW_CRASH = 3
    TYPE = 4
    SLOW = 5
    EXCEPTION = 6
    VALUE = 7


@dataclass(frozen=True)
class Pair:
    case: Case
    base: Outcome
    head: Outcome


def is_crash(outcome: Outcome) -> bool:
    """An exception that nobody meant to raise."""
    if outcome.ending != "raised" or outcome.explicit or not outcome.frames:
        return False
    if outcome.exception == "ValueError":
        return bool(_ACCIDENTAL_VALUE_ERROR.search(outcome.message))
    return outcome.exception in _ACCIDENTS


def is_refused(outcome: Outcome) -> bool:
    """This side has no such function, or not with these parameters. That is for the `api` check."""
    return outcome.ending == "missing" or (outcome.ending == "raised" and not outcome.frames)


def kinds_of(pair: Pair) -> list[Kind]:
    base, head = pair.base, pair.head
    if is_refused(base):
        return [Kind.NEW_CRASH] if is_crash(head) else []
    if base.ending == "raised":
        escapes_old_handlers = bool(head.frames) and base.exception not in (head.exception, *head.parents)
        return [Kind.EXCEPTION] if base.explicit and escapes_old_handlers else []
    if base.ending != "returned" or is_refused(head):
        return []
    output = [Kind.OUTPUT] if head.printed and head.printed.frames and not base.printed else []
    return output + _of_a_handled_input(base, head)


def _of_a_handled_input(base: Outcome, head: Outcome) -> list[Kind]:
    if head.ending == "raised":
        return [Kind.CRASH if is_crash(head) else Kind.EXCEPTION]
    if head.ending == "slow":
        return [Kind.SLOW]
    if not (base.value and head.value):
        return []
    if base.driver != head.driver:
        return [Kind.TYPE]
    if base.value.digest == head.value.digest:
        return []
    return [Kind.VALUE if base.value.type == head.value.type else Kind.TYPE]


def frames_of(kind: Kind, outcome: Outcome) -> tuple[Place, ...]:
    return outcome.printed.frames if kind is Kind.OUTPUT and outcome.printed else outcome.frames
