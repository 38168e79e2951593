"""The branch at a glance, for a terminal."""

from maker_checker.core.learning.layout import BRANCH, pattern_path, skill_path
from maker_checker.core.learning.statistics import VERDICTS_TO_CALIBRATE
from maker_checker.knowledge.draft import Draft
from maker_checker.knowledge.manifest import derived_manifest, stored_manifest
from maker_checker.knowledge.recall import read_lessons
from maker_checker.knowledge.team_page import DEFECTS_SHOWN, figures

_LISTED = 20


def overview(draft: Draft) -> str:
    lessons = read_lessons(draft)
    manifest = stored_manifest(draft) or derived_manifest(draft)
    total = manifest.statistics.total
    rows = figures(total)
    if manifest.statistics.calibrating:
        rows.append(("Still being calibrated", f"{total.judged} of {VERDICTS_TO_CALIBRATE} verdicts"))
    frequent = list(manifest.frequent_defects.items())[:DEFECTS_SHOWN]
    sections = {
        f"{BRANCH} at {(draft.commit or '')[:7]}": [f"{name:<26}{value}" for name, value in rows],
        "Most frequent defects": [f"{count:>3}  {pattern_path(name)}" for name, count in frequent],
        "Probes": [f"{probe.path}  {probe.statement.splitlines()[0]}" for probe in lessons.probes],
        "Skills": [skill_path(skill.role, skill.name) for skill in lessons.skills],
        "Standing rules": list(lessons.rules),
        "Problems": list(lessons.problems),
    }
    return "\n\n".join(_section(title, lines) for title, lines in sections.items() if lines)


def _section(title: str, lines: list[str]) -> str:
    more = [f"and {len(lines) - _LISTED} more"] if len(lines) > _LISTED else []
    return "\n  ".join([title, *lines[:_LISTED], *more])
