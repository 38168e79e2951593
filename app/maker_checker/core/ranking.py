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
    blocking: list[Finding] = []
    advice: list[Finding] = []
    left_out = 0
    for finding in sorted(findings, key=_rank):
        if finding.blocking:
            blocking.append(finding)
        elif has_room_for_advice(finding.check, advice):
            advice.append(finding)
        else:
            left_out += 1
    return blocking + advice, left_out


def has_room_for_advice(check: str, shown: Iterable[Finding]) -> bool:
    """If not, a piece of advice that is missing from a report may merely have been left out."""
    advice = Counter(finding.check for finding in shown if not finding.blocking)
    return advice.total() < MOST_ADVICE and advice[check] < MOST_ADVICE_PER_CHECK


def _rank(finding: Finding) -> tuple[bool, bool, int]:
    position = _ORDER.index(finding.check) if finding.check in _ORDER else len(_ORDER)
    return not finding.blocking, finding.preexisting, position
