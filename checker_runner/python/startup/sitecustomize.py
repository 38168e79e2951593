"""Python imports this as it starts, in every process of a test command."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys

TYPE_CHECKING = False  # importing `typing` would slow every process
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_LOCAL = frozenset({"", "localhost", "0.0.0.0", "::", "::1", os.uname().nodename.lower()})
_AUDITED = frozenset({"socket.connect", "socket.getaddrinfo", "socket.gethostbyname"})
_RECORDERS = {"MAKER_CHECKER_TEST_EVENTS": "recording", "MAKER_CHECKER_HTTP_SOCKET": "web.recorder"}


def _start() -> None:
    here = os.path.dirname(__file__)  # noqa: PTH120 - importing pathlib would slow every process
    sys.path[:] = [entry for entry in sys.path if entry != here]
    # A test may start a process with none of our variables.
    events_file = os.environ.get("MAKER_CHECKER_SEEN_EVENTS") or getattr(sys, "_maker_checker_events", "")
    add = _seen_writer(events_file)
    _load("coverage_recorder", [f"{here}/.."], name="_maker_checker_markers")["start"](add)
    if events_file:
        _record_network(add)
    if recorders := [module for variable, module in _RECORDERS.items() if variable in os.environ]:
        runner = _load("__main__", [f"{here}/../.."], name="_maker_checker_loader")
        runner["load_package"]()
        for module in recorders:
            importlib.import_module(f"{runner['NAME']}.python.{module}").start_recording()
    _load("sitecustomize", sys.path, name="sitecustomize")  # the one that this file hides


def _seen_writer(events_file: str) -> Callable[[str, bool], None]:
    """Return a function that writes a `seen` event, once for each test."""
    # Taken now, since tests patch these and fake the file system.
    stat, open_file, write, close, flags = os.stat, os.open, os.write, os.close, os.O_WRONLY | os.O_APPEND
    written: set[str] = set()
    size = 0
    environment = os.environ

    def add(what: str, outside_tests: bool) -> None:
        nonlocal size
        # For a worker of pytest-xdist, another process says which test runs, and is late.
        unknown = outside_tests or ("PYTEST_XDIST_WORKER" in environment and what != "network")
        owner = ', "id": ""' if unknown else ""
        line = f'{{"event": "seen", "what": "{what}"{owner}}}\n'
        try:
            if stat(events_file).st_size != size:  # another test may have begun
                written.clear()
            if line not in written:
                written.add(line)
                descriptor = open_file(events_file, flags)
                write(descriptor, line.encode())
                close(descriptor)
                size = stat(events_file).st_size
        except OSError:
            pass  # an error here would be raised in the project's code

    return add


def _record_network(add: Callable[[str, bool], None]) -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _AUDITED and _is_remote(arguments[1] if event == "socket.connect" else arguments):
            add("network", False)

    sys.addaudithook(hook)


def _is_remote(address: object) -> bool:
    """Whether an address, which starts with its host, is on another machine. That of a Unix socket is no tuple."""
    host = address[0] if isinstance(address, tuple) and address else None
    name = host.decode(errors="replace") if isinstance(host, bytes) else host
    return isinstance(name, str) and not (name.lower() in _LOCAL or name.startswith("127."))


def _load(module_name: str, path: list[str], name: str) -> dict[str, Any]:
    found = importlib.machinery.PathFinder.find_spec(module_name, path)
    spec = found and importlib.util.spec_from_file_location(name, found.origin)
    if not (spec and spec.loader):
        return {}
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return vars(module)


_start()
