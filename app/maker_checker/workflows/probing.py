"""Run a model's probes on both sides of a change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from maker_checker.core.checks.observations import Observation
from maker_checker.core.contract.model import Mode
from maker_checker.core.findings import Finding
from maker_checker.core.review.answer import MOST_PROBES
from maker_checker.core.review.probes import LONGEST_PROBE, as_criteria, usable
from maker_checker.workflows.checks.edge_inputs import judge_probes
from maker_checker.workflows.checks.trying import try_criteria
from maker_checker.workflows.trial import Trial


@dataclass
class Prober:
    trials: Sequence[Trial]
    """Of the projects that the change touches."""
    tried: list[str] = field(default_factory=list)
    """What the model has run for itself."""

    def try_one(self, test: str) -> str:
        """The model's tool."""
        if not (probes := usable([test], 1)):
            return f"Not run: a probe is plain text of at most {LONGEST_PROBE} characters."
        if len(self.tried) >= MOST_PROBES:
            return f"Not run: you have used all of your {MOST_PROBES} probes."
        self.tried += probes
        sides = {"old": self._on_base(probes), "new": self._on_head(probes)}
        return "\n".join(
            f"{name} code: {s.outcome}: {s.evidence[:1000]}" for name in sides for s in sides[name].values()
        )

    def regressed(self, probes: Sequence[str]) -> dict[str, Observation]:
        """Those that pass on the base, and fail on the head twice."""
        failing = [probe for probe, seen in self._on_head(probes).items() if seen.failing]
        suspects = [probe for probe, seen in self._on_base(failing).items() if seen.outcome == "passed"]
        return {probe: seen for probe, seen in self._on_head(suspects, attempt=1).items() if seen.failing}

    def weighed(self, probes: Sequence[str]) -> dict[str, tuple[Finding, ...]]:
        """By project, what the rules for edge inputs find. Raises `NoEvidenceError`."""
        return {
            trial.project.path: judge_probes(trial, probes).findings
            for trial in self.trials
            if trial.project.language == "python"
            and trial.rules.settings.mode("edge_inputs") is not Mode.OFF
            and trial.head.install().succeeded
        }

    def _on_head(self, probes: Sequence[str], attempt: int = 0) -> Mapping[str, Observation]:
        sides = [trial.head for trial in self.trials]
        return try_criteria(as_criteria(probes), sides, self.trials[0].change, attempt) if sides else {}

    def _on_base(self, probes: Sequence[str]) -> Mapping[str, Observation]:
        # As a rerun, which keeps it out of the cache that all changes share.
        sides = [trial.base for trial in self.trials if trial.base]
        return try_criteria(as_criteria(probes), sides, self.trials[0].change, attempt=1) if sides else {}
