"""From findings to the three scores."""

from collections.abc import Sequence

from maker_checker.core.contract.model import CHECKS_BY_SCORE, Gate
from maker_checker.core.findings import Finding
from maker_checker.core.report import CheckStatus, ScoreName, Scores
from maker_checker.core.results import CheckResult, counted

_QUALITY_BY_MOST_ADVICE = ((0, 5), (3, 4), (10, 3), (25, 2))


def score(results: Sequence[CheckResult]) -> Scores:
    values: dict[ScoreName, int | None] = {}
    reasons = {}
    for name, checks in CHECKS_BY_SCORE.items():
        measured = [r for r in results if r.name in checks and (r.status is CheckStatus.PASSED or r.blocks)]
        values[name] = _value(name, measured) if measured else None
        reasons[name] = _reasons(measured)
    bug_detected = any(f.blocking and f.wrong_behaviour for result in results for f in result.findings)
    return Scores(**values, bug_detected=bug_detected, reasons=reasons)


def below_gate(scores: Scores, gate: Gate) -> list[str]:
    pairs = ((name, getattr(scores, name), getattr(gate, name)) for name in CHECKS_BY_SCORE)
    return [
        f"`{name}` is {value}, and the gate asks for {least}."
        for name, value, least in pairs
        if value and value < least
    ]


def _value(name: ScoreName, results: Sequence[CheckResult]) -> int:
    findings = [finding for result in results for finding in _about_change(result)]
    if name == "code_quality":
        return next((value for most, value in _QUALITY_BY_MOST_ADVICE if len(findings) <= most), 1)
    if any(result.nothing_works and result.blocks for result in results):
        return 1
    if blocking := sum(finding.blocking for finding in findings):
        return 3 if blocking == 1 else 2
    return 4 if findings else 5


def _reasons(results: Sequence[CheckResult]) -> tuple[str, ...]:
    if not results:
        return ("nothing was measured",)
    reasons = []
    for result in results:
        findings = _about_change(result)
        blocking = sum(finding.blocking for finding in findings)
        counts = [counted(blocking, "blocking finding")] if blocking else []
        counts += (
            [counted(len(findings) - blocking, "piece of advice", "pieces of advice")]
            if len(findings) > blocking
            else []
        )
        if counts:
            reasons.append(f"{result.name}: {' and '.join(counts)}")
    return tuple(reasons) or (f"nothing found by {', '.join(dict.fromkeys(result.name for result in results))}",)


def _about_change(result: CheckResult) -> list[Finding]:
    return [finding for finding in result.findings if finding.blocking or not finding.preexisting]
