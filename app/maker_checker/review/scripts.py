"""Run a model's scripts on both revisions, and cut those that show a difference down to the lines that matter.

A script is a `test:` without its expected value. With the base's result as that value, it is an ordinary criterion.
"""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from textwrap import dedent
from typing import Literal, Self

from pydantic import ValidationError

from maker_checker.change import Change
from maker_checker.contract.model import Criterion, Kind
from maker_checker.execution.context import CheckContext
from maker_checker.execution.criteria import evaluate
from maker_checker.execution.runner import Files
from maker_checker.util.text import clip, short_hash
from maker_checker.value import Value
from maker_checker.verdict.causes import at_changed_line, changed_lines
from maker_checker.verdict.observations import Observation, unclear

MOST_SCRIPTS = 15
LONGEST_SCRIPT = 3000
_MOST_IMPORTS = 10
_NO_VALUE = "'no script gives this value'"
_LONGEST_VALUE = 300
"""The runner shortens a value to this length."""
_MOST_CUTS = 25
_ROUNDS_OF_CUTS = 3
_EXPECTATION = re.compile(r"""^((?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[^"'\n])+?) *(?:->|→).*\Z""", re.MULTILINE)

Intent = Literal["asked", "not_asked", "unsure"]


class Difference(Value):
    """A script whose result on the base is not its result on the head. It is stored in a report's `model_probes`."""

    script: str
    expected: str
    """The base's result, as it is written after the arrow."""
    imports: tuple[str, ...] = ()
    path: str | None = None
    intent: Intent = "unsure"
    reason: str = ""
    judged_for: str = ""
    """A hash of the task and the contract for which `intent` holds; empty if no model has judged it."""

    @property
    def test(self) -> Criterion:
        statement = f"{self.script} -> {self.expected}"
        return Criterion(short_hash(statement, *self.imports), Kind.TEST, statement, imports=self.imports)

    @classmethod
    def parse(cls, stored: str) -> Self | None:
        try:
            return cls.model_validate_json(stored)
        except ValidationError:
            return None


def usable_script(text: str) -> str:
    """The text without its outer indentation, or nothing if it cannot be run."""
    text = dedent(text.replace("\r\n", "\n")).strip()
    return text if len(text) <= LONGEST_SCRIPT and text.replace("\n", "").replace("\t", "").isprintable() else ""


def without_expectation(text: str) -> str:
    """A usable script, from a test or from a script to which the model has added an arrow."""
    return _EXPECTATION.sub(r"\1", usable_script(text))


def result_of(seen: Observation) -> str:
    if seen.actual is None:
        return seen.evidence
    has_raised = seen.failing and seen.rule not in ("wrong-value", "did-not-raise", "equals-everything")
    return f"raises {seen.actual}" if has_raised else seen.actual


@dataclass
class ScriptRunner:
    contexts: Sequence[CheckContext]
    """One for each project that the change touches."""
    tried: dict[tuple[str, ...], str] = field(default_factory=dict)
    """What the model was told of each script with its imports."""
    compared: int = 0
    """How many of those had a result on both revisions."""
    differences: list[Difference] = field(default_factory=list)

    @property
    def change(self) -> Change:
        return self.contexts[0].change

    def run(self, script: str, imports: Sequence[str] = ()) -> str:
        """Run a script on both revisions, and describe the results. The model calls this as a tool."""
        script, names = without_expectation(script), tuple(imports)
        if not script or len(names) > _MOST_IMPORTS or not all(_is_name(name) for name in names):
            return f"Not run: a script is plain text of at most {LONGEST_SCRIPT} characters, and an import is one word."
        if (script, *names) not in self.tried:
            if len(self.tried) >= MOST_SCRIPTS:
                return f"Not run: you have used all of your {MOST_SCRIPTS} scripts."
            self.tried[script, *names] = "\n".join(
                self._run(Difference(script=script, expected=_NO_VALUE, imports=names))
            )
        return self.tried[script, *names]

    def put_first(self, scripts: Sequence[str]) -> None:
        """Run the scripts of the model's answer that it has not tried, and rank their differences above the others."""
        named = list(map(without_expectation, scripts))
        for script in named:
            if all(script != tried for tried, *_ in self.tried):
                self.run(script)
        self.differences.sort(key=lambda found: named.index(found.script) if found.script in named else len(named))

    def run_differing(self, probes: Sequence[str]) -> None:
        """Run as scripts those probes whose results differ, since a model often expects a value that neither gives."""
        scripts = [script for script in dict.fromkeys(map(without_expectation, probes)) if script]
        tests = [Difference(script=script, expected=_NO_VALUE).test for script in scripts]
        for script, old, new in zip(scripts, self.on_base(tests), self.on_head(tests), strict=True):
            if old.answers and new.answers and result_of(old) != result_of(new):
                self.run(script)

    def on_base(self, tests: Sequence[Criterion], rerun: int = 0) -> list[Observation]:
        seen = evaluate(tests, [context.base for context in self.contexts if context.base], self.change, rerun)
        return [seen[test.id] for test in tests]

    def on_head(self, tests: Sequence[Criterion], rerun: int = 0, files: Files | None = None) -> list[Observation]:
        seen = evaluate(tests, [context.head for context in self.contexts], self.change, rerun, files)
        return [at_changed_line(seen[test.id], self.change) for test in tests]

    def on_head_twice(self, tests: Sequence[Criterion]) -> list[Observation]:
        """A failure that does not repeat in the same way is unclear."""
        first = self.on_head(tests)
        failing = [test for test, seen in zip(tests, first, strict=True) if seen.failing]
        again = dict(zip(failing, self.on_head(failing, rerun=1), strict=True))
        return [
            seen if _is_same(seen, again.get(test, seen)) else unclear("a rerun ended differently")
            for test, seen in zip(tests, first, strict=True)
        ]

    def shortened(self, difference: Difference, deadline: float) -> Difference:
        """Leave out lines for as long as both results stay the same."""
        [wanted] = self.on_head([difference.test])

        def still_differing(cuts: Sequence[set[int]]) -> list[set[int]]:
            tests = {_without(difference, cut).test: cut for cut in cuts}
            passing = [test for test, old in zip(tests, self.on_base([*tests]), strict=True) if old.outcome == "passed"]
            return [tests[t] for t, new in zip(passing, self.on_head(passing), strict=True) if _is_same(new, wanted)]

        # Each try of a script that hangs would take the whole time limit.
        for _ in range(_ROUNDS_OF_CUTS if wanted.actual is not None else 0):
            if time.monotonic() > deadline or not (cuts := still_differing(_blocks(difference.script)[:_MOST_CUTS])):
                break
            together = still_differing([set[int]().union(*cuts[:end]) for end in range(len(cuts), 1, -1)])
            difference = _without(difference, (together or cuts)[0])
        return difference

    def _run(self, script: Difference) -> Iterator[str]:
        [old], [new] = self.on_base([script.test]), self.on_head([replace(script.test, traced=True)], 0, self._marked())
        for name, seen in {"old": old, "new": new}.items():
            yield f"{name} code: {clip(result_of(seen), 1000)}"
            yield from [clip(seen.detail, 1500)] if seen.detail.strip() else []
        yield f"changed lines that ran: {self._changed_lines_in(new) or 'none'}"
        if not (old.answers and new.answers and old.actual is not None):
            yield "Not compared: the script must run on the old code, and its names must exist in both."
            return
        self.compared += 1
        if len(old.actual) >= _LONGEST_VALUE:
            yield "Not compared: the old result is too long. End the script with the part that matters."
        elif result_of(old) == result_of(new):
            yield "No difference."
        else:
            yield self._record(script, old)

    def _record(self, script: Difference, old: Observation) -> str:
        # Not every class of exception can be found by its name.
        results = [old.actual or ""] if old.rule == "wrong-value" else [f"raises {old.rule}", "raises"]
        candidates = [script.but(expected=result) for result in results]
        on_base = self.on_base([candidate.test for candidate in candidates])
        held = [candidate for candidate, seen in zip(candidates, on_base, strict=True) if seen.outcome == "passed"]
        if not held:
            return (
                "Not counted: the old result must be the same in each run, and be plain data,"
                " or an exception that the last line raises."
            )
        if self.on_head([held[0].test])[0].outcome != "failed":
            return "No difference that counts."
        self.differences.append(held[0])
        return "This difference is recorded."

    def _marked(self) -> dict[str, bytes]:
        """The changed files with markers, where the runner cannot trace lines."""
        return {
            path: source.text.encode()
            for context in self.contexts
            if context.project.language != "python" and (instrumentation := context.language.instrumentation)
            for path, source in instrumentation.marked_sources(self.change, context.project).items()
        }

    def _changed_lines_in(self, seen: Observation) -> str:
        changed, ran = changed_lines(self.change), []
        by_marker = {short_hash(path): path for path in changed}
        for place, line in seen.executed:
            if place in by_marker or line in changed.get(place, ()):
                ran.append((by_marker.get(place, place), line))
        return clip(", ".join(f"{path}:{line}" for path, line in sorted(set(ran))), 2000)


def _is_name(name: str) -> bool:
    return 0 < len(name) <= 200 and name.isprintable() and " " not in name


def _is_same(one: Observation, other: Observation) -> bool:
    return (one.outcome, one.rule, one.actual) == (other.outcome, other.rule, other.actual)


def _blocks(script: str) -> list[set[int]]:
    """For each line but the last, its number with those of the lines indented below it and of a closing bracket."""
    lines = script.split("\n")
    depths = [len(line) - len(line.lstrip()) if line.strip() else LONGEST_SCRIPT for line in lines]
    blocks = []
    for start in range(len(lines) - 1):
        end = next((at for at in range(start + 1, len(lines)) if depths[at] <= depths[start]), len(lines))
        is_closed = end > start + 1 and end < len(lines) and lines[end].lstrip().startswith(tuple(")]}"))
        if end + is_closed < len(lines):
            blocks.append(set(range(start, end + is_closed)))
    return sorted(blocks, key=len, reverse=True)


def _without(difference: Difference, cut: Iterable[int]) -> Difference:
    gone = set(cut)
    lines = (line for number, line in enumerate(difference.script.split("\n")) if number not in gone)
    return difference.but(script="\n".join(lines).strip())
