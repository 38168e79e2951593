"""Choose the differences to confirm, turn the confirmed ones into findings, and say what was not searched."""

import ast
import re
import shlex
import textwrap
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from enum import Enum

from maker_checker.checks.edge_inputs.evidence import Case, Exploration, Kind, Outcome, Pair, Recording
from maker_checker.checks.edge_inputs.rules import Difference
from maker_checker.languages.python.changes import ChangedCode
from maker_checker.report import Finding
from maker_checker.util.text import code_span, here_document
from maker_checker.verdict.results import CheckResult, counted, listed, skipped

_EXAMPLES_PER_FINDING = 3
_MOST_CONFIRMED = 20
_MOST_CHANGED_VALUES = 4
_MOST_QUOTED = 200
_DRIVEN = {"": "a plain value", "list": "an iterator", "asyncio.run": "a coroutine", "await": "a promise"}
_RULES = {
    Kind.OUTPUT: "new-output",
    Kind.ROUND_TRIP: "broken-round-trip",
    Kind.TYPE: "changed-type",
    Kind.SLOW: "slow",
    Kind.VALUE: "changed-value",
    Kind.ACCEPTED: "newly-accepted",
}
_OF_VALUES = (Kind.VALUE, Kind.TYPE, Kind.ROUND_TRIP)
_CHANGES = {
    "argument": "leaves its argument in another state",
    "attribute": "leaves another value in an attribute",
    "file": "writes other files",
}


def shortlist(differences: Iterable[Difference], each: int = _EXAMPLES_PER_FINDING) -> list[Difference]:
    """The differences to confirm: a few per finding, since the smallest may depend on the cases before it."""
    groups = defaultdict(list)
    for difference in sorted(differences, key=_rank):
        groups[_rule(difference), difference.function].append(difference)
    return [example for group in list(groups.values())[:_MOST_CONFIRMED] for example in group[:each]]


def repeats(difference: Difference, base: Sequence[Outcome], head: Sequence[Outcome]) -> bool:
    """Whether new processes saw the same. A crash or new output counts even where the value is left to chance."""
    exact = difference.kind in _OF_VALUES

    def same(one: Outcome, other: Outcome) -> bool:
        if exact:
            return one.gist == other.gist
        return (one.ending, one.exception, bool(one.printed)) == (other.ending, other.exception, bool(other.printed))

    pair = difference.pair
    return all(same(pair.base, again) for again in base) and all(same(pair.head, again) for again in head)


def findings_of(
    confirmed: Iterable[Difference], code: ChangedCode, in_test: Callable[[Case], str] = lambda _case: ""
) -> tuple[Finding, ...]:
    """`in_test` gives the reproduction of a case that runs inside a test."""
    found = ((difference.pair.case, _finding(difference, code)) for difference in to_report(confirmed))
    return tuple(
        finding.but(reproduce=in_test(case), probe=None, probe_imports=()) if case.site else finding
        for case, finding in found
    )


def to_report(confirmed: Iterable[Difference]) -> list[Difference]:
    """The best example for each finding."""
    best: dict[tuple[str, str], Difference] = {}
    for difference in sorted(confirmed, key=_rank):
        best.setdefault((_rule(difference), difference.function), difference)
    others = [found for found in best.values() if found.kind < Kind.VALUE or found.blocks]
    named, places = {found.function for found in others}, {found.place for found in others}
    by_cause: dict[object, Difference] = {}
    for found in best.values():
        if found.function not in named or found.place not in places:
            by_cause.setdefault(found.place or found.function, found)
    return [*others, *[found for found in by_cause.values() if found not in others][:_MOST_CHANGED_VALUES]]


def _rank(difference: Difference) -> tuple[bool, bool, Kind, bool, int, str]:
    case = difference.pair.case
    is_minor = case.aspect == "attribute"
    return not difference.blocks, is_minor, difference.kind, case.doubt == "type", len(case.code), case.code


def _rule(difference: Difference) -> str:
    if difference.pair.case.aspect in _CHANGES and difference.kind in _OF_VALUES:
        return f"changed-{difference.pair.case.aspect}"
    if difference.pair.case.doubt == "use" and difference.kind in (Kind.VALUE, Kind.TYPE):
        return "changed-text" if "copy" not in difference.pair.case.imports else "changed-copy"
    return _RULES.get(difference.kind, difference.pair.head.exception)


def _finding(difference: Difference, code: ChangedCode) -> Finding:
    pair, place = difference.pair, difference.place
    undriven = difference.kind is Kind.TYPE and pair.head.driver != pair.base.driver
    script = _script(pair.case, "" if undriven else pair.head.driver or pair.base.driver)
    probe = _probe(difference, script) if difference.blocks and not difference.guarantee else None
    imports = (*pair.case.imports, *["asyncio"] * ("asyncio.run(" in script))
    needed = (*imports, *(("contextlib", "io") if difference.kind is Kind.OUTPUT else ()))
    finding, cause = finding_for(difference, difference.function, script), place and code.head.function_at(place)
    elsewhere = f" The likely cause is in `{cause.qualname}`." if cause and cause.name != difference.function else ""
    return finding.but(
        message=finding.message + elsewhere,
        path=code.head.layout.modules.get(place.module) if place else None,
        line=place.line if place else None,
        reproduce=_reproduction(script, imports, code, shows=difference.kind in _OF_VALUES),
        probe=probe,
        probe_imports=tuple(_dotted(name, code) for name in dict.fromkeys(needed)) if probe else (),
    )


def finding_for(difference: Difference, name: str, script: str) -> Finding:
    """What a finding has in every language."""
    if difference.exemption:
        advice = f"It does not block, because {difference.exemption}."
    else:
        advice = difference.guarantee or _criterion_to_offer(difference, script)
    return Finding(
        check="edge_inputs",
        rule=_rule(difference),
        subject=difference.function,
        message=f"{_message(difference, f'`{name}`', script)} {advice}".rstrip(),
        blocking=difference.blocks,
        wrong_behaviour=difference.blocks,
        allow=difference.function,
    )


def _criterion_to_offer(difference: Difference, script: str) -> str:
    base = difference.pair.base
    old = base.value.shown if base.value else f"raises {base.exception}"
    is_comparable = difference.kind in (Kind.VALUE, Kind.TYPE, Kind.ACCEPTED) and not difference.pair.case.site
    if not is_comparable or re.search(r"\.\.\.$|<\w+>", old):
        return ""
    test = f"{script} -> {old}"
    fits = "\n" not in test and len(test) <= _MOST_QUOTED
    return f"To keep the base's result, add a criterion whose test is {code_span(test)}." if fits else ""


def _message(difference: Difference, name: str, script: str) -> str:
    base, head = difference.pair.base, difference.pair.head
    text = "; ".join(line.strip() for line in script.splitlines()).replace(":; ", ": ")
    call = code_span(text) if len(text) <= _MOST_QUOTED else code_span(f"{text[:80]} ... {text[-100:]}")
    case = difference.pair.case
    call += f" in {code_span(case.site.test)}" if case.site else ""
    before = "the base wrote" if case.aspect == "file" else "the base returned"
    before += f" {code_span(base.value.shown)}" if base.value else ""
    if base.ending == "raised":
        before = f"the base raised {base.exception}"
    raised = head.exception + (f" ({head.message.splitlines()[0]})" if head.message.strip() else "")
    match difference.kind:
        case Kind.CRASH | Kind.EXCEPTION:
            return f"{name} now raises {raised} for {call}, where {before}."
        case Kind.ACCEPTED:
            why = f" ({base.message.splitlines()[0]})" if base.message.strip() else ""
            return f"{name} now accepts {call}, where {before}{why}."
        case Kind.NEW_CRASH:
            return f"{name} raises {raised} for {call}. The base has no such call to compare with."
        case Kind.OUTPUT:
            printed = head.printed.text[:80] if head.printed else ""
            return f"{name} now prints {printed!r} to standard output for {call}, where the base printed nothing."
        case Kind.ROUND_TRIP:
            now = f"is {code_span(head.value.shown)}" if head.value else f"raises {raised}"
            return f"A round trip through {name} is broken: {call} {now}, where {before}."
        case Kind.SLOW:
            return f"{name} now needs more than a second or 512 MB for {call}, where {before}."
    if base.driver != head.driver:
        return f"{name} gives another type: {call} is now {_DRIVEN[head.driver]}, and was {_DRIVEN[base.driver]}."
    what = "gives another type" if difference.kind is Kind.TYPE else "gives another value"
    what = _CHANGES.get(difference.pair.case.aspect, what)
    if head.value and base.value and head.value.shown == base.value.shown and head.value.shown.endswith("..."):
        return f"{name} {what} for {call}. Both start with {code_span(head.value.shown)}, and differ further on."
    return f"{name} {what}: {call} is now {code_span(head.value.shown if head.value else '')}, where {before}."


def _script(case: Case, driver: str) -> str:
    *preparation, last = case.code.split("\n")
    return "\n".join([*preparation, f"{driver}({last})" if driver else last])


def _probe(difference: Difference, script: str) -> str:
    """The probe asks only that the bug is gone, since a fix need not bring back the base's value."""
    if difference.kind is Kind.CRASH:
        return f"{script}; True"
    body = textwrap.indent(script, "    ")
    return f"with contextlib.redirect_stdout(io.StringIO()) as output:\n{body}\noutput.getvalue() → ''"


def _dotted(imported: str, code: ChangedCode) -> str:
    """A function named like its module keeps the colon, or it would be taken for the module."""
    dotted = imported.replace(":", ".")
    return imported if dotted in code.head.layout.modules else dotted


def reproduction_of(pair: Pair, code: ChangedCode) -> str:
    script = _script(pair.case, pair.head.driver)
    return _reproduction(script, (*pair.case.imports, *["asyncio"] * ("asyncio.run(" in script)), code, shows=False)


def _reproduction(script: str, imports: Sequence[str], code: ChangedCode, *, shows: bool) -> str:
    project, (*preparation, last) = code.project, script.split("\n")
    parts = (name.partition(":") for name in imports)
    lines = [project.preload] if project.preload else []
    lines += [f"from {module} import {name}" if name else f"import {module}" for module, _, name in parts]
    program = "\n".join([*lines, *preparation, f"print(repr({last}))" if shows and _is_expression(last) else last])
    roots = [root for root in code.head.layout.roots if root != "."]
    path = f"PYTHONPATH={shlex.quote(':'.join(roots))} " if roots else ""
    return project.as_typed(here_document(f"{path}python -", program))


def _is_expression(line: str) -> bool:
    try:
        return bool(ast.parse(line, mode="eval"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


class Gap(Enum):
    """A reason why the search is incomplete."""

    RECORDING = "Recording the tests' calls was cut short, so later tests gave no edge inputs."
    BUDGET = "The search for edge inputs ran out of its budget before it had tried them all."
    DIED = "The search for edge inputs ended early, because its process died."
    IN_TESTS = "Calls that work only inside a test were not varied, because that run gave no result."
    NO_BASE = "Edge inputs were not compared with the base, which does not run."
    TIME = "The search for edge inputs was cut short by its time limit, so a faster machine may find more."
    NO_TYPES = "The declared types gave no edge inputs and ruled none out, because the compiler gave no answer."
    PART_OF_BASE = "Some edge inputs were not compared, because their replay on the base was cut short."


def calls_to_vary(head: Recording, base: Recording) -> list[Case]:
    calls: dict[object, Case] = {}
    old = (case.but(origin="old-test", output_watched=False) for case in base.calls)
    for case in (*sorted(head.calls, key=lambda case: (case.origin != "test", not case.output_watched)), *old):
        calls.setdefault(case.key, case)
    return list(calls.values())


def gaps_in(explored: Exploration, compared: int) -> set[Gap]:
    found = {Gap.BUDGET: explored.exhausted, Gap.TIME: explored.timed_out, Gap.DIED: explored.died}
    found[Gap.PART_OF_BASE] = compared < len(explored.runs)
    return {gap for gap, applies in found.items() if applies}


def result_of(
    code: ChangedCode, pairs: Sequence[Pair] = (), findings: tuple[Finding, ...] = (), gaps: Collection[Gap] = ()
) -> CheckResult:
    result = summarised(pairs, findings, gaps, changed=bool(code.functions))
    why = "the Python that runs Maker-Checker cannot parse the source"
    unread = (f"No edge inputs were tried for {listed(code.unreadable)}: {why}.",) if code.unreadable else ()
    return replace(result, not_checked=result.not_checked + unread)


def summarised(
    pairs: Sequence[Pair], findings: tuple[Finding, ...], gaps: Collection[Gap], *, changed: bool
) -> CheckResult:
    not_checked = tuple(gap.value for gap in Gap if gap in gaps)
    tried = [pair.case for pair in pairs if pair.head.ending in ("returned", "raised", "slow")]
    if not tried:
        why = "no call of the changed code could be made" if changed else "no function has changed"
        return replace(skipped(why), not_checked=not_checked)
    inputs, functions = len({case.key for case in tried}), len({case.entry for case in tried})
    summary = f"{counted(inputs, 'input')} to {counted(functions, 'function')}"
    return CheckResult(summary, findings=findings, not_checked=not_checked)
