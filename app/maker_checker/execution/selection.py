"""Choose the tests that reach a change, for the runs that need no others. The run that gives the verdict has all."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeVar

from maker_checker.change import Change, FileChange
from maker_checker.contract.model import Mode
from maker_checker.evidence import NoEvidenceError
from maker_checker.execution.context import CheckContext, in_parallel
from maker_checker.execution.head_tests import run_with_markers
from maker_checker.languages.python.changes import ChangedCode
from maker_checker.languages.python.layout import is_test_file
from maker_checker.languages.python.syntax import outlines
from maker_checker.languages.results import TestRun
from maker_checker.value import Value

_MOST_NEIGHBOURS = 100


class EarlierPush(Value):
    seconds: float
    """How long the suite took."""
    tests: tuple[str, ...]
    """Those that failed, and then those that ran a changed statement."""
    total: int


def save_coverage(context: CheckContext, run: TestRun) -> None:
    """Keep for later pushes of this change which tests are worth running first."""
    reaching = [test for test in run.results if any(name.rpartition(":")[2].isdigit() for name in test.seen)]
    tests = dict.fromkeys(test.function for test in (*run.failures, *reaching) if not test.is_command)
    total = len({test.function for test in run.results})
    context.head.store("reach", EarlierPush(seconds=run.seconds, tests=tuple(tests), total=total), anew=True)


def earlier_push(context: CheckContext) -> EarlierPush | None:
    return context.head.load("reach", EarlierPush)


class LeftOut(Value):
    tests: tuple[str, ...] = ()


class Instrumented(Protocol):
    @property
    def failing(self) -> Sequence[str]: ...


InstrumentedT = TypeVar("InstrumentedT", bound=Instrumented)


def with_fewer_tests(context: CheckContext, run: Callable[[Sequence[str]], InstrumentedT]) -> InstrumentedT | None:
    """Call `run` with the Python tests that it may leave out. None if the whole suite must be run instead.

    It keeps those that call a changed function, and some that call its neighbours, which show how to make arguments.
    """
    if not context.code.functions or context.rules.settings.mode("coverage") is Mode.OFF:
        return None

    def attempt(left_out: Sequence[str]) -> InstrumentedT | None:
        with suppress(NoEvidenceError):
            return run(left_out) if left_out else None
        return None

    # A later push mostly leaves out the same tests, and then this run is done by the time that they are known.
    earlier = context.head.load("left out", LeftOut) or LeftOut()
    marked, _ = in_parallel(lambda: run_with_markers(context), lambda: attempt(earlier.tests))
    left_out = _left_out(marked) if marked else ()
    context.head.store("left out", LeftOut(tests=left_out), anew=True)
    if not marked or not (evidence := attempt(left_out)):
        return None
    # Many tests that fail only here need some that were left out.
    new_failures = set(evidence.failing) - {test.id for test in marked.failures}
    return evidence if 10 * len(new_failures) <= len(marked.results) - len(left_out) else None


def _left_out(marked: TestRun) -> tuple[str, ...]:
    reaching, near = (
        [test.id for test in marked.results if any(name.endswith(ending) for name in test.seen)]
        for ending in (":changed", ":other")
    )
    kept = {*reaching, *sorted(set(near) - set(reaching))[:_MOST_NEIGHBOURS]}
    if not kept or (not reaching and any(name.endswith(":changed") for name in marked.seen_outside_tests)):
        return ()
    # A test that fails may get further without the markers.
    return tuple(sorted(test.id for test in marked.results if test.id not in kept and not test.failing))


@dataclass(frozen=True)
class PushSummary:
    change: Change
    code: ChangedCode

    @cached_property
    def structure(self) -> Mapping[str, object]:
        """All of the change but its test files and the bodies of its functions. Two pushes compare if it is equal."""
        structure: dict[str, object] = {}
        modules = set(self.code.head.layout.modules.values())
        for file in self.change.files:
            both = outlines(file, self.change) if file.new_path in modules else None
            if both and both[0] != both[1]:
                structure[file.new_path or ""] = both[1]
            elif not both:
                structure |= {path: self._digest(path) for path in _paths(file) if not is_test_file(path)}
        return structure

    def _digest(self, path: str) -> str:
        content = self.change.head.read(path)
        return "" if content is None else hashlib.sha256(content).hexdigest()


def _paths(file: FileChange) -> Iterator[str]:
    return filter(None, (file.old_path, file.new_path))


def earlier_push_key(context: CheckContext) -> object:
    """The same for two pushes that differ only in test files and in the bodies of functions."""
    return context.base and context.base.tree.commit, PushSummary(context.change, context.code).structure
