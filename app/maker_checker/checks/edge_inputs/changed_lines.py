"""Trace a changed result to a changed line, from the lines that each case ran."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_

from maker_checker.checks.edge_inputs.evidence import Pair
from maker_checker.languages.instrumentation import changed_lines
from maker_checker.languages.python.changes import ChangedCode
from maker_checker.languages.python.syntax import Location

_MOST_LINES = 2000


def lines_to_trace(code: ChangedCode) -> list[tuple[str, int]]:
    """Each module and changed line. An outcome's `ran` has one bit for each, in this order."""
    files = {file.new_path: file for file in code.change.files}
    modules = ((name, files[path]) for name, path in code.head.layout.modules.items() if path in files)
    return [(name, line) for name, file in modules for line in sorted(changed_lines(file))][:_MOST_LINES]


@dataclass(frozen=True)
class LinesRun:
    lines: Sequence[tuple[str, int]]
    pairs: Sequence[Pair]
    asked_for: Sequence[Pair]
    """The calls for which the head's tests expect a result that the base does not give."""

    def is_beyond_the_tests(self, pair: Pair) -> bool:
        """Whether its likely cause is a line that none of those calls runs."""
        return (number := self._suspect(pair)) is not None and not self._tested >> number & 1

    def likely_cause(self, pair: Pair) -> Location | None:
        if (number := self._suspect(pair)) is None:
            return None
        return Location(module=self.lines[number][0], line=self.lines[number][1])

    def _suspect(self, pair: Pair) -> int | None:
        """Of the changed lines that it ran, the one most often followed by such a difference. Tested ones win ties."""
        numbers, alike, every = self._numbers(pair.head.ran), self._counts[_difference(pair)], self._counts["any"]
        return max(numbers, key=lambda n: (alike[n] / (every[n] or 1), self._tested >> n & 1), default=None)

    def _numbers(self, ran: int) -> list[int]:
        return [number for number in range(min(len(self.lines), ran.bit_length())) if ran >> number & 1]

    @cached_property
    def _tested(self) -> int:
        return reduce(or_, (pair.head.ran for pair in self.asked_for), 0)

    @cached_property
    def _counts(self) -> Mapping[object, Counter[int]]:
        """How many cases ran each line, by how their results differ."""
        counts: dict[object, Counter[int]] = defaultdict(Counter)
        for (difference, ran), cases in Counter((_difference(pair), pair.head.ran) for pair in self.pairs).items():
            for key in (difference, "any"):
                counts[key].update(dict.fromkeys(self._numbers(ran), cases))
        return counts


def _difference(pair: Pair) -> tuple[str, str] | None:
    return (pair.base.ending, pair.head.ending) if pair.base.gist != pair.head.gist else None
