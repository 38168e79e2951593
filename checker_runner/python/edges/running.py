"""Run cases, and say how each ended: `returned`, `raised`, `slow`, `effects` (it was stopped) or `missing`."""

from __future__ import annotations

import ast
import contextlib
import dis
import functools
import inspect
import io
import itertools
import logging
import os
import pkgutil
import random
import resource
import signal
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

from ...context import Json
from ..isolation import run_isolated
from .describing import MAX_ITEMS, describe_state, try_describe
from .signatures import hint_allows, return_hint
from .source import local_name
from .worker import OutOfTimeError

CPU_SECONDS_PER_CASE = 1
_WAITING_SECONDS_PER_CASE = 10
_BYTES_PER_CASE = 512 * 2**20
WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_SIDE_EFFECT_EVENTS = {
    *(f"os.{name}" for name in ("remove", "rename", "rmdir", "mkdir", "chmod", "chown", "link", "symlink", "utime")),
    *(f"os.{name}" for name in ("truncate", "chdir", "system", "exec", "fork", "posix_spawn", "kill", "killpg")),
    *(f"socket.{name}" for name in ("connect", "bind", "sendto", "getaddrinfo", "gethostbyname")),
    "subprocess.Popen",
    "builtins.input",
}
CASE_FILE = "<case>"
_MAX_PRINTED = 200
_MAX_FRAMES = 12
_RAISE = dis.opmap["RAISE_VARARGS"]
_PARTS_OF_CALL = ast.parse("lambda callee, /, *args, **kwargs: (callee, args, kwargs)", mode="eval").body
_SECONDS_PER_PROCESS = 30

Observer = Callable[[ast.stmt, dict[str, Any]], None]


class CaseStopped(BaseException):
    """Ends a case. It is not an `Exception`, so that the project's handlers do not catch it."""


class SideEffectGuard:
    """Stops a case before it changes anything outside its process, or once it has run for too long."""

    def __init__(self) -> None:
        self.stopped = ""
        """Why the case was stopped: `effects` or `slow`. It stays set even if the project catches the exception."""
        self._active = False
        self._sleep = time.sleep
        time.sleep = self._no_sleep
        sys.addaudithook(self._audit)

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        self.stopped, self._active = "", True
        signal.signal(signal.SIGPROF, self._out_of_time)
        signal.signal(signal.SIGALRM, lambda *_: self._stop("effects"))
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_PER_CASE, 0.1)
        signal.setitimer(signal.ITIMER_REAL, _WAITING_SECONDS_PER_CASE, 0.1)
        limits = _limit_memory()
        try:
            yield
        finally:
            self._active = False
            resource.setrlimit(resource.RLIMIT_DATA, limits)
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _stop(self, why: str) -> None:
        if self._active:
            self.stopped = why
            raise CaseStopped

    def _out_of_time(self, _: int, frame: FrameType | None) -> None:
        """Stop the case unless it is importing, since a function may load a large library on its first call."""
        files = (outer.f_code.co_filename for outer, _ in traceback.walk_stack(frame))
        if "<frozen importlib._bootstrap>" not in files:
            self._stop("slow")

    def _no_sleep(self, seconds: Any) -> None:
        self._stop("effects")
        self._sleep(seconds)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if self._active and (
            event in _SIDE_EFFECT_EVENTS
            or (event == "open" and args[2] & WRITE_FLAGS and args[0] != os.devnull)
            or (event == "sqlite3.connect" and "memory" not in str(args[0]))
        ):
            self._stop("effects")


def _limit_memory() -> tuple[int, int]:
    """Make a case that uses too much memory raise `MemoryError`, not end the sandbox. Return the old limits."""
    limits = resource.getrlimit(resource.RLIMIT_DATA)
    used = int(Path("/proc/self/statm").read_bytes().split()[5]) * resource.getpagesize()
    soft = min(limit for limit in (used + _BYTES_PER_CASE, *limits) if limit != resource.RLIM_INFINITY)
    resource.setrlimit(resource.RLIMIT_DATA, (soft, limits[1]))
    return limits


class CapturedOutput(io.TextIOWrapper):
    """Replaces standard output, and records what a case prints and where its first output came from."""

    def __init__(self, modules: frozenset[str]) -> None:
        super().__init__(io.BytesIO(), encoding="utf-8", errors="replace")
        self._modules = modules
        self.printed: Json | None = None

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError("write() argument must be str")  # libraries tell text from binary streams by this
        if self.printed:
            self.printed["text"] = (self.printed["text"] + text)[:_MAX_PRINTED]
        elif text:
            stack = list(traceback.walk_stack(sys._getframe(1)))
            writer = next(name for frame, _ in stack if (name := frame.f_globals.get("__name__")) != "pprint")
            frames = _project_frames(stack[::-1], self._modules)
            self.printed = {"text": text[:_MAX_PRINTED], "frames": frames, "directly": writer in self._modules}
        return len(text)


class CaseRunner:
    """Runs cases in this process until the request's CPU time is used up."""

    def __init__(self, request: Json, guard: SideEffectGuard | None = None) -> None:
        self.modules = frozenset(request["modules"])
        self._seed = request["seed"]
        self._seconds: float = request["seconds"]
        self._spent = 0.0
        self._guard = guard or SideEffectGuard()
        self._output = CapturedOutput(self.modules)
        sys.stdout = self._output
        logging.disable()
        warnings.simplefilter("ignore")

    def run(self, case: Json, observer: Observer | None = None, tracer: Any = None, given: Json | None = None) -> Json:
        """Run a case and return its outcome. `observer` sees each statement first. Raises `OutOfTimeError`."""
        if self._spent >= self._seconds:
            raise OutOfTimeError
        names = given or import_names(case["imports"])
        if names is None:
            return {"ending": "missing"}
        started = time.process_time()
        random.seed(self._seed)
        sys.stdout, self._output.printed = self._output, None
        outcome: Json = {}
        with contextlib.suppress(CaseStopped), self._guard.active():
            sys.settrace(tracer)
            try:
                outcome.update(_execute(case["code"], names, observer, self.modules, outcome))
            except BaseException as error:  # noqa: BLE001 - whatever the code raises is the evidence
                outcome.update(self.exception_outcome(error))
            finally:
                sys.settrace(None)
        self._spent += time.process_time() - started
        return {"ending": self._guard.stopped} if self._guard.stopped else {**outcome, "printed": self._output.printed}

    def exception_outcome(self, error: BaseException) -> Json:
        if isinstance(error, MemoryError):
            return {"ending": "slow"}
        trace = error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        return {
            "ending": "raised",
            "exception": type(error).__name__,
            "parents": [parent.__name__ for parent in type(error).__mro__[1:-3]],
            "message": traceback.format_exception_only(type(error), error)[0].partition(": ")[2].strip()[:200],
            "explicit": bool(trace and trace.tb_frame.f_code.co_code[trace.tb_lasti] == _RAISE),
            "frames": _project_frames(list(traceback.walk_tb(error.__traceback__)), self.modules),
        }


def import_names(imports: Sequence[str]) -> dict[str, Any] | None:
    """Import a case's names into a new namespace. Return None if this revision lacks one of them."""
    found = {local_name(name): _resolve(name) for name in imports}
    return None if any(value is None for value in found.values()) else {**found, "__name__": "__case__"}


@functools.cache
def _resolve(name: str) -> object:
    try:
        return pkgutil.resolve_name(name)
    except BaseException:  # noqa: BLE001 - a module that cannot be imported is the `imports` check's finding
        return None


def _execute(
    code: str,
    names: dict[str, Any],
    observer: Observer | None,
    modules: frozenset[str],
    outcome: Json,
) -> Json:
    value = callee = None
    arguments: list[object] = []
    statements = ast.parse(code).body
    for statement in statements:
        if observer:
            observer(statement, names)
        if statement is not statements[-1] or not isinstance(statement, ast.Expr):
            exec(compile(ast.Module([statement], []), CASE_FILE, "exec"), names)
        elif isinstance(call := statement.value, ast.Call):
            callee, args, kwargs = _evaluate(ast.Call(_PARTS_OF_CALL, [call.func, *call.args], call.keywords), names)
            value, arguments = callee(*args, **kwargs), [*args, *kwargs.values()]
        else:
            value = _evaluate(call, names)
    if inspect.iscoroutine(value):
        import asyncio  # slow to import, and seldom needed

        outcome["driver"] = "asyncio.run"
        value = asyncio.run(value)
    if callee and not isinstance(callee, type):
        outcome["fits_hint"] = hint_allows(return_hint(callee), value)
    if isinstance(value, Iterator) and not isinstance(value, io.IOBase):
        outcome["driver"] = "list"
        items = try_describe(list(itertools.islice(value, MAX_ITEMS)))
        return {"ending": "returned", "value": items and {**items, "type": "iterator"}, "home": "builtins"}
    state = {} if "driver" in outcome else describe_state({**names, "result": value}, arguments, modules)
    return {"ending": "returned", "value": try_describe(value), "home": type(value).__module__, "state": state}


def _evaluate(node: ast.expr, names: dict[str, Any]) -> Any:
    return eval(compile(ast.fix_missing_locations(ast.Expression(node)), CASE_FILE, "eval"), names)


def _project_frames(stack: Sequence[tuple[FrameType, int]], modules: frozenset[str]) -> list[Json]:
    """Return the frames that belong to the project, innermost last."""
    return [
        {"module": frame.f_globals["__name__"], "line": line or 1}
        for frame, line in stack
        if frame.f_globals.get("__name__") in modules and not frame.f_code.co_filename.startswith("<")
    ][-_MAX_FRAMES:]


def replay(request: Json) -> Iterator[Json]:
    """Run the given cases in order. With `apart`, each runs in its own process and sees no other's state."""
    runner = CaseRunner(request)
    for case in request["cases"]:
        if request["apart"]:
            import_names(case["imports"])
            outcome = run_isolated(functools.partial(runner.run, case), _SECONDS_PER_PROCESS).answer
            yield {"outcome": outcome or {"ending": "effects"}}
        else:
            yield {"outcome": runner.run(case)}
