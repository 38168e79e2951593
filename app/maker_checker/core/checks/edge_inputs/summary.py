"""What was searched, and what was not."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from enum import Enum

from maker_checker.core.checks.edge_inputs.code import ChangedCode
from maker_checker.core.checks.edge_inputs.differences import Pair
from maker_checker.core.checks.edge_inputs.evidence import Case, Exploration, Recording
from maker_checker.core.findings import Finding
from maker_checker.core.results import CheckResult, counted, listed, skipped


class Gap(Enum):
    RECORDING = "Recording the tests' calls was cut short, so later tests gave no edge inputs."
    BUDGET = "The search for edge inputs ran out of its budget before it had tried them all."
    DIED = "The search for edge inputs ended early, because its process died."
    NO_BASE = "Edge inputs were not compared with the base, which does not run."
    PART_OF_BASE = "Some edge inputs were not compared, because their replay on the base was cut short."


def calls_to_vary(head: Recording, base: Recording) -> list[Case]:
    calls: dict[object, Case] = {}
    old = (case.but(origin="old-test", output_watched=False) for case in base.calls)
    for case in (*sorted(head.calls, key=lambda case: (case.origin != "test", not case.output_watched)), *old):
        calls.setdefault(case.key, case)
    return list(calls.values())


def gaps_in(explored: Exploration, compared: int) -> set[Gap]:
    found = {Gap.BUDGET: explored.timed_out, Gap.DIED: explored.died, Gap.PART_OF_BASE: compared < len(explored.runs)}
    return {gap for gap, applies in found.items() if applies}


def result_of(
    code: ChangedCode, pairs: Sequence[Pair] = (), findings: tuple[Finding, ...] = (), gaps: Collection[Gap] = ()
) -> CheckResult:
    not_checked = tuple(gap.value for gap in Gap if gap in gaps)
    if code.unreadable:
        why = "the Python that runs Maker-Checker cannot parse the source"
        not_checked += (f"No edge inputs were tried for {listed(code.unreadable)}: {why}.",)
    tried = [pair.case for pair in pairs if pair.head.ending in ("returned", "raised", "slow")]
    if not tried:
        why = "no call of the changed code could be made" if code.functions else "no function has changed"
        return replace(skipped(why), not_checked=not_checked)
    inputs, functions = len({case.key for case in tried}), len({case.entry for case in tried})
    summary = f"{counted(inputs, 'input')} to {counted(functions, 'function')}"
    return CheckResult(summary, findings=findings, not_checked=not_checked)
