"""The order of findings, and how much advice is shown, so that a sound change reads as sound."""

from collections import Counter
from collections.abc import Iterable

from maker_checker.core.contract.model import CHECKS_BY_SCORE, MODEL_CHECK
from maker_checker.core.findings import Finding

MOST_ADVICE = 12
MOST_ADVICE_PER_CHECK = 5

_ORDER = (
    "contract",
    *CHECKS_BY_SCORE["functionality"],
    *CHECKS_BY_SCORE["correctness"],
    MODEL_CHECK,
    *CHECKS_BY_SCORE["code_quality"],
)


def ranked(findings: Iterable[Finding]) -> tuple[list[Finding], int]:
    """The findings to show, and how many pieces of advice were left out. Each check's own order is kept."""
    shown: list[Finding] = []
    advice: Counter[str] = Counter()
    left_out = 0
    for finding in sorted(findings, key=_rank):
        if finding.blocking:
            shown.append(finding)
        elif advice.total() < MOST_ADVICE and advice[finding.check] < MOST_ADVICE_PER_CHECK:
            shown.append(finding)
            advice[finding.check] += 1
        else:
            left_out += 1
    return shown, left_out


def _rank(finding: Finding) -> tuple[bool, bool, int]:
    position = _ORDER.index(finding.check) if finding.check in _ORDER else len(_ORDER)
    return not finding.blocking, finding.preexisting, position
