"""Cases, and how each ended on one side."""

from typing import Literal

from maker_checker.core.evidence import Line
from maker_checker.core.findings import Value


class Case(Value):
    code: str
    imports: tuple[str, ...] = ()
    """Each a module, or `module:name`."""
    entry: str
    """The dotted name of the function that its last line calls."""
    origin: Literal["test", "old-test", "inner", "hints", "probe"]
    """`old-test` is a call that only the base's tests make; `inner` is one that the project made while tests ran."""
    varied: bool = False
    doubt: Literal["", "type", "option", "use"] = ""
    """Why callers may never do this: a value of another type or shape, an unheard-of option, a copy of the result."""
    output_watched: bool = False
    """The test that made the call was capturing standard output."""

    @property
    def key(self) -> tuple[str, tuple[str, ...]]:
        return self.code, self.imports


class Place(Value):
    module: str
    line: Line


class Escaped(Value):
    exception: str
    place: Place


class Recording(Value):
    calls: tuple[Case, ...] = ()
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
    frames: tuple[Place, ...] = ()
    directly: bool = True
    """The project wrote it itself, and not through a library for terminals or logs."""


class Outcome(Value):
    ending: Literal["returned", "raised", "slow", "effects", "missing"]
    value: Result | None = None
    driver: Literal["", "list", "asyncio.run"] = ""
    """What made the result of the last line do its work."""
    exception: str = ""
    parents: tuple[str, ...] = ()
    """The classes from which the exception derives, short of `Exception`."""
    message: str = ""
    explicit: bool = False
    """It came from a `raise` or an `assert`."""
    frames: tuple[Place, ...] = ()
    """The project's part of the traceback, innermost last."""
    printed: Printed | None = None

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
