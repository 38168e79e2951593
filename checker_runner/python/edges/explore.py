"""On the head: find the recorded calls that reach changed code, add calls made from type hints, and vary them."""

from __future__ import annotations

import contextlib
import inspect
import itertools
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Iterator
from types import FrameType
from typing import Any, NamedTuple

from ...context import Json
from .arguments import Calls
from .hints import ordinary_call
from .literals import UnwritableError, Writer
from .running import Stage, load
from .shrinking import shrink, trouble
from .variations import copies, interleaved, variations
from .worker import OutOfTimeError

_SHARE_FOR_RECORDED_CALLS = 0.5
_ALIKE_SEEDS = 2
"""How many calls of a function are varied though they run no line that others have not."""
_SHRUNK_PER_TROUBLE = 2
_MOST_VARIATIONS = 5000


class Start(NamedTuple):
    seeds: list[Json]
    """The recorded calls that are worth varying."""
    entries: set[str]
    """The functions that those call."""
    unprepared: set[str]
    """Crashes of calls that worked in the head's tests. They show only that a mock or a fixture is missing here."""


class Reach:
    """A tracer that notes which lines of changed functions run."""

    def __init__(self, spans: dict[str, list[list[int]]]) -> None:
        self.lines: set[tuple[str, int]] = set()
        self._spans = spans

    def __call__(self, frame: FrameType, event: str, _: object) -> Reach | None:
        module = frame.f_globals.get("__name__", "")
        if event == "line":
            self.lines.add((module, frame.f_lineno))
        elif event == "call":
            line = frame.f_code.co_firstlineno
            return self if any(start <= line <= end for start, end in self._spans.get(module, ())) else None
        return self


def search(request: Json) -> Iterator[Json]:
    stage, start = Stage(request), Start([], set(), set())
    complete = yield from _recorded(request, stage, start)
    uncalled = [(module, name) for module, name in request["entries"] if f"{module}.{name}" not in start.entries]
    seeds = [*start.seeds, *filter(None, (_from_hints(module, name, stage) for module, name in uncalled))]
    cases = interleaved(_family(seed, request["words"], stage) for seed in seeds)
    tried: set[str] = set()
    troubles: Counter[tuple[str, str]] = Counter()
    for case in itertools.islice(cases, _MOST_VARIATIONS):
        if (key := f"{case['code']} {case['imports']}") in tried:
            continue
        tried.add(key)
        outcome = stage.run(case)
        if (wrong := trouble(outcome)) in start.unprepared:
            continue
        yield {"case": case, "outcome": outcome}
        if wrong and not case.get("doubt"):
            troubles[case["entry"], wrong] += 1  # the base may have only some of the functions that lead there
            if troubles[case["entry"], wrong] <= _SHRUNK_PER_TROUBLE:
                yield from shrink(case, outcome, stage)
    if not complete or next(cases, None):
        raise OutOfTimeError


def _recorded(request: Json, stage: Stage, start: Start) -> Generator[Json, None, bool]:
    """Run the recorded calls as they are, and fill in `start`. Says whether all were run."""
    covered: dict[str, set[tuple[str, int]]] = defaultdict(set)
    alike: Counter[str] = Counter()
    for case in _in_turn(request["calls"]):
        if stage.share_spent > _SHARE_FOR_RECORDED_CALLS:
            return False
        reach, entry = Reach(request["spans"]), case["entry"]
        outcome = stage.run(case, tracer=reach)
        if outcome["ending"] == "raised" and case["origin"] != "old-test":
            start.unprepared.update(filter(None, [trouble(outcome)]))
        elif reach.lines and outcome["ending"] in ("returned", "raised"):
            yield {"case": case, "outcome": outcome}
        if not reach.lines or outcome["ending"] != "returned":
            continue
        alike[entry] += reach.lines <= covered[entry]
        if not reach.lines <= covered[entry] or alike[entry] <= _ALIKE_SEEDS:
            covered[entry] |= reach.lines
            start.seeds.append(case)
            start.entries.add(entry)
        if outcome["home"] in stage.modules and case["origin"] != "inner":
            yield from ({"case": copy, "outcome": stage.run(copy)} for copy in copies(case))
    return True


def _in_turn(cases: Iterable[Json]) -> Iterator[Json]:
    """Each function's shortest call first."""
    by_entry = defaultdict(list)
    for case in sorted(cases, key=lambda case: len(case["code"])):
        by_entry[case["entry"]].append(case)
    return interleaved(map(iter, by_entry.values()))


def _family(seed: Json, words: list[str], stage: Stage) -> Iterator[Json]:
    calls = Calls(stage.modules)
    if stage.run(seed, calls)["ending"] in ("returned", "raised"):
        yield seed
        yield from variations(seed, calls.found, words, stage.modules)


def _from_hints(module: str, name: str, stage: Stage) -> Json | None:
    owner_name, _, member = name.partition(".")
    owner = (load([f"{module}:{owner_name}"]) or {}).get(owner_name)
    if not (inspect.isclass(owner) or inspect.isfunction(getattr(owner, "__wrapped__", owner))):
        return None
    writer = Writer(stage.modules)
    with contextlib.suppress(UnwritableError):
        code = _ordinary_use(owner, member, writer)
        return {"code": code, "imports": sorted(writer.imports), "entry": f"{module}.{name}", "origin": "hints"}
    return None


def _ordinary_use(owner: Any, member: str, writer: Writer) -> str:
    name = writer.name(owner)
    if member in ("", "__init__", "__post_init__", "__new__"):
        return ordinary_call(name, owner, writer)
    found = inspect.getattr_static(owner, member, None)
    if isinstance(found, (staticmethod, classmethod)):
        return ordinary_call(f"{name}.{member}", getattr(owner, member), writer)
    made = f"it = {ordinary_call(name, owner, writer)}\n"
    if isinstance(found, property):
        return f"{made}it.{member}"
    if not inspect.isfunction(found) or member.startswith("_"):
        raise UnwritableError
    return made + ordinary_call(f"it.{member}", found.__get__(object()), writer)
