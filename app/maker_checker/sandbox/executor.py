"""Runs one command in one container, within the operator's limits."""

import contextlib
import json
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO, cast

from maker_checker.errors import CancelledError
from maker_checker.sandbox import folders
from maker_checker.sandbox.backend import HOME, KILLED, Backend, Launch, Platform
from maker_checker.sandbox.inside.link import MAX_STREAMS, Kind, Link, LinkError, in_background
from maker_checker.sandbox.interface import Access, Command, ExitReason, Mount, Outcome, SandboxError
from maker_checker.sandbox.network.access import INSTALL_FILES, PROXY_PORT, install_environment, write_install_files
from maker_checker.sandbox.network.proxy import Proxy
from maker_checker.sandbox.settings import MEGABYTE, SandboxSettings

Connector = Callable[[], socket.socket]
SUPERVISOR = "/opt/maker-checker/supervisor"
_START_SUPERVISOR = f"import sys; sys.path.append({SUPERVISOR!r}); from inside.supervisor import main; main()"
_MIN_FREE_BYTES = 512 << 20
_MIN_PAUSE_SECONDS = 0.2
_MAX_DELAY_SECONDS = 5
_POLL_SECONDS = 0.05
_STOP_SECONDS = 10


class Connection:
    """The host's end of the link to a container's supervisor. It sends the command and collects its output."""

    def __init__(
        self,
        link: Link,
        ports: Mapping[int, Connector],
        output_limit: int,
        on_stdout: Callable[[bytes], None] | None = None,
    ) -> None:
        self._on_stdout = on_stdout
        self._link = link
        self._ports = ports
        self._output_limit = output_limit
        self.stdout = bytearray()
        self.stderr = bytearray()
        self.started = False
        self.ending: ExitReason | None = None
        self.exit_code = KILLED
        self.finished = threading.Event()

    def start(self, request: Mapping[str, object], stdin: bytes) -> None:
        in_background(self._send_request, request, stdin)
        in_background(self._receive)

    def _send_request(self, request: Mapping[str, object], stdin: bytes) -> None:
        self._link.send(Kind.REQUEST, json.dumps({**request, "ports": list(self._ports)}).encode())
        self._link.send(Kind.STDIN, stdin)
        self._link.send(Kind.START)

    def _receive(self) -> None:
        try:
            for kind, channel, data in self._link.receive():
                self._handle(kind, channel, data)
                if self.ending:
                    break
        except (LinkError, ValueError, KeyError) as error:
            self.stderr += f"\nThe container sent something malformed: {error}\n".encode()
        finally:
            self._link.drop_streams()
            self.finished.set()
        self._link.drain()

    def _handle(self, kind: int, channel: int, data: bytes) -> None:
        match Kind(kind):
            case Kind.STARTED:
                self.started = True
            case Kind.STDOUT:
                self._collect(self.stdout, data)
                if self._on_stdout and b"\n" in data and not self.ending:
                    start = self.stdout.rfind(b"\n", 0, len(self.stdout) - len(data)) + 1
                    for line in self.stdout[start:].split(b"\n")[:-1]:
                        self._on_stdout(bytes(line))
            case Kind.STDERR:
                self._collect(self.stderr, data)
            case Kind.OPEN:
                self._open(channel, self._ports[int(data)])
            case Kind.ENDED:
                ending, exit_code = data.decode().split()
                self.exit_code, self.ending = int(exit_code), ExitReason(ending)
            case unexpected:
                raise LinkError(f"only the host sends {unexpected.name}")

    def _collect(self, output: bytearray, data: bytes) -> None:
        room = self._output_limit - len(self.stdout) - len(self.stderr)
        output += data[:room]
        if len(data) > room:
            self.ending = ExitReason.TOO_MUCH_OUTPUT

    def _open(self, channel: int, connect: Connector) -> None:
        # The supervisor keeps to MAX_STREAMS, but a stream can close there a moment before it does here.
        if len(self._link.streams) >= 2 * MAX_STREAMS:
            raise LinkError("too many connections")
        try:
            connection = connect()
        except OSError:
            in_background(self._link.send, Kind.RESET, b"", channel)
        else:
            self._link.attach(channel, connection)


class DiskWatch:
    def __init__(self, run: Path, writable: Sequence[Path], limit: int) -> None:
        self._run = run
        self._folders = [run, *writable]
        self._limit = limit
        marker = run / "started"
        marker.touch()
        self._since = marker.stat().st_ctime_ns
        self._free_at_start = shutil.disk_usage(run).free
        self._due = time.monotonic() + _MIN_PAUSE_SECONDS

    def is_due(self) -> bool:
        """Listing an environment is slow, so it can wait while the disk as a whole has lost little space."""
        if (late := time.monotonic() - self._due) < 0:
            return False
        free = shutil.disk_usage(self._run).free
        return late >= _MAX_DELAY_SECONDS or free < _MIN_FREE_BYTES or self._free_at_start - free >= self._limit / 2

    def exceeded(self) -> bool:
        began = time.monotonic()
        written = sum(folders.written_since(folder, self._since) for folder in self._folders)
        self._due = time.monotonic() + max(_MIN_PAUSE_SECONDS, 10 * (time.monotonic() - began))
        if written < self._limit:
            self._require_free_space()
        return written >= self._limit

    def _require_free_space(self) -> None:
        """Stop before the disk fills up. Listing the folders misses a file that is deleted but still open."""
        if shutil.disk_usage(self._run).free < min(_MIN_FREE_BYTES, self._free_at_start // 2):
            raise SandboxError("The data folder's disk is nearly full, so the command was stopped. Free some space.")


class Executor:
    def __init__(self, backend: Backend, settings: SandboxSettings, runs: Path) -> None:
        self._backend = backend
        self._settings = settings
        self._runs = runs

    def run(self, command: Command, platform: Platform, tools: Sequence[Mount], cancel: threading.Event) -> Outcome:
        """Run a command. `tools` are the read-only folders of the supervisor, the runner and the tools."""
        if cancel.is_set():
            raise CancelledError
        began = time.monotonic()
        env = {"PATH": command.toolchain.path, "HOME": HOME, "LANG": "C.UTF-8", "USER": "sandbox"}
        env |= {"UV_LINK_MODE": "copy", "UV_PYTHON_DOWNLOADS": "never"}  # hard links would let one edit reach the cache
        ports: dict[int, Connector] = {port: partial(_connect, path) for port, path in command.sockets.items()}
        mounts = [*tools, *_prepare_mounts(command.mounts)]
        proxy = None
        with contextlib.ExitStack() as stack:
            run = stack.enter_context(folders.run_folder(self._runs))
            if command.install:
                registries = self._backend.registries(platform)
                hosts = (*self._settings.install_hosts, *command.hosts)
                proxy = stack.enter_context(contextlib.closing(Proxy(registries, hosts, command.credentials)))
                ports[PROXY_PORT] = proxy.connect
                env |= install_environment(registries, command.credentials)
                files = write_install_files(registries, run / "install", proxy.certificate)
                mounts.append(Mount(files, INSTALL_FILES))
            supervisor = [platform.python, "-I", "-S", "-c", _START_SUPERVISOR]
            launch = stack.enter_context(self._backend.launch(platform, supervisor, mounts, run))
            connection, ending = self._supervise(command, launch, {**env, **command.env}, ports, run, cancel)
        return Outcome(
            ending=ending,
            exit_code=connection.exit_code,
            stdout=bytes(connection.stdout),
            stderr=bytes(connection.stderr),
            seconds=time.monotonic() - began,
            limit=self._describe_limit(ending, command),
            blocked_hosts=proxy.blocked_hosts() if proxy else (),
        )

    def _supervise(
        self,
        command: Command,
        launch: Launch,
        env: Mapping[str, str],
        ports: Mapping[int, Connector],
        run: Path,
        cancel: threading.Event,
    ) -> tuple[Connection, ExitReason]:
        written = [mount.source for mount in command.mounts if mount.access is Access.WRITE]
        disk = DiskWatch(run, written, self._settings.disk_mb * MEGABYTE)
        with tempfile.TemporaryFile(dir=run) as errors:
            with _run_container(launch, errors, lambda: self._backend.end_container(run)) as launcher:
                link = Link(cast(BufferedIOBase, launcher.stdout), cast(BufferedIOBase, launcher.stdin))
                connection = Connection(link, ports, self._settings.output_mb * MEGABYTE, command.on_stdout)
                connection.start(self._request(command, launch, env), command.stdin)
                ending = _wait(connection, launch, disk, self._seconds(command), cancel)
            errors.seek(0)
            launcher_error = errors.read(2000)
        if ending is ExitReason.EXITED and launch.out_of_memory(launcher.returncode):
            return connection, ExitReason.OUT_OF_MEMORY
        if ending is ExitReason.EXITED and not connection.started:
            cause = launcher_error.decode(errors="replace").strip()
            raise SandboxError(f"The {self._backend.name} sandbox did not start: {cause}")
        if ending is ExitReason.EXITED and connection.ending is None:
            connection.stderr += b"\nThe container ended before its command did.\n" + launcher_error
        return connection, ExitReason.DISK_FULL if ending is ExitReason.EXITED and disk.exceeded() else ending

    def _request(self, command: Command, launch: Launch, env: Mapping[str, str]) -> dict[str, object]:
        return {
            "argv": command.argv,
            "cwd": command.cwd,
            "env": env,
            "rlimits": {"RLIMIT_CORE": 0, "RLIMIT_FSIZE": self._settings.disk_mb * MEGABYTE, **launch.rlimits},
            "memory": self._settings.memory_mb * MEGABYTE,
            "processes": self._settings.processes,
            "sized_folders": launch.sized_folders,
        }

    def _seconds(self, command: Command) -> float:
        limit = self._settings.step_seconds
        return limit if command.seconds is None else min(command.seconds, limit)

    def _describe_limit(self, ending: ExitReason, command: Command) -> str:
        if ending is ExitReason.TIMED_OUT and self._seconds(command) < self._settings.step_seconds:
            return f"{self._seconds(command):g} seconds"
        return "" if ending is ExitReason.EXITED else self._settings.describe_limit(ending)


def _prepare_mounts(mounts: Sequence[Mount]) -> list[Mount]:
    ordered = sorted(mounts, key=lambda mount: PurePosixPath(mount.target).parts)
    for index, mount in enumerate(ordered):
        target = PurePosixPath(mount.target)
        if parents := [outer for outer in ordered[:index] if target.is_relative_to(outer.target)]:
            folders.make_mount_point(parents[-1].source, target.relative_to(parents[-1].target))
    for mount in ordered:
        # Skip scratch folders that were done before: every step reuses them, and walking an environment is slow.
        if not (mount.access is Access.SCRATCH and folders.is_owned_by_sandbox(mount.source)):
            folders.chown_to_sandbox(mount.source)
    return ordered


@contextlib.contextmanager
def _run_container(launch: Launch, errors: IO[bytes], kill: Callable[[], None]) -> Iterator[subprocess.Popen[bytes]]:
    # A separate session keeps Ctrl-C from reaching the launcher, since we handle it.
    process = subprocess.Popen(
        launch.argv,
        env=launch.env,
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        start_new_session=True,
        pass_fds=launch.handles,
    )
    reader, writer = cast(BufferedIOBase, process.stdout), cast(BufferedIOBase, process.stdin)
    try:
        yield process
    finally:
        # Closing the link ends the supervisor, and the launcher returns once the last process has gone.
        # Another thread closes it, because closing waits for a write in progress.
        closing = threading.Thread(target=_close, args=(writer,), daemon=True)
        closing.start()
        try:
            process.wait(timeout=_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
            kill()
        closing.join()
        reader.close()


def _close(writer: BufferedIOBase) -> None:
    with contextlib.suppress(BrokenPipeError):
        writer.close()


def _wait(
    connection: Connection, launch: Launch, disk: DiskWatch, seconds: float, cancel: threading.Event
) -> ExitReason:
    deadline = time.monotonic() + seconds
    while not connection.finished.wait(_POLL_SECONDS):
        if cancel.is_set():
            raise CancelledError
        if time.monotonic() >= deadline:
            return ExitReason.TIMED_OUT
        if launch.out_of_memory(None):
            return ExitReason.OUT_OF_MEMORY
        if disk.is_due() and disk.exceeded():
            return ExitReason.DISK_FULL
    return connection.ending or ExitReason.EXITED


def _connect(path: Path) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(5)
        connection.connect(str(path))
    except OSError:
        connection.close()
        raise
    connection.settimeout(None)
    return connection
