"""Which steps may start while others run."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from maker_checker.errors import CancelledError
from maker_checker.execution.slots import Owner, Slots


@pytest.fixture(autouse=True)
def busy_cores(monkeypatch):
    monkeypatch.setattr("maker_checker.execution.slots.idle_seconds", lambda: 0)


def start(pool, slots, owner, work):
    """Returns once the step has ended or is waiting."""

    def step():
        with slots.taken():
            return work()

    waiting, future = len(slots._waiting), pool.submit(owner.run, step)
    while not future.done():
        with slots._changed:
            if len(slots._waiting) > waiting:
                break
    return future


def test_a_free_slot_goes_to_the_most_urgent_step():
    slots, order = Slots(1, extra=0), []
    with ThreadPoolExecutor(3) as pool, slots.taken():
        for priority in (1, 9, 5):
            start(pool, slots, Owner(priority), lambda priority=priority: order.append(priority))

    assert order == [9, 5, 1]


@pytest.mark.parametrize(("priority", "starts"), [(1, True), (0, False), (-1, False)])
def test_only_a_more_urgent_step_joins_those_that_use_all_cores(priority, starts):
    slots = Slots(1)
    with ThreadPoolExecutor(1) as pool, slots.taken():
        assert start(pool, slots, Owner(priority), lambda: None).done() == starts


def test_any_step_starts_once_a_core_is_idle(monkeypatch):
    monkeypatch.setattr("maker_checker.execution.slots.idle_seconds", itertools.count().__next__)
    slots = Slots(1)
    with ThreadPoolExecutor(1) as pool, slots.taken():
        assert start(pool, slots, Owner(-1), lambda: "ran").result(60) == "ran"


def test_a_waiting_step_of_a_dropped_check_never_runs():
    slots, stop = Slots(1), threading.Event()
    with ThreadPoolExecutor(1) as pool, slots.taken():
        future = start(pool, slots, Owner(stop=stop), lambda: "ran")
        stop.set()

    assert isinstance(future.exception(), CancelledError)
