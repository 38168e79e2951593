"""Runs one command as the container's process 1, which no other process in it can kill or stop."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from io import BufferedIOBase, BufferedReader
from typing import Any, cast

from .link import CHUNK, MAX_STREAMS, Kind, Link, in_background
from .usage import exceeded

_MEASURE_SECONDS = 0.1
_PR_SET_DUMPABLE = 4
_CANNOT_START = 127


def main() -> None:
    if os.getpid() != 1:
        sys.exit("The supervisor must be process 1 of a container: it ends every process that it can see.")
    _shield()
    link = Link(cast(BufferedIOBase, sys.stdin.buffer), cast(BufferedIOBase, sys.stdout.buffer))
    frames = link.receive()
    parts: dict[int, list[bytes]] = {Kind.REQUEST: [], Kind.STDIN: []}
    for kind, _, data in itertools.takewhile(lambda frame: frame[0] != Kind.START, frames):
        parts[kind].append(data)
    request = json.loads(b"".join(parts[Kind.REQUEST]))
    ending, exit_code = _run(request, b"".join(parts[Kind.STDIN]), link, frames)
    link.send(Kind.ENDED, f"{ending} {exit_code}".encode())
    os._exit(0)


def _shield() -> None:
    """Keep the command, which has our uid, from interrupting or tracing us, or opening our end of the line."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with contextlib.suppress(ImportError):  # some builds of Python lack ctypes; the host trusts us with nothing
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)


def _run(request: dict[str, Any], stdin: bytes, link: Link, frames: Iterator[object]) -> tuple[str, int]:
    listeners = [socket.create_server(("127.0.0.1", port), backlog=MAX_STREAMS) for port in request["ports"]]
    link.send(Kind.STARTED)
    try:
        child = _start(request)
    except (OSError, ValueError) as error:
        link.send(Kind.STDERR, f"Cannot start {request['argv'][0]}: {error}\n".encode(errors="replace"))
        return "exited", _CANNOT_START

    in_background(_exit_with_host, frames)
    in_background(_feed, child.stdin, stdin)
    channels = itertools.count(1)
    for listener in listeners:
        in_background(_accept, listener, link, channels)
    outputs = [
        in_background(_forward, child.stdout, Kind.STDOUT, link),
        in_background(_forward, child.stderr, Kind.STDERR, link),
    ]
    result = _wait(child.pid, request)
    with contextlib.suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)  # a daemon would hold the pipes open
    for output in outputs:
        output.join()
    return result


def _start(request: dict[str, Any]) -> subprocess.Popen[bytes]:
    def restrict() -> None:
        for name, wanted in request["rlimits"].items():
            kind = getattr(resource, name)
            ceiling = resource.getrlimit(kind)[1]
            value = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
            resource.setrlimit(kind, (value, value))

    os.umask(0o022)
    child = subprocess.Popen(
        request["argv"],
        cwd=request["cwd"],
        env={**{name: value for name, value in os.environ.items() if value}, **request["env"]},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=restrict,  # safe, as no thread has started yet
    )
    # When memory runs out, the kernel should pick the command and not the worker.
    with contextlib.suppress(OSError), open(f"/proc/{child.pid}/oom_score_adj", "w") as score:  # noqa: PTH123
        score.write("1000")
    return child


def _wait(pid: int, request: dict[str, Any]) -> tuple[str, int]:
    exit_codes = [128 + signal.SIGKILL]
    done = threading.Event()

    def reap() -> None:
        while (ended := os.wait())[0] != pid:
            pass  # an orphan, which falls to process 1
        code = os.waitstatus_to_exitcode(ended[1])
        exit_codes.append(code if code >= 0 else 128 - code)
        done.set()

    in_background(reap)
    while True:
        finished = done.wait(_MEASURE_SECONDS)
        ending = exceeded(request["memory"], request["processes"], request["sized_folders"])
        if ending or finished:
            return ending or "exited", int(exit_codes[-1])


def _exit_with_host(frames: Iterator[object]) -> None:
    """The line closes when the host ends the command, and when the worker dies."""
    for _ in frames:
        pass
    os._exit(1)


def _feed(pipe: BufferedIOBase, data: bytes) -> None:
    with contextlib.suppress(BrokenPipeError), pipe:
        pipe.write(data)


def _forward(pipe: BufferedReader, kind: Kind, link: Link) -> None:
    while data := pipe.read1(CHUNK):
        link.send(kind, data)


def _accept(listener: socket.socket, link: Link, channels: Iterator[int]) -> None:
    port = str(listener.getsockname()[1]).encode()
    while True:
        connection, _ = listener.accept()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if len(link.streams) < MAX_STREAMS:
            link.attach(next(channels), connection, announce=port)
        else:
            connection.close()
