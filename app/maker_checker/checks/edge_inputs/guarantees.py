"""Say what backs the base's answer, so that another answer from the head is evidence of a bug."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from maker_checker.change import Change, text_of
from maker_checker.checks.edge_inputs.evidence import Case, Kind, Pair
from maker_checker.languages.project import Project

_PROMISE = re.compile(
    r"(?i)^(refactor|perf)(\([^)]*\))?:|\bno (functional|behaviou?r(al)?) changes?\b|\bno change (of|in) behaviou?r\b"
)
_DOCUMENT = re.compile(r"(?i)(^|/)(readme[^/]*|docs?/.*)\.(mdx?|markdown|rst)$")
_HISTORY = re.compile(r"(?i)change|history|news|release|upgrad|migrat")
_GIVES = r"[);` \t]*+(?:(?:\n[ \t]*+)?(?:#|//|=>|->|→|returns|gives)[ \t]*+[:`]?[ \t]*+)+"
_EXAMPLE = re.compile(r"(?<![\w'\"])(?!print\()([A-Za-z_]\w*\(.*?\))`?\s*(?:#|=>|->|→|returns|gives)")
_STRING = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
_UNUSUAL_NUMBER = re.compile(r"(?<![\w)\]] )-\d[\d.]*|\de[-+]?\d+|\d{5,}| \* \d+|\b(?:None|null|undefined|NaN)\b")
_OBJECT = re.compile(r"<\w+>")
_SHARE_THAT_PROMISES = 0.8
_MOST_DOCUMENTS = 200
_MOST_EXAMPLES = 60
_LONGEST_LINE = 300


def documents_of(change: Change, project: Project) -> str:
    """The head's manual, and its changed files, whose comments may hold examples too."""
    pages = (path for path in change.head.paths if _DOCUMENT.search(path) and not _HISTORY.search(path))
    paths = [*sorted(change.paths), *sorted(pages, key=lambda path: (path.count("/"), path))]
    return "\n".join(text_of(change.head, path) for path in list(filter(project.holds, paths))[:_MOST_DOCUMENTS])


def documented_calls(documents: str) -> list[str]:
    """The calls that are shown with a result, as in `slug("A b")  # "a-b"`."""
    lines = (line for line in documents.splitlines() if len(line) <= _LONGEST_LINE)
    calls = (found[1] for line in lines if (found := _EXAMPLE.search(line)))
    # One that stands in `print(...)` has that bracket too.
    balanced = (call[:-1] if call.count(")") > call.count("(") else call for call in calls)
    return list(dict.fromkeys(balanced))[:_MOST_EXAMPLES]


@dataclass(frozen=True)
class Guarantees:
    change: Change
    project: Project
    pairs: Sequence[Pair]
    adds_tests: bool

    def broken_by(self, kind: Kind, pair: Pair) -> str:
        """A sentence about the guarantee that the difference breaks. Empty if it breaks none."""
        case, base, head = pair.case, pair.base, pair.head
        if kind is Kind.ACCEPTED and not case.doubt:
            return self._promise_for(case)
        if kind not in (Kind.ROUND_TRIP, Kind.TYPE, Kind.EXCEPTION, Kind.VALUE) or case.doubt or not base.value:
            return ""
        if kind is Kind.ROUND_TRIP:
            return "No test asks for that." if self._holds_as_a_rule(case) and not self._tests_ask_for_change else ""
        if self.is_documented(pair):
            return "The documentation still shows the base's result. Restore it, or correct the example."
        if base.fits_hint and head.fits_hint is False:
            return "The declared return type does not allow that. Restore the result, or correct the type."
        # Attributes and classes are often internal, and an iterator serves most callers as well as a list.
        is_internal = case.aspect == "attribute" or _OBJECT.search(base.value.shown) or base.driver != head.driver
        return "" if is_internal else self._promise_for(case)

    def _holds_as_a_rule(self, trip: Case) -> bool:
        """Printing what was parsed often gives back only texts that are spelled in one way, which promises nothing."""
        held = self._varied_trips[trip.entry, trip.code.rpartition("\n")[2]]
        return sum(held) >= _SHARE_THAT_PROMISES * len(held)

    @cached_property
    def _varied_trips(self) -> Mapping[tuple[str, str], list[bool]]:
        """For each pair of functions, whether each variation came back on the base."""
        held = defaultdict(list)
        for pair in self.pairs:
            case, value = pair.case, pair.base.value
            if case.aspect == "round-trip" and case.varied and value and not case.doubt:
                held[case.entry, case.code.rpartition("\n")[2]].append(value.shown == case.expected)
        return held

    def _promise_for(self, case: Case) -> str:
        if self._promises_no_change and not self._tests_ask_for_change and self._is_ordinary(case):
            return "The title promises no change of behaviour. Restore the result, or add a test that asks for it."
        return ""

    def is_documented(self, pair: Pair) -> bool:
        """Whether an example shows this very call with the base's result."""
        if pair.case.aspect or pair.case.site or not pair.base.value:
            return False
        call = re.sub(r"^(\w+\.)+", "", pair.case.code)
        if _normalised(call) not in self._documents_without_spaces:
            return False
        example = rf"(?<!\w){_in_any_layout(call)}{_GIVES}{_in_any_layout(pair.base.value.shown)}(?!\w|\.\d)"
        return bool(re.search(example, self._documents))

    def _is_ordinary(self, case: Case) -> bool:
        """Whether it has no odd number, and each text has the punctuation of one that a test or a document uses."""
        return not case.varied or _traits(case.code) <= self._usual_traits[case.entry]

    @cached_property
    def _usual_traits(self) -> Mapping[str, set[str]]:
        traits: dict[str, set[str]] = defaultdict(set)
        for case in (pair.case for pair in self.pairs if not pair.case.varied):
            traits[case.entry] |= _traits(case.code)
        return traits

    @cached_property
    def _documents(self) -> str:
        return documents_of(self.change, self.project).replace("\r", "").replace('"', "'")

    @cached_property
    def _documents_without_spaces(self) -> str:
        return _normalised(self._documents)

    @cached_property
    def _promises_no_change(self) -> bool:
        return bool(_PROMISE.search(self.change.task.title))

    @cached_property
    def _tests_ask_for_change(self) -> bool:
        return self.adds_tests and any(pair.base.ending == "returned" for pair in changed_in_tests(self.pairs))


def changed_in_tests(pairs: Iterable[Pair]) -> list[Pair]:
    """The calls of the head's tests that give another result on the base."""
    tested = (pair for pair in pairs if pair.case.origin == "test" and not (pair.case.varied or pair.case.aspect))
    return [pair for pair in tested if pair.base.gist != pair.head.gist or pair.changed_state]


def _traits(code: str) -> set[str]:
    shapes = (re.sub(r"[A-Za-z\d ]+", "w", text[1:-1] or " ") for text in _STRING.findall(code))
    numbers = (re.sub(r"\d", "", found) or "large" for found in _UNUSUAL_NUMBER.findall(_STRING.sub("''", code)))
    return {*(f"text {shape}" for shape in shapes), *numbers}


def _in_any_layout(code: str) -> str:
    """A pattern that allows other spaces between the tokens, but not inside a string."""
    tokens = re.findall(rf"{_STRING.pattern}|\w+|\S", code)
    return r"[ \t]*".join(re.escape(token.replace('"', "'")) for token in tokens)


def _normalised(text: str) -> str:
    return re.sub(r"[ \t\r]", "", text).replace('"', "'")
