"""What the knowledge branch contributes to one check."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from maker_checker.core.contract.model import Criterion
from maker_checker.core.findings import Finding
from maker_checker.core.learning.calibration import Rule
from maker_checker.core.learning.kinds import DefectKind, module_of
from maker_checker.core.learning.layout import Role
from maker_checker.core.learning.ranking import rank

_IN_EVERY_SKILL = re.compile(r"\b(how to \w+|use when|changing|reviewing a change to|seen with)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Skill:
    role: Role
    name: str
    description: str
    body: str
    module: str | None = None
    """Where it applies. A skill that names no module applies everywhere."""


@dataclass(frozen=True)
class Lessons:
    commit: str | None = None
    probes: tuple[Criterion, ...] = ()
    """Active probes. Each one's `path` is its file on the knowledge branch."""
    spent_allowances: frozenset[str] = frozenset()
    calibrating: bool = False
    problems: tuple[str, ...] = ()
    """Files on the branch that were skipped, and why."""
    rules: Mapping[str, Rule] = field(default_factory=dict)
    """The standing rules, by file."""
    patterns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By the name of a kind of defect that other pull requests have shown, the files that tell of it."""
    skills: tuple[Skill, ...] = ()
    guidance: tuple[str, ...] = ()
    """For a model Checker's prompt: the standing rules, then the latest misses and false alarms."""
    score_examples: tuple[str, ...] = ()
    """For the same prompt: the latest scores that people corrected."""

    def holds_back(self, finding: Finding) -> str | None:
        """The standing rule, if any, that keeps this finding out of the verdict."""
        return next((f"standing rule {path}" for path, rule in self.rules.items() if rule.holds_back(finding)), None)

    def seen_before(self, finding: Finding) -> tuple[str, ...]:
        """The files that tell of the same kind of defect in other pull requests."""
        probes = (probe.path for probe in self.probes if (finding.check, finding.subject) == ("probes", probe.id))
        return (*probes, *self.patterns.get(DefectKind.of(finding).name, ()))

    def skills_for(self, role: Role, paths: Iterable[str], task: str = "", limit: int = 5) -> tuple[Skill, ...]:
        """First those about a module in `paths`, then those that share words with the task, then general ones."""
        skills = {skill.name: skill for skill in self.skills if skill.role == role}
        modules = {module_of(path) for path in paths}
        topics = {name: _IN_EVERY_SKILL.sub("", f"{s.description} {s.module or ''}") for name, s in skills.items()}
        scores = dict(rank(task, topics))
        relevant = [s for s in skills.values() if s.module is None or s.module in modules or s.name in scores]
        relevant.sort(key=lambda skill: (skill.module not in modules, -scores.get(skill.name, 0), skill.name))
        return tuple(relevant[:limit])
