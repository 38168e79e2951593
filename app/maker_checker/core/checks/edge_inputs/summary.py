"""What was searched, and what was not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from maker_checker.core.checks.edge_inputs.code import ChangedCode
from maker_checker.core.checks.edge_inputs.differences import Pair
from maker_checker.core.checks.edge_inputs.evidence import Case, Recording
from maker_checker.core.findings import Finding
from maker_checker.core.results import CheckResult, counted, listed, skipped


def calls_to_vary(head: Recording, base: Recording) -> list[Case]:
    calls: dict[object, Case] = {}
    old = (case.but(origin="old-test", output_watched=False) for case in base.calls)
    for case in (*sorted(head.calls, key=lambda case: (case.origin != "test", not case.output_watched)), *old):
        calls.setdefault(case.key, case)
    return list(calls.values())


@dataclass(frozen=True)
class Search:
    code: ChangedCode
    pairs: Sequence[Pair] = ()
    recording_ran_out: bool = False
    search_ran_out: bool = False

    def nothing_to_try(self) -> CheckResult:
        return replace(skipped("no function has changed"), not_checked=self._gaps())

    def result(self, findings: tuple[Finding, ...], *, has_base: bool) -> CheckResult:
        tried = [pair.case for pair in self.pairs if pair.head.ending in ("returned", "raised", "slow")]
        gaps = self._gaps() + (() if has_base else ("Edge inputs were not tried on the base, which does not install.",))
        if not tried:
            why = "no call of the changed code could be replayed from the tests or made from type hints"
            return replace(skipped(why), not_checked=gaps)
        inputs, functions = len({case.key for case in tried}), len({case.entry for case in tried})
        summary = f"{counted(inputs, 'input')} to {counted(functions, 'function')}"
        return CheckResult(summary, findings=findings, not_checked=gaps)

    def _gaps(self) -> tuple[str, ...]:
        gaps = {
            f"No edge inputs were tried for {listed(self.code.unreadable)}: "
            "the Python that runs Maker-Checker cannot parse the source.": bool(self.code.unreadable),
            "Recording the tests' calls ran out of time, so later tests gave no edge inputs.": self.recording_ran_out,
            "The search for edge inputs ran out of its budget before it had tried them all.": self.search_ran_out,
        }
        return tuple(sentence for sentence, applies in gaps.items() if applies)
