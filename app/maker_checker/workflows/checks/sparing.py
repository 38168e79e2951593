"""Spare the runs that only watch the tests those which cannot reach the change."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from maker_checker.core.checks.reach import EarlierPush, Push, Reach
from maker_checker.core.evidence import NoEvidenceError
from maker_checker.workflows.checks.tests import run_tests
from maker_checker.workflows.trial import Trial


class Watched(Protocol):
    @property
    def failing(self) -> Sequence[str]: ...


WatchedT = TypeVar("WatchedT", bound=Watched)


def with_fewer_tests(trial: Trial, watch: Callable[[Sequence[str]], WatchedT]) -> WatchedT | None:
    """`watch` is given the tests to leave out. None if the whole suite must be watched."""
    earlier = trial.head.recall(("reach", earlier_push_key(trial)), EarlierPush)
    if not earlier or not (spared := _push(trial).tests_to_spare(earlier)):
        return None
    try:
        watched = watch(spared)
    except NoEvidenceError:
        return None
    # A test that fails only here needs one that was left out.
    usual = {test.id for test in run_tests(trial.head).failures} if watched.failing else set()
    return watched if usual.issuperset(watched.failing) else None


def remember_reach(trial: Trial, reach: Reach) -> None:
    trial.head.remember(("reach", earlier_push_key(trial)), _push(trial).remembered(reach))


def earlier_push_key(trial: Trial) -> object:
    """The same for two pushes that differ only in test files and in the bodies of functions."""
    return trial.base and trial.base.tree.commit, _push(trial).frame


def _push(trial: Trial) -> Push:
    return trial.head.once("push", lambda: Push(trial.change, trial.code))
