"""The sandbox as the rest of the application uses it: commands, their mounts and their outcomes."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from maker_checker.errors import UserError
from maker_checker.sandbox.addresses import Credential

RUNNER = "/opt/maker-checker/checker_runner"
"""Where every command finds the runner package, read-only."""
TOOLS = "/opt/maker-checker/tools"
"""Read-only: `bin/` has uv and ruff; `mypy/`, `coverage/` and `pip/` can each be put on `sys.path`."""


class SandboxError(UserError):
    """The sandbox or a toolchain is not available. The checked code is never at fault."""


class Access(StrEnum):
    READ = "read"
    WRITE = "write"
    """Writes reach the host, within the disk limit."""
    SCRATCH = "scratch"
    """Writable, but the writes vanish when the command ends."""


@dataclass(frozen=True)
class Mount:
    source: Path
    """A folder under the data folder."""
    target: str
    access: Access = Access.READ


@dataclass(frozen=True)
class Toolchain:
    """The programs that a command sees: the machine's own or an image's, with one Python and our tools."""

    python: str
    """The interpreter's path inside the sandbox."""
    python_version: str
    identity: str
    """A cache key. It changes whenever an environment built with this toolchain might change."""
    path: str
    """The `PATH` inside the sandbox, with the interpreter and uv on it."""


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    toolchain: Toolchain
    mounts: tuple[Mount, ...] = ()
    cwd: str = "/tmp"
    env: Mapping[str, str] = field(default_factory=dict)
    """Extra variables. `PATH`, `HOME`, `LANG` and, for an install, the proxy's variables are already set."""
    stdin: bytes = b""
    install: bool = False
    """Whether the command may reach the package registries. Otherwise it has its own loopback and nothing else."""
    seconds: float | None = None
    """A time limit for this command. The operator's limit applies if it is lower."""
    sockets: Mapping[int, Path] = field(default_factory=dict)
    """Ports above 1023 on the command's loopback, each of which leads to a unix socket on the host."""
    hosts: tuple[str, ...] = ()
    """Further hosts that an install may reach, on top of the operator's `INSTALL_HOSTS` and written the same way."""
    credentials: tuple[Credential, ...] = ()
    """The private hosts that an install may download from. The command never sees their logins."""
    on_stdout: Callable[[bytes], None] | None = None
    """Given each whole line of standard output as it arrives, from another thread."""


class ExitReason(StrEnum):
    """Why a command stopped: it exited, or it hit one of the limits."""

    EXITED = "exited"
    TIMED_OUT = "timed_out"
    OUT_OF_MEMORY = "out_of_memory"
    TOO_MANY_PROCESSES = "too_many_processes"
    DISK_FULL = "disk_full"
    TOO_MUCH_OUTPUT = "too_much_output"


@dataclass(frozen=True)
class Outcome:
    ending: ExitReason
    exit_code: int
    stdout: bytes
    stderr: bytes
    seconds: float
    limit: str = ""
    """The limit that was hit and its setting, in words. Empty if the command exited."""
    blocked_hosts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Limit:
    name: str
    value: str
    """The amount and its setting, in words."""
    strict: bool
    """Whether the limit is exact. Otherwise use is sampled, and a command can exceed it before it is stopped."""


class Sandbox(Protocol):
    """Runs commands in containers. Thread-safe. Setting `cancel` stops the work and raises `CancelledError`."""

    @property
    def name(self) -> str: ...

    @property
    def step_seconds(self) -> float:
        """The operator's time limit for one command."""

    def limits(self) -> tuple[Limit, ...]:
        """List the limits on one command, and whether each is strict on this machine."""

    def toolchain(self, python: str | None, image: str | None, cancel: threading.Event) -> Toolchain:
        """Prepare a toolchain. `python` is a version (`3.12`) or a range (`>=3.10,<4`); the default wins if it fits."""

    def run(self, command: Command, cancel: threading.Event) -> Outcome:
        """Run a command in a new container, which is removed afterwards."""

    def copy(self, source: Path, target: Path) -> None:
        """Copy a folder that a command has written, following none of its links."""
