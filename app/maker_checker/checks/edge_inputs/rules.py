"""Decide whether a difference between base and head blocks, warns, or is not reported."""

import ast
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from maker_checker.checks.edge_inputs.changed_lines import LinesRun, lines_to_trace
from maker_checker.checks.edge_inputs.evidence import (
    Case,
    Kind,
    Outcome,
    Pair,
    Recording,
    frames_of,
    is_crash,
    kinds_of,
)
from maker_checker.checks.edge_inputs.guarantees import Guarantees, changed_in_tests
from maker_checker.languages.python.changes import ChangedCode
from maker_checker.languages.python.syntax import Function, Location, is_private, names_in

_PRINTING_WORDS = {"print", "pprint", "echo", "secho", "stdout"}
_PRINTING_NAME = re.compile(
    r"(^|[._])(main|cli|commands?|cmd|print\w*|pprint|echo|show|display|report|log|debug|trace|warn|say|usage|help)([._]|$)"
)
_SWITCH = re.compile(r"verbos|debug|quiet|silent|trace|progress|dry_?run|print|show|echo", re.IGNORECASE)
_MIN_DISTINCTIVE_TEXT = 4

_ERRORS_OF_MISSING_SETUP = ("AttributeError", "TypeError", "KeyError", "NameError")
_PROTOCOLS = {
    "KeyError": ("__getitem__", "__delitem__", "__missing__", "pop", "remove"),
    "IndexError": ("__getitem__", "__setitem__", "__delitem__", "pop"),
    "AttributeError": ("__getattr__",),
    "StopIteration": ("__next__",),
    "ZeroDivisionError": ("__truediv__", "__floordiv__", "__mod__"),
}


def prints(function: Function) -> bool:
    return bool(_PRINTING_WORDS & function.mentions)


def is_named_for_printing(function: Function) -> bool:
    """Whether its name or its module's suggests that it prints. The package's name does not count."""
    return bool(_PRINTING_NAME.search(f"{function.module.partition('.')[2] or function.module}.{function.node.name}"))


def prints_on_request(function: Function, line: int) -> bool:
    """Whether the line runs only under a switch such as `verbose`."""
    branches = (node for node in ast.walk(function.node) if isinstance(node, ast.If) and _holds(node, line))
    return any(_SWITCH.search(name) for branch in branches for name in names_in(branch.test))


def fixed_texts(function: Function, line: int) -> list[str]:
    """The literal parts of what the line prints."""
    calls = (node for node in ast.walk(function.node) if isinstance(node, ast.Call) and _holds(node, line))
    constants = (node.value for call in calls for node in ast.walk(call) if isinstance(node, ast.Constant))
    texts = (
        part.strip(" :") for text in constants if isinstance(text, str) for part in re.split(r"%\w|{.*?}|\n", text)
    )
    return [text for text in texts if len(text) >= _MIN_DISTINCTIVE_TEXT]


def _holds(node: ast.stmt | ast.expr, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)


@dataclass(frozen=True, kw_only=True)
class CallFacts:
    """The five things that must be true of a call, in any language, for its difference to block."""

    is_valid: bool = True
    means_the_same: bool = True
    is_public: bool = True
    works_here: bool = True
    is_new: bool = True

    @property
    def exemption(self) -> str:
        reasons = {
            "callers may never do this": self.is_valid,
            "its parameters or its tests changed, so the input may mean something else now": self.means_the_same,
            "it is a helper, and its callers may never pass this": self.is_public,
            "no call of it worked here, so it may need to be set up first": self.works_here,
            "the base crashes in the same place on other inputs": self.is_new,
        }
        return next((reason for reason, holds in reasons.items() if not holds), "")


@dataclass(frozen=True)
class Difference:
    kind: Kind
    pair: Pair
    function: str
    """The innermost changed function that it passed through; failing that, the one that was called."""
    place: Location | None
    exemption: str
    """Why it only warns, though it is a crash, is new output or breaks a guarantee."""
    guarantee: str = ""
    """What backs the base's answer."""

    @property
    def blocks(self) -> bool:
        return (self.kind in (Kind.CRASH, Kind.OUTPUT) or bool(self.guarantee)) and not self.exemption


@dataclass(frozen=True)
class Classifier:
    """Picks the differences worth reporting from all cases of one search."""

    code: ChangedCode
    recording: Recording
    """Of the head's tests."""
    criteria: str
    """The text of the contract's criteria."""
    pairs: Sequence[Pair]

    def differences(self) -> list[Difference]:
        found = (self._difference(kind, pair) for pair in self.pairs for kind in kinds_of(pair))
        return list(filter(None, found))

    def _difference(self, kind: Kind, pair: Pair) -> Difference | None:
        frames = frames_of(kind, pair.head)
        functions = [(found, place) for place in frames if (found := self.code.head.function_at(place))]
        site = functions[-1][0] if functions else None
        if (frames and not site) or self._is_not_worth_reporting(kind, pair, site):
            return None
        is_asked_for = kind is not Kind.ROUND_TRIP and self._is_specified(pair.case)
        guarantee = "" if is_asked_for else self._guarantees.broken_by(kind, pair)
        if kind is Kind.OUTPUT and site:
            exemption = self._exemption_for_output(pair, site)
        elif pair.case.doubt == "override":
            exemption = "only subclasses that override the method with its old parameters are affected"
        elif kind is Kind.CRASH or (guarantee and not self._guarantees.is_documented(pair)):
            exemption = self._facts(pair, site).exemption
        else:
            exemption = ""
        if changed := [(found, place) for found, place in functions if self.code.has_changed(found)] or functions:
            return Difference(kind, pair, changed[-1][0].name, changed[-1][1], exemption, guarantee)
        entry = self.code.head.function(pair.case.entry)
        start = Location(module=entry.module, line=entry.span[0]) if entry else None
        return Difference(kind, pair, pair.case.entry, self._lines.likely_cause(pair) or start, exemption, guarantee)

    def _is_not_worth_reporting(self, kind: Kind, pair: Pair, site: Function | None) -> bool:
        case = pair.case
        if kind is Kind.OUTPUT:
            return site is None or self._output_is_intended(pair, site)
        if site and self._exception_is_intended(pair, site):
            return True
        if kind is Kind.CRASH or self._guarantees.is_documented(pair):
            return False
        if case.doubt in ("type", "option") or any(map(is_private, case.imports)):
            return True
        if kind is Kind.EXCEPTION and case.entry not in self._working_entries:
            return "ImportError" not in (pair.head.exception, *pair.head.parents)  # else it may want a database
        if kind is Kind.NEW_CRASH:
            return not self._is_reportable_for_new_function(pair)
        if kind not in (Kind.VALUE, Kind.EXCEPTION, Kind.ACCEPTED) or is_crash(pair.head):
            return False
        return self._is_specified(case) and (self._has_criterion(case) or not self._lines.is_beyond_the_tests(pair))

    def _exception_is_intended(self, pair: Pair, site: Function) -> bool:
        exception, entry = pair.head.exception, self.code.head.function(pair.case.entry)
        documented = (ast.get_docstring(function.node) or "" for function in (site, entry) if function)
        criteria = (line for line in self.criteria.splitlines() if f"{_short_name(pair.case)}(" in line)
        return (
            (exception, pair.head.frames[-1]) in self._raised_in_tests
            or any(exception in text for text in (*documented, *criteria))
            or site.node.name in _PROTOCOLS.get(exception, ())
        )

    def _output_is_intended(self, pair: Pair, site: Function) -> bool:
        assert pair.head.printed
        place, before = pair.head.printed.frames[-1], self.code.before(site)
        expecting = self.code.added_to_tests + self.criteria
        return (
            not pair.head.printed.directly
            or place in self._captured_locations
            or pair.case.entry in self._printing_entries
            or is_named_for_printing(site)
            or (before is not None and prints(before))
            or prints_on_request(site, place.line)
            or any(text in expecting for text in fixed_texts(site, place.line))
        )

    def _is_reportable_for_new_function(self, pair: Pair) -> bool:
        entry = self.code.head.function(pair.case.entry)
        if not entry or self.code.before(entry) or pair.case.doubt:
            return False
        if _is_undefined_name(pair.head):
            return True
        # A made-up name is in no table.
        if pair.head.exception == "KeyError" or not (pair.case.origin == "hints" or self._is_public_call(pair.case)):
            return False
        return pair.case.entry in self._working_entries or pair.head.exception not in _ERRORS_OF_MISSING_SETUP

    def _is_specified(self, case: Case) -> bool:
        """Whether new tests, or the contract, say what the function now does."""
        return case.entry in self._specified_entries or self._has_criterion(case)

    def _has_criterion(self, case: Case) -> bool:
        return f"{_short_name(case)}(" in self.criteria

    def _facts(self, pair: Pair, site: Function | None) -> CallFacts:
        case, exception = pair.case, pair.head.exception
        if _is_undefined_name(pair.head) and case.doubt != "type":
            return CallFacts()
        entry = self.code.head.function(case.entry)
        before = self.code.before(entry) if entry else None
        needs_setup = exception in _ERRORS_OF_MISSING_SETUP
        return CallFacts(
            is_valid=not case.doubt or (case.doubt == "option" and not needs_setup),
            means_the_same=(not (entry and before) or entry.keeps_parameters_of(before))
            and (case.varied or case.origin != "old-test"),
            is_public=self._is_public_call(case),
            works_here=case.entry in self._working_entries or not needs_setup,
            is_new=not site or self.code.has_changed(site) or (exception, site.name) not in self._old_crashes,
        )

    def _exemption_for_output(self, pair: Pair, site: Function) -> str:
        gives_nothing = pair.base.value is not None and pair.base.value.type == "None"
        module = self.code.base.module(site.module)
        if gives_nothing and module and any(map(prints, module.functions.values())):
            return "it returns nothing and its module prints elsewhere, so this may be a message for users"
        is_public = not pair.case.varied or self._is_public_call(pair.case)
        return CallFacts(is_valid=pair.case.doubt != "type", is_public=is_public).exemption

    def _is_public_call(self, case: Case) -> bool:
        own = [name for name in case.imports if name.partition(":")[0] in self.code.head.layout.modules]
        name = _short_name(case)
        if is_private(name) or any(map(is_private, own)):
            return False
        if all(map(self.code.is_exported, own)) and (case.origin != "inner" or not self._has_changed_caller(name)):
            return True
        if case.origin in ("test", "old-test") or case.entry in self._tested_entries:
            return not self._has_changed_caller(name)  # which may have taken over a check
        return not self.code.is_used_inside(name)

    def _has_changed_caller(self, name: str) -> bool:
        old_versions = filter(None, map(self.code.before, self.code.functions.values()))
        return any(name in old.mentions and old.node.name != name for old in old_versions)

    @cached_property
    def _raised_in_tests(self) -> set[tuple[str, Location]]:
        return {(escaped.exception, escaped.place) for escaped in self.recording.raised}

    @cached_property
    def _tested_entries(self) -> set[str]:
        return {case.entry for case in self.recording.calls if case.origin == "test"}

    @cached_property
    def _captured_locations(self) -> set[Location]:
        watched = (pair.head.printed for pair in self.pairs if pair.case.output_watched)
        return {printed.frames[-1] for printed in watched if printed and printed.frames}

    @cached_property
    def _printing_entries(self) -> set[str]:
        return {pair.case.entry for pair in self.pairs if pair.base.printed}

    @cached_property
    def _working_entries(self) -> set[str]:
        return {pair.case.entry for pair in self.pairs if pair.head.ending == "returned"}

    @cached_property
    def _specified_entries(self) -> set[str]:
        return {pair.case.entry for pair in self._lines.asked_for}

    @cached_property
    def _lines(self) -> LinesRun:
        asked_for = changed_in_tests(self.pairs) if self.code.added_to_tests else []
        return LinesRun(lines_to_trace(self.code), self.pairs, asked_for)

    @cached_property
    def _guarantees(self) -> Guarantees:
        return Guarantees(self.code.change, self.code.project, self.pairs, bool(self.code.added_to_tests))

    @cached_property
    def _old_crashes(self) -> set[tuple[str, str]]:
        crashes: Iterable[Outcome] = filter(is_crash, (pair.base for pair in self.pairs))
        sites = ((crash.exception, self.code.base.function_at(crash.frames[-1])) for crash in crashes)
        return {(exception, site.name) for exception, site in sites if site}


def _short_name(case: Case) -> str:
    """The name that a caller writes."""
    return case.entry.removesuffix(".__init__").rpartition(".")[2]


def _is_undefined_name(outcome: Outcome) -> bool:
    """An undefined name is a bug for any caller, except gettext's `_`, which is often set at start-up."""
    return outcome.exception in ("NameError", "UnboundLocalError") and "'_'" not in outcome.message
