"""How building and starting an application ended, and which failures say nothing about the change."""

import re
import shlex
from collections.abc import Collection

from pydantic import Field

from maker_checker.evidence import Finished, last_line
from maker_checker.value import Value
from maker_checker.verdict.results import listed

PLACEHOLDER = "placeholder-" + "0123456789abcdef" * 3
"""For a variable that is documented with no value. It is long enough for settings that check the length of a key."""

# The likeliest first: an exception, a compiler's error, a shell's complaint.
_ERROR_LINES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"^(?!.*HaltServer)(?:\w+\.)*\w*(?:Error|Exception|ImproperlyConfigured)\b(?: \[\w+\])?: .*(?:\n(?=\w+\n).*)?",
        r"^(?!npm |.*ELIFECYCLE|error Command failed|.*\[ERROR\] (?:Worker|Shutting|Reason)).*\b(?i:error)\b.*",
        r"^.*(?:not found|No such file|Permission denied|[Cc]annot|[Mm]issing|required|must be|Failed to).*",
    )
]
_NOT_REAL = re.compile(r"change|your|example|replace|secret|xxx|<|\.\.\.", re.IGNORECASE)
_UNSET = re.compile(r"KeyError: |Field required")


class Attempt(Value):
    output: str
    variables: dict[str, str] = Field(default_factory=dict)
    """The documented variables that were set."""
    needs_network: bool = False

    @property
    def error(self) -> str:
        """The line of the output that best says what went wrong."""
        found = next(filter(None, (pattern.search(self.output) for pattern in _ERROR_LINES)), None)
        return (": ".join(found[0].strip().splitlines())[:300] if found else last_line(self.output)).rstrip(".")

    def obstacle(self, new_variables: Collection[str]) -> str:
        """Why it could not work in the sandbox, if there is such a reason."""
        if self.needs_network:
            return "it needs a server that the sandbox lacks. `services:` in the contract can start one"
        if refused := self.refused(new_variables):
            return f"it needs a real value for {listed(refused)}. `env:` in the contract can give one"
        return ""

    def refused(self, names: Collection[str]) -> list[str]:
        """The variables whose made-up value may be why it failed."""

        def is_suspect(name: str, value: str) -> bool:
            is_named = re.search(rf"\b{re.escape(name)}\b", self.output, re.IGNORECASE) or value in self.output
            return value == PLACEHOLDER or bool(is_named and _NOT_REAL.search(value))

        suspects = [name for name, value in self.variables.items() if name in names and is_suspect(name, value)]
        return [] if _UNSET.search(self.output) else suspects

    def exports(self) -> list[str]:
        return [f"export {name}={shlex.quote(value)}" for name, value in self.variables.items()]


class Build(Attempt, Finished):
    pass


class Start(Attempt):
    source: str
    status: int | None
    """The server's answer to a path that does not exist. None if it never answered."""
    ending: str
    exit_code: int | None

    @property
    def works(self) -> bool:
        return self.status is not None and self.status < 500


class Deployed(Value):
    build: Build | None = None
    starts: tuple[Start, ...] = ()
    """The commands that were tried. All but the last gave no answer."""
    required: tuple[str, ...] = ()
    """The new variables without which it does not start."""

    @property
    def running(self) -> Start | None:
        return self.starts[-1] if self.starts and self.starts[-1].status else None
