"""Decide whether a difference in JavaScript blocks, warns, or is not reported."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from maker_checker.change import text_of
from maker_checker.checks.edge_inputs.evidence import Kind, Pair, frames_of, is_crash, kinds_of
from maker_checker.checks.edge_inputs.guarantees import Guarantees
from maker_checker.checks.edge_inputs.node.examples import Input, parts_of
from maker_checker.checks.edge_inputs.node.modules import Modules
from maker_checker.checks.edge_inputs.rules import CallFacts, Difference
from maker_checker.languages.node.changes import ChangedModules, Function
from maker_checker.languages.node.layout import modules_of
from maker_checker.languages.node.values import IDENTIFIER, Fields
from maker_checker.languages.python.syntax import Location

_SHARE_THAT_SPECIFIES = 0.2
_NONSENSE = re.compile(r'NaN|Invalid Date|\[object Object\]|"[^"]*undefined')
_NEEDS_BROWSER = re.compile(r"(window|document|navigator|location|self|\w+Storage|\w+Frame|[A-Z_]\w+) is not defined")
"""Also the classes of a browser, and the constants that a bundler fills in."""
_PRINTS = re.compile(r"console|stdout")
_PRINTING_NAME = re.compile(
    r"main|cli|command|print|show|display|report|log|debug|trace|help|usage|verbos", re.IGNORECASE
)


@dataclass(frozen=True)
class Tried:
    input: Input
    pair: Pair
    reached: Sequence[str]
    """The changed functions that its example ran."""


@dataclass(frozen=True)
class Classifier:
    modules: Modules
    tried: Mapping[object, Tried]
    """By the key of the case."""
    criteria: str

    @property
    def code(self) -> ChangedModules:
        return self.modules.code

    def differences(self, tried: Tried) -> Iterator[Difference]:
        pair = tried.pair
        for kind in kinds_of(pair):
            if self._is_worth_reporting(kind, tried):
                function, place = self._cause(kind, tried)
                is_asked_for = pair.case.entry in self._specified_entries or f"{tried.input.name}(" in self.criteria
                guarantee = "" if is_asked_for else self._guarantees.broken_by(kind, pair)
                may_block = kind in (Kind.CRASH, Kind.OUTPUT) or guarantee
                is_open = may_block and not self._guarantees.is_documented(pair)
                exemption = self._facts(kind, tried).exemption if is_open else ""
                yield Difference(kind, pair, function, place, exemption, guarantee)

    def _is_worth_reporting(self, kind: Kind, tried: Tried) -> bool:
        case, head = tried.pair.case, tried.pair.head
        if kind is Kind.OUTPUT:
            return self._is_stray_output(tried)
        if case.origin == "test" and not case.varied and (self.code.added_to_tests or head.ending != "returned"):
            return False  # the test says what it should give, or has set-up that a replay lacks
        if self._guarantees.is_documented(tried.pair):
            return True
        in_criteria = [line for line in self.criteria.splitlines() if f"{tried.input.name}(" in line]
        if head.frames and (
            (head.exception, head.frames[-1]) in self._raised_in_tests or head.exception in str(in_criteria)
        ):
            return False
        if _NEEDS_BROWSER.match(head.message):
            return False
        if kind is Kind.CRASH:
            return True
        if head.ending == "raised" and case.entry not in self._working_entries:
            return False
        if case.doubt or self._example_differs(tried) or not self._is_public(tried.input):
            return False
        is_asked_for = in_criteria or case.entry in self._specified_entries or self._uses_new_option(tried.input)
        return kind < Kind.VALUE or not is_asked_for

    def _is_stray_output(self, tried: Tried) -> bool:
        printed = tried.pair.head.printed
        assert printed
        file = self.code.files.get(printed.frames[-1].module)
        if not (file and printed.directly and printed.frames[-1].line in file.added_lines) or tried.pair.case.doubt:
            return False
        is_expected = _PRINTS.search(self.code.old_text(file) + self.code.added_to_tests + self.criteria)
        is_asked_for = _PRINTING_NAME.search(f"{file.new_path} {tried.input.code}")
        return self.modules.is_in_library(tried.input.root.module) and not (is_expected or is_asked_for)

    def _facts(self, kind: Kind, tried: Tried) -> CallFacts:
        case, base, head = tried.pair.case, tried.pair.base, tried.pair.head
        facts = CallFacts(
            is_valid=not case.doubt,
            means_the_same=not self._uses_new_option(tried.input),
            is_public=self._is_public(tried.input),
        )
        if kind is Kind.OUTPUT:
            return facts
        site = head.frames[-1] if head.frames else None
        is_in_old_code = site is not None and not self.code.function_at(site.module, site.line)
        return replace(
            facts,
            is_valid=facts.is_valid and not (base.value and _NONSENSE.search(base.value.shown)),
            means_the_same=facts.means_the_same and not self._example_differs(tried),
            works_here=case.entry in self._working_entries,
            is_new=not (site and is_in_old_code and (site.module, head.message) in self._old_crashes),
        )

    def _cause(self, kind: Kind, tried: Tried) -> tuple[str, Location | None]:
        """The innermost changed function of the stack; else the one that the example ran; else the one called."""
        for frame in reversed(frames_of(kind, tried.pair.head)):
            if function := self.code.function_at(frame.module, frame.line):
                return _subject(function), frame
        ran = [function for function in self.code.functions if function.short_name in tried.reached]
        outer = [each for each in ran if not any(_is_inside(each, other) for other in ran)]
        called = [function for function in ran if function.short_name == tried.input.name]
        if len(found := outer if len(outer) == 1 else called) == 1:
            return _subject(found[0]), Location(module=found[0].path, line=found[0].first)
        return self.code.folder.in_tree(tried.pair.case.entry), None

    def _is_public(self, tried: Input) -> bool:
        root = tried.root
        if any(name.startswith("_") for call in tried.calls for name in (root.export, *call.callee.members)):
            return False
        if self.modules.is_in_library(root.module):
            return self.modules.is_exported(root)
        name = (*root.members, tried.name)[0] if root.export in ("*", "default") else root.export
        if tried.origin == "hints":
            return not self.modules.mentioning(name, apart_from=root.module)
        # A caller that has changed too may have taken over a check.
        return not any(name in each.code.split() and name not in each.name.split(".") for each in self.code.functions)

    def _example_differs(self, tried: Tried) -> bool:
        source = tried.input.source
        example = self.tried[source.case.key].pair if source and source.origin == "test" else None
        return example is not None and example.base.gist[:3] != example.head.gist[:3]

    def _uses_new_option(self, tried: Input) -> bool:
        objects = (part for call in tried.calls for part in parts_of(call) if isinstance(part, Fields))
        return any(key in self._new_words for part in objects for key in part.fields)

    @cached_property
    def _guarantees(self) -> Guarantees:
        pairs = [each.pair for each in self.tried.values()]
        return Guarantees(self.code.change, self.code.project, pairs, bool(self.code.added_to_tests))

    @cached_property
    def _new_words(self) -> set[str]:
        words = set(IDENTIFIER.findall(self.code.added))
        for path in map(self.code.folder.in_tree, modules_of(self.code.folder)):
            words -= set(IDENTIFIER.findall(text_of(self.code.change.base, path)))
        return words

    @cached_property
    def _examples_of_tests(self) -> list[Pair]:
        return [each.pair for each in self.tried.values() if each.input.origin == "test" and not each.input.source]

    @cached_property
    def _raised_in_tests(self) -> set[tuple[str, Location]]:
        return {(pair.head.exception, pair.head.frames[-1]) for pair in self._examples_of_tests if pair.head.frames}

    @cached_property
    def _working_entries(self) -> set[str]:
        return {each.pair.case.entry for each in self.tried.values() if each.pair.head.ending == "returned"}

    @cached_property
    def _specified_entries(self) -> set[str]:
        """Those for which new tests expect other results all round. A small fix says little about other inputs."""
        tested = Counter(pair.case.entry for pair in self._examples_of_tests)
        differing = Counter(pair.case.entry for pair in self._examples_of_tests if pair.base.gist != pair.head.gist)
        broadly = {entry for entry, count in differing.items() if count >= _SHARE_THAT_SPECIFIES * tested[entry]}
        return broadly if self.code.added_to_tests else set()

    @cached_property
    def _old_crashes(self) -> set[tuple[str, str]]:
        crashes = filter(is_crash, (each.pair.base for each in self.tried.values()))
        return {(crash.frames[-1].module, crash.message) for crash in crashes}


def without_doubt(tried: Tried) -> Tried:
    """For an input that a declared type admits. A doubt about its example remains."""
    doubt = tried.input.source.doubt if tried.input.source else ""
    return replace(tried, pair=replace(tried.pair, case=tried.pair.case.but(doubt=doubt)))


def _subject(function: Function) -> str:
    return f"{function.path}.{function.name}"


def _is_inside(inner: Function, outer: Function) -> bool:
    return inner is not outer and inner.path == outer.path and outer.first <= inner.first and inner.last <= outer.last
