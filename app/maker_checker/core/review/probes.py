"""What a model's probes amount to. Its expectations are often wrong, so only the base's behaviour counts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from maker_checker.core.checks.observations import Observation
from maker_checker.core.contract.model import MODEL_CHECK, Criterion, Kind
from maker_checker.core.findings import Finding
from maker_checker.core.results import CheckResult

LONGEST_PROBE = 1000


def usable(probes: Iterable[str], most: int) -> tuple[str, ...]:
    texts = (probe.strip() for probe in probes)
    fit = (text for text in texts if 0 < len(text) <= LONGEST_PROBE and text.replace("\n", "").isprintable())
    return tuple(dict.fromkeys(fit))[:most]


def as_criteria(probes: Iterable[str]) -> list[Criterion]:
    return [Criterion(probe, Kind.TEST, probe) for probe in probes]


def advice_from(
    regressed: Mapping[str, Observation], weighed: Sequence[Finding], known: Sequence[Finding]
) -> list[Finding]:
    """`weighed` is what the rules for edge inputs make of the probes, and `known` what the checks found alone."""
    told = {(finding.rule, finding.path, finding.line) for finding in (*known, *(f for f in weighed if f.blocking))}
    # A changed value is news only where the probe expected the old one, and then it has regressed.
    others = (f for f in weighed if not f.blocking and not f.rule.startswith("changed-"))
    candidates = [
        *(_regression(probe, seen) for probe, seen in regressed.items()),
        *(_credited(finding).but(check=MODEL_CHECK, allow=None) for finding in others),
    ]
    advice = []
    for finding in candidates:
        if (
            finding.line is None
            or finding.rule == "wrong-value"
            or (finding.rule, finding.path, finding.line) not in told
        ):
            advice.append(finding)
            told.add((finding.rule, finding.path, finding.line))
    return advice


def with_blocks(result: CheckResult, weighed: Sequence[Finding]) -> CheckResult:
    """`result` is that of `edge_inputs`. It only ever gains findings."""
    blocking = {finding.id for finding in result.findings if finding.blocking}
    new = (_credited(finding) for finding in weighed if finding.blocking and finding.id not in blocking)
    return replace(result, findings=(*result.findings, *new))


def _credited(finding: Finding) -> Finding:
    return finding.but(message=f"{finding.message} A model thought of this input.")


def _regression(probe: str, seen: Observation) -> Finding:
    return Finding(
        check=MODEL_CHECK,
        rule=seen.rule,
        subject=probe,
        message=f"A model's probe passes on the base and fails on the head: `{probe}`: {seen.evidence.rstrip('.')}.",
        blocking=False,
        path=seen.path,
        line=seen.line,
        reproduce=seen.reproduce,
        detail=seen.detail,
    )
