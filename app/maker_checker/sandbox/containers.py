"""The sandbox as its callers see it, on top of any back end."""

import threading
from pathlib import Path, PurePosixPath

from maker_checker.sandbox import folders
from maker_checker.sandbox.backend import Backend, Platform
from maker_checker.sandbox.execution import Executor
from maker_checker.sandbox.interface import Command, Ending, Limit, Mount, Outcome, SandboxError, Toolchain
from maker_checker.sandbox.settings import SandboxSettings
from maker_checker.sandbox.tools import Toolbox

_LIMIT_NAMES = {
    Ending.TIMED_OUT: "time",
    Ending.OUT_OF_MEMORY: "memory",
    Ending.TOO_MANY_PROCESSES: "processes",
    Ending.DISK_FULL: "disk",
    Ending.TOO_MUCH_OUTPUT: "output",
}


class ContainerSandbox:
    def __init__(self, backend: Backend, settings: SandboxSettings, home: Path) -> None:
        self.name = backend.name
        self.step_seconds = settings.step_seconds
        self._backend = backend
        self._settings = settings
        self._executor = Executor(backend, settings, home / "runs")
        self._toolbox = Toolbox(self._executor, home)
        self._equipped: dict[str, tuple[Platform, tuple[Mount, ...]]] = {}

    def limits(self) -> tuple[Limit, ...]:
        strict = {Ending.TIMED_OUT, Ending.TOO_MUCH_OUTPUT, *self._backend.strict_limits()}
        describe = self._settings.describe_limit
        return tuple(Limit(name, describe(ending), ending in strict) for ending, name in _LIMIT_NAMES.items())

    def toolchain(self, python: str | None, image: str | None, cancel: threading.Event) -> Toolchain:
        platform = self._backend.platform(python, image, cancel)
        toolchain, mounts = self._toolbox.equip(platform, cancel)
        self._equipped[toolchain.identity] = (platform, mounts)
        return toolchain

    def run(self, command: Command, cancel: threading.Event) -> Outcome:
        for mount in command.mounts:
            self._check(mount)
        platform, own = self._equipped[command.toolchain.identity]
        return self._executor.run(command, platform, own, cancel)

    def copy(self, source: Path, target: Path) -> None:
        folders.copy(source, target)

    def _check(self, mount: Mount) -> None:
        """A link that an earlier command left in a folder must not choose what the next one is shown."""
        source, data_dir = mount.source, self._settings.data_dir
        if data_dir not in source.parents or source.resolve() != source or not source.is_dir():
            raise SandboxError(f"Cannot mount {source}: it is not a folder under {data_dir}, reached without links.")
        target = PurePosixPath(mount.target)
        if not target.is_absolute() or ".." in target.parts:
            raise SandboxError(f"Cannot mount at {target}: it is not a plain, absolute path.")
