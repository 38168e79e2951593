from collections.abc import Sequence

from maker_checker.core.checks import criteria, probes
from maker_checker.core.checks.criteria import Seen
from maker_checker.core.checks.observations import without_running
from maker_checker.core.contract.model import Criterion
from maker_checker.core.results import CheckResult, skipped
from maker_checker.workflows.checks.trying import try_criteria
from maker_checker.workflows.trial import Trial


def check_criteria(trials: Sequence[Trial]) -> CheckResult:
    change, rules = trials[0].change, trials[0].rules
    if not rules.criteria:
        return skipped("the contract has none")
    applying = [criterion for criterion in rules.criteria if criteria.applies(criterion, change)]
    head = {c.id: without_running(c, change) for c in applying if not criteria.is_executed(c)}
    head |= _on_head(applying, trials)
    return criteria.judge(rules, head, _on_base(criteria.worth_trying_on_base(rules, head), trials))


def check_probes(known: Sequence[Criterion], trials: Sequence[Trial]) -> CheckResult:
    applying = probes.to_replay(known, trials[0].rules, trials[0].change)
    if not applying:
        return skipped("the knowledge branch has none for this change")
    head = _on_head(applying, trials)
    return probes.judge(applying, head, _on_base([probe for probe in applying if head[probe.id].failing], trials))


def _on_head(wanted: Sequence[Criterion], trials: Sequence[Trial]) -> Seen:
    sides, change = [trial.head for trial in _touched_first(trials)], trials[0].change
    first = try_criteria(wanted, sides, change)
    failing = [criterion for criterion in wanted if criterion.id in first and first[criterion.id].failing]
    return criteria.after_rerun(first, try_criteria(failing, sides, change, attempt=1))


def _on_base(wanted: Sequence[Criterion], trials: Sequence[Trial]) -> Seen:
    sides = [trial.base for trial in _touched_first(trials) if trial.base]
    return try_criteria(wanted, sides, trials[0].change, attempt=1)


def _touched_first(trials: Sequence[Trial]) -> list[Trial]:
    return sorted(trials, key=lambda trial: not trial.touched)
