"""Search the head for calls that fail, starting from the tests' calls, from type hints or from given probes."""

from __future__ import annotations

import ast
import contextlib
import heapq
import inspect
import itertools
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ...context import Json
from ..statement import AmbiguousNameError, Binding, MissingNameError, Resolver, parse_statement
from .budget import MAX_CALLS, CountingRunner
from .round_trips import as_round_trip, copies, suits_inverse, with_inverses
from .running import import_names
from .signatures import UNDECLARED, Call, CallCollector, example_call, hint_allows
from .source import NOT_LITERAL, SourceWriter, UnwritableError, literal_value, replace_node, short_repr
from .variations import (
    Words,
    copy_and_str_cases,
    further_variations,
    interleaved,
    known_arguments,
    through_overrides,
    variations,
)
from .worker import OutOfCallsError

_SHARE_FOR_RECORDED_CALLS = 0.5
_MAX_REDUNDANT_SEEDS = 2
"""How many of a function's calls are varied even though they cover no new line."""
_MAX_SHRUNK_PER_FAILURE = 2
_MAX_SPARE_SEEDS = 40
_MAX_VARIATIONS = 5000
_MAX_FURTHER_VARIATIONS = 500
"""For each of the two later rounds, which take a sample."""
_MAX_INVERSES = 8
_MAX_OVERRIDES = 200
_MAX_SHRINK_TRIES = 80
_CALL_NODES = (ast.Module, ast.Expr, ast.Assign, ast.Call, ast.keyword, ast.Name, ast.Attribute, ast.Subscript)
_VALUE_NODES = (ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.BinOp, ast.UnaryOp)
_OPERATORS = (ast.expr_context, ast.operator, ast.unaryop)

Vary = Callable[[Json, Sequence[Call]], Iterator[Json]]


class Seeds(NamedTuple):
    cases: list[Json]
    """The recorded calls to vary."""
    spare: list[Json]
    """Those that run no line which the others do not."""
    entries: set[str]
    """The dotted names of the functions that they call."""
    setup_failures: set[str]
    """Failures of calls that worked in the head's tests, and so only lack a mock or a fixture here."""


def explore(request: Json) -> Iterator[Json]:
    """Vary the calls of the tests, of the documents and from type hints, and shrink those that fail."""
    runner, seeds = CountingRunner(request), Seeds([], [], set(), set())
    examples = _resolved(request["examples"], request, runner)
    documented = [{**case, "origin": "hints", "varied": False, "doubt": ""} for case, _ in examples]
    complete = yield from _run_recorded_calls([*documented, *request["calls"]], runner, seeds)
    uncalled = [(module, name) for module, name in request["entries"] if f"{module}.{name}" not in seeds.entries]
    originals = [*seeds.cases, *filter(None, (_seed_from_hints(module, name, runner) for module, name in uncalled))]
    originals += itertools.islice(with_inverses(request["calls"], runner), _MAX_INVERSES)
    for case in itertools.islice(through_overrides(seeds.cases, request.get("subclasses", ())), _MAX_OVERRIDES):
        if (outcome := runner.run(case)).get("exception") == "TypeError":
            yield {"case": case, "outcome": outcome}
    failures: Counter[tuple[str, str]] = Counter()
    for case, outcome in _run_variations(originals, seeds.spare, request["words"], runner):
        if "inverse" in case:
            if _is_sound(case, outcome) and suits_inverse(case, outcome):
                yield {"case": (round_trip := as_round_trip(case)), "outcome": runner.run(round_trip)}
        elif (failure := failure_key(outcome)) not in seeds.setup_failures:
            yield {"case": case, "outcome": outcome}
            if failure and not case.get("doubt"):
                failures[case["entry"], failure] += 1  # the base may have only some of the functions that lead there
                if failures[case["entry"], failure] <= _MAX_SHRUNK_PER_FAILURE:
                    yield from shrink(case, outcome, runner)
    if not complete:
        raise OutOfCallsError


def _run_variations(
    originals: list[Json], spare: list[Json], words: Words, runner: CountingRunner
) -> Iterator[tuple[Json, Json]]:
    """Try the usual edge cases. If the budget allows, go on to less likely ones, and then to the spare seeds."""
    search, usual = _Search(runner), partial(variations, words=words, modules=runner.modules)
    yield from search.run(originals, usual)
    known = known_arguments(call for seed in (*originals, *spare) for call in search.calls_of(seed) or ())
    for seeds, vary in ((originals, partial(further_variations, known=known)), (spare, usual)):
        with contextlib.suppress(OutOfCallsError):
            yield from itertools.islice(search.run(seeds, vary), _MAX_FURTHER_VARIATIONS)


class _Search:
    def __init__(self, runner: CountingRunner) -> None:
        self._runner = runner
        self._tried: set[str] = set()
        self._covered: set[tuple[str, int]] = set()

    def run(self, seeds: list[Json], vary: Vary) -> Iterator[tuple[Json, Json]]:
        """Give each seed the same share of calls. A variation that reaches a new changed line becomes a seed too."""
        numbers, runner = itertools.count(), self._runner
        sources = [(0, next(numbers), self._seed_and_variations(seed, vary)) for seed in seeds]
        while sources:
            (spent, number, source), before = heapq.heappop(sources), runner.calls
            fresh = (case for case in source if _key_of(case) not in self._tried)
            if (case := next(fresh, None)) is None:
                continue
            if len(self._tried) >= _MAX_VARIATIONS:
                raise OutOfCallsError
            self._tried.add(_key_of(case))
            outcome = runner.run(case)
            heapq.heappush(sources, (spent + runner.calls - before, number, source))
            if _is_sound(case, outcome) and not runner.lines <= self._covered:
                self._covered |= runner.lines
                if case.get("varied"):
                    heapq.heappush(sources, (spent, next(numbers), self._seed_and_variations(case, vary)))
            yield case, outcome

    def calls_of(self, seed: Json) -> list[Call] | None:
        """Return None if the seed cannot be run."""
        calls = CallCollector(self._runner.modules)
        return calls.found if self._runner.run(seed, calls)["ending"] in ("returned", "raised") else None

    def _seed_and_variations(self, seed: Json, vary: Vary) -> Iterator[Json]:
        if (calls := self.calls_of(seed)) is not None:
            yield seed
            yield from vary(seed, calls)


def _key_of(case: Json) -> str:
    return f"{case['code']} {case['imports']} {case.get('inverse')}"


def _is_sound(case: Json, outcome: Json) -> bool:
    return outcome["ending"] == "returned" and not case.get("doubt")


def _run_recorded_calls(calls: list[Json], runner: CountingRunner, seeds: Seeds) -> Generator[Json, None, bool]:
    """Run the calls unchanged and fill in `seeds`. Return whether the budget was enough for all of them."""
    covered: dict[str, set[tuple[str, int]]] = defaultdict(set)
    redundant: Counter[str] = Counter()
    for case in _interleave_by_function(calls):
        if runner.calls > _SHARE_FOR_RECORDED_CALLS * MAX_CALLS:
            return False
        outcome, lines, entry = runner.run(case), runner.lines, case["entry"]
        if outcome["ending"] == "raised" and case["origin"] in ("test", "inner"):
            seeds.setup_failures.update(filter(None, [failure_key(outcome)]))
        elif lines and outcome["ending"] in ("returned", "raised"):
            yield {"case": case, "outcome": outcome}
        if not lines or outcome["ending"] != "returned":
            continue
        redundant[entry] += lines <= covered[entry]
        is_seed = not lines <= covered[entry] or redundant[entry] <= _MAX_REDUNDANT_SEEDS
        if is_seed:
            covered[entry] |= lines
            seeds.cases.append(case)
            seeds.entries.add(entry)
        elif len(seeds.spare) < _MAX_SPARE_SEEDS:
            seeds.spare.append(case)
        if outcome["home"] in runner.modules and case["origin"] != "inner":
            uses = (*copy_and_str_cases(case), *(copies(case) if is_seed else ()))
            yield from ({"case": use, "outcome": runner.run(use)} for use in uses)
    return True


def _interleave_by_function(cases: Iterable[Json]) -> Iterator[Json]:
    """Take one call of each function in turn, the shortest first."""
    by_entry = defaultdict(list)
    for case in sorted(cases, key=lambda case: len(case["code"])):
        by_entry[case["entry"]].append(case)
    return interleaved(map(iter, by_entry.values()))


def _seed_from_hints(module: str, name: str, runner: CountingRunner) -> Json | None:
    owner_name, _, member = name.partition(".")
    owner = (import_names([f"{module}:{owner_name}"]) or {}).get(owner_name)
    if not (inspect.isclass(owner) or inspect.isfunction(getattr(owner, "__wrapped__", owner))):
        return None
    writer = SourceWriter(runner.modules)
    with contextlib.suppress(UnwritableError):
        code = _example_code(owner, member, writer)
        return {"code": code, "imports": sorted(writer.imports), "entry": f"{module}.{name}", "origin": "hints"}
    return None


def _example_code(owner: Any, member: str, writer: SourceWriter) -> str:
    name = writer.name(owner)
    if member in ("", "__init__", "__post_init__", "__new__"):
        return example_call(name, owner, writer)
    found = inspect.getattr_static(owner, member, None)
    if isinstance(found, (staticmethod, classmethod)):
        return example_call(f"{name}.{member}", getattr(owner, member), writer)
    made = f"it = {example_call(name, owner, writer)}\n"
    if isinstance(found, property):
        return f"{made}it.{member}"
    if not inspect.isfunction(found) or member.startswith("_"):
        raise UnwritableError
    return made + example_call(f"it.{member}", found.__get__(object()), writer)


def failure_key(outcome: Json) -> str | None:
    """Identify a crash or a stray print by its kind and place. Return None if the case had neither."""
    if outcome["ending"] == "raised" and outcome["frames"] and not outcome["explicit"]:
        return f"{outcome['exception']} {outcome['frames'][-1]}"
    printed = outcome.get("printed")
    return f"output {printed['frames'][-1]}" if printed and printed["frames"] else None


def shrink(case: Json, outcome: Json, runner: CountingRunner) -> Iterator[Json]:
    """Yield ever smaller cases that fail in the same place. All are kept, as the base may fail on the smallest."""
    wanted = failure_key(outcome)
    candidates = _smaller_cases(case["code"])
    for _ in range(_MAX_SHRINK_TRIES):
        if (code := next(candidates, None)) is None:
            return
        smaller = {**case, "code": code, "varied": True}
        if failure_key(result := runner.run(smaller)) == wanted:
            yield {"case": smaller, "outcome": result}
            candidates = _smaller_cases(code)


def _smaller_cases(code: str) -> Iterator[str]:
    tree = ast.parse(code)
    for statement in tree.body[:-1]:
        yield "\n".join(ast.unparse(other) for other in tree.body if other is not statement)
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        for keyword in call.keywords:
            fewer = ast.Call(call.func, call.args, [other for other in call.keywords if other is not keyword])
            yield replace_node(code, call, ast.unparse(fewer))
        for node in (*call.args, *(keyword.value for keyword in call.keywords)):
            if isinstance(value := literal_value(node), (str, bytes, list)):
                yield from (replace_node(code, node, short_repr(part)) for part in _shorter_values(value))


def _shorter_values(value: str | bytes | list[object]) -> Iterator[object]:
    size = len(value)
    while size:
        yield from (value[:start] + value[start + size :] for start in range(0, len(value), size))  # type: ignore[operator]
        size //= 2


def run_probes(request: Json) -> Iterator[Json]:
    """Run probes: calls that a model suggested, written in the syntax of a `test:` criterion."""
    runner = CountingRunner({**request, "spans": {}})
    return ({"case": case, "outcome": outcome} for case, outcome in _resolved(request["probes"], request, runner))


def _resolved(probes: list[str], request: Json, runner: CountingRunner) -> Iterator[tuple[Json, Json]]:
    """Yield each probe that calls the project as a case, with its outcome."""
    names = Resolver(Path(request["root"]), request["modules"], {})
    for probe in probes:
        if case := _probe_as_case(probe, names):
            calls = CallCollector(runner.modules)
            outcome = runner.run(case, calls)
            if calls.found:
                yield {**case, **_entry_and_doubt(case, calls.found, outcome)}, outcome


def _probe_as_case(probe: str, names: Resolver) -> Json | None:
    """Turn a probe into a case. Its expected value is dropped, because the result is compared with the base's."""
    try:
        statement = parse_statement(probe)._replace(expected=None)
        bindings = names.resolve(statement.free_names(), ())
    except (SyntaxError, ValueError, ImportError, MissingNameError, AmbiguousNameError):
        return None
    code = "\n".join(map(ast.unparse, (*statement.preparation, statement.actual)))
    imports = sorted(_import_of(binding) for binding in bindings.values() if binding.origin)
    return {"code": code, "imports": imports, "origin": "probe", "varied": True}


def _import_of(binding: Binding) -> str:
    module, _, name = binding.origin.rpartition(".")
    if not module:
        return name
    outer = (".".join(module.split(".")[:length]) for length in range(1, module.count(".") + 2))
    exporter = next((m for m in outer if getattr(sys.modules.get(m), name, None) is binding.value), module)
    return f"{exporter}:{name}"


def _entry_and_doubt(case: Json, calls: list[Call], outcome: Json) -> Json:
    callee = max(calls, key=lambda call: (call.node.lineno, -call.node.col_offset)).callee
    entry = f"{callee.__module__}.{getattr(callee, '__qualname__', type(callee).__qualname__)}"
    wrong_kind = outcome.get("exception") in ("TypeError", "AttributeError")
    plain = _only_calls_public_api(ast.parse(case["code"]), calls)
    valid = plain and all(_matches_hints(call, trust_undeclared=not wrong_kind) for call in calls)
    return {"entry": entry + ".__init__" * isinstance(callee, type), "doubt": "" if valid else "type"}


def _only_calls_public_api(tree: ast.Module, calls: list[Call]) -> bool:
    """Tell whether the code only calls the project, and neither patches it nor uses private names."""
    project_calls = {(call.node.lineno, call.node.col_offset, call.node.end_col_offset) for call in calls}
    for node in ast.walk(tree):
        if not isinstance(node, _CALL_NODES + _VALUE_NODES + _OPERATORS):
            return False
        if isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load):
            return False
        if isinstance(node, ast.Attribute) and node.attr.startswith("_"):
            return False
        if isinstance(node, ast.Call) and (node.lineno, node.col_offset, node.end_col_offset) not in project_calls:
            return False
    return True


def _matches_hints(call: Call, *, trust_undeclared: bool) -> bool:
    for node, parameter in call.arguments():
        value = literal_value(node)
        if value is NOT_LITERAL or parameter.annotation is UNDECLARED:
            if not trust_undeclared:
                return False
        elif not hint_allows(parameter.annotation, value):
            return False
    return True
