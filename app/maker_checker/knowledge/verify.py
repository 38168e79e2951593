"""Find what a manual edit has broken, and what has drifted from the files that it is derived from."""

from collections import Counter

from maker_checker.core.learning.layout import MANIFEST
from maker_checker.knowledge.draft import Draft
from maker_checker.knowledge.manifest import Manifest, derived_manifest, stored_manifest
from maker_checker.knowledge.recall import read_lessons


def verify(draft: Draft) -> list[str]:
    """One line for each problem."""
    read_lessons(draft)
    stored, derived = stored_manifest(draft), derived_manifest(draft)
    if not draft.exists(MANIFEST):
        draft.problems[MANIFEST] = "it is missing"
    problems = [f"{path}: {why}" for path, why in sorted(draft.problems.items())]
    return problems + [f"{MANIFEST}: {drift}" for drift in (_drift(stored, derived) if stored else ())]


def _drift(stored: Manifest, derived: Manifest) -> list[str]:
    listed, present = Counter(stored.accumulated_skills), Counter(derived.accumulated_skills)
    drift = [f"accumulated_skills lacks {name}" for name in present - listed]
    drift += [f"accumulated_skills lists {name}, which has no SKILL.md" for name in listed - present]
    for name, count in stored.statistics.total:
        if count != (real := getattr(derived.statistics.total, name)):
            drift.append(f"statistics has {count} for {name}, and the records add up to {real}")
    if stored.statistics.total == derived.statistics.total and stored.statistics.months != derived.statistics.months:
        drift.append("the statistics by month differ from the records")
    return drift
