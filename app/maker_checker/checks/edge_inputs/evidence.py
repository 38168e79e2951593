"""Generated calls, how each ended on one revision, and how two such outcomes differ."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from pydantic import Field

from maker_checker.languages.python.syntax import Location
from maker_checker.value import Value

_CRASHES = {
    *("IndexError", "KeyError", "AttributeError", "TypeError", "NameError", "UnboundLocalError"),
    *("ZeroDivisionError", "StopIteration", "UnicodeEncodeError", "UnicodeDecodeError"),
}
_NOT_OFFERED = ("NotImplementedError", "AttributeError")
"""Raised on purpose, these say that a feature is missing, and not that an input is wrong."""
# Other ValueErrors, such as that of int("x"), are a usual way to reject an input.
_CRASHING_VALUE_ERROR = re.compile(r"values to unpack|empty sequence|is empty|substring not found|not in list")


class Site(Value):
    """A call that a test makes, with at most one argument replaced."""

    test: str
    number: int
    """Which of the test's calls of the function it is."""
    parameter: str
    value: str


class Case(Value):
    """A few lines of code that end in one call."""

    code: str
    imports: tuple[str, ...] = ()
    """Each a module, or `module:name`."""
    entry: str
    """The dotted name of the function that its last line calls."""
    origin: Literal["test", "old-test", "inner", "hints", "probe"]
    """`old-test` is a call that only the base's tests make; `inner` is one that the project made while tests ran."""
    varied: bool = False
    doubt: Literal["", "type", "option", "use", "override"] = ""
    """Why callers may never do this: a value of another type or shape, an unheard-of option, a copy of the
    result, a subclass that overrides a method."""
    output_watched: bool = False
    """The test that made the call was capturing standard output."""
    aspect: Literal["", "round-trip", "argument", "attribute", "file"] = ""
    """What the last line looks at, if it is not the call itself."""
    expected: str = "True"
    """What a round trip gives where it holds."""
    site: Site | None = None
    """Set if it runs inside a test. Its `code` then only shows the call."""

    @property
    def key(self) -> tuple[object, ...]:
        return (self.entry, self.site, self.aspect) if self.site else (self.code, self.imports)


class Escaped(Value):
    exception: str
    place: Location


class Caller(Value):
    entry: str
    test: str


class Recording(Value):
    calls: tuple[Case, ...] = ()
    callers: tuple[Caller, ...] = ()
    """A few of the tests that call each changed function."""
    raised: tuple[Escaped, ...] = ()
    """The exceptions that reached a test."""
    failing: tuple[str, ...] = ()
    timed_out: bool = False


class Result(Value):
    type: str
    shown: str
    digest: str


class Printed(Value):
    text: str
    frames: tuple[Location, ...] = ()
    directly: bool = True
    """The project wrote it itself, and not through a library for terminals or logs."""


class Outcome(Value):
    ending: Literal["returned", "raised", "slow", "effects", "missing"]
    value: Result | None = None
    driver: Literal["", "list", "asyncio.run", "await"] = ""
    """What made the result of the last line do its work."""
    exception: str = ""
    parents: tuple[str, ...] = ()
    """The classes from which the exception derives, short of `Exception`."""
    message: str = ""
    explicit: bool = False
    """It came from a `raise` or an `assert`."""
    crashed: bool | None = None
    """Set by a runner that can tell a crash from any other exception."""
    frames: tuple[Location, ...] = ()
    """The project's part of the traceback, innermost last."""
    printed: Printed | None = None
    fits_hint: bool | None = None
    """Whether the declared return type allows the value, if it says."""
    state: Mapping[str, str] = Field(default_factory=dict)
    """Digests of what the call left: of an argument by its position, and of an attribute as `variable.name`."""
    files: Result | None = None
    """Inside a test: the contents of the files that it wrote."""
    ran: int = Field(default=0, ge=0)
    """One bit for each changed line that it ran, where the search traces them."""

    @property
    def gist(self) -> tuple[str, str, str, bool]:
        """What must repeat for a difference to count."""
        return self.ending, self.exception, self.value.digest if self.value else "", self.printed is not None


class Run(Value):
    case: Case
    outcome: Outcome


class Exploration(Value):
    runs: tuple[Run, ...]
    timed_out: bool = False
    exhausted: bool = False
    died: bool = False


class _Replayed(Value):
    outcome: Outcome


class Replay(Value):
    runs: tuple[_Replayed, ...]
    """In the order of the cases. The last ones are missing if it ended early."""
    timed_out: bool = False

    @property
    def outcomes(self) -> list[Outcome]:
        return [run.outcome for run in self.runs]


class Pass(Value):
    """One run through a watched block of lines, which starts at `line`."""

    module: str
    line: int
    raised: Outcome | None


class _WatchedCase(Value):
    passes: tuple[Pass, ...]


class Watched(Value):
    runs: tuple[_WatchedCase, ...]
    """In the order of the cases. The last ones are missing if it ended early."""


class Kind(IntEnum):
    """The kinds of difference, the most serious first."""

    CRASH = 1
    OUTPUT = 2
    NEW_CRASH = 3
    ROUND_TRIP = 4
    TYPE = 5
    SLOW = 6
    EXCEPTION = 7
    VALUE = 8
    ACCEPTED = 9
    """The base refused the input on purpose, and the head does not."""


@dataclass(frozen=True)
class Pair:
    """One case, with how it ended on the base and on the head."""

    case: Case
    base: Outcome
    head: Outcome

    @property
    def changed_state(self) -> list[str]:
        """Only of what both revisions have, since a new attribute harms no caller."""
        return [key for key, digest in self.head.state.items() if self.base.state.get(key, digest) != digest]


def is_crash(outcome: Outcome) -> bool:
    """Whether it is an exception that the code did not raise on purpose."""
    if outcome.ending != "raised" or outcome.explicit or not outcome.frames:
        return False
    if outcome.crashed is not None:
        return outcome.crashed
    if outcome.exception == "ValueError":
        return bool(_CRASHING_VALUE_ERROR.search(outcome.message))
    return outcome.exception in _CRASHES


def is_not_callable(outcome: Outcome) -> bool:
    """Whether this revision lacks the function or its parameters. The `api` check reports that."""
    return outcome.ending == "missing" or (outcome.ending == "raised" and not outcome.frames)


def kinds_of(pair: Pair) -> list[Kind]:
    base, head = pair.base, pair.head
    if pair.case.aspect == "round-trip":
        is_broken = head.ending == "raised" or (head.value is not None and head.value.shown != pair.case.expected)
        return [Kind.ROUND_TRIP] if is_broken and base.value and base.value.shown == pair.case.expected else []
    if is_not_callable(base):
        return [Kind.NEW_CRASH] if is_crash(head) else []
    if base.ending == "raised" and head.ending == "returned":
        return [Kind.ACCEPTED] if base.explicit and base.exception not in _NOT_OFFERED else []
    if base.ending == "raised":
        escapes_old_handlers = bool(head.frames) and base.exception not in (head.exception, *head.parents)
        return [Kind.EXCEPTION] if base.explicit and escapes_old_handlers else []
    if base.ending != "returned" or is_not_callable(head):
        return []
    output = [Kind.OUTPUT] if head.printed and head.printed.frames and not base.printed else []
    return output + _kinds_where_base_returned(base, head)


def _kinds_where_base_returned(base: Outcome, head: Outcome) -> list[Kind]:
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


def frames_of(kind: Kind, outcome: Outcome) -> tuple[Location, ...]:
    return outcome.printed.frames if kind is Kind.OUTPUT and outcome.printed else outcome.frames
