"""Try criteria on one side of a repository, each in the project that can answer it."""

from collections.abc import Sequence

from maker_checker.core.change import Change
from maker_checker.core.checks import observations
from maker_checker.core.checks.observations import Observation, Observations, unclear
from maker_checker.core.contract.model import Criterion, Kind
from maker_checker.core.evidence import Finished, NoEvidenceError, excerpt
from maker_checker.core.globs import matches
from maker_checker.sandbox.runner import Step
from maker_checker.workflows.checks.languages import SUPPORT
from maker_checker.workflows.side import Side


def try_criteria(
    criteria: Sequence[Criterion], sides: Sequence[Side], change: Change, attempt: int = 0
) -> dict[str, Observation]:
    """By id, for those that are executed. Where several of the `sides` would do, the first is taken."""
    seen = _try_tests([c for c in criteria if c.kind is Kind.TEST], sides, change, attempt)
    for criterion in criteria:
        if criterion.kind is Kind.RUN and sides:
            seen[criterion.id] = _try_command(criterion, _sides_for(criterion, sides)[0], attempt)
    return seen


def _sides_for(criterion: Criterion, sides: Sequence[Side]) -> Sequence[Side]:
    """The projects that have files under its `paths`; all of them if there is none."""

    def concerns(side: Side) -> bool:
        return any(side.project.holds(path) and matches(path, criterion.paths) for path in side.tree.paths)

    return (list(filter(concerns, sides)) if criterion.paths and len(sides) > 1 else []) or sides


def _try_command(criterion: Criterion, side: Side, attempt: int) -> Observation:
    step = Step("command", {"command": criterion.statement, "from_root": True})
    try:
        return observations.of_command(criterion, side.observe(step, Finished, attempt=attempt))
    except NoEvidenceError as error:
        return _not_tried(error)


def _try_tests(
    criteria: Sequence[Criterion], sides: Sequence[Side], change: Change, attempt: int
) -> dict[str, Observation]:
    seen = {c.id: unclear("a `test:` needs a project in a language that Maker-Checker knows") for c in criteria}
    for side in sides:
        unanswered = [c for c in criteria if not seen[c.id].answers and side in _sides_for(c, sides)]
        for criterion, observation in zip(unanswered, _try_tests_in(side, unanswered, change, attempt), strict=False):
            if observation.answers or seen[criterion.id].outcome == "unclear":
                seen[criterion.id] = observation
    return seen


def _try_tests_in(side: Side, criteria: Sequence[Criterion], change: Change, attempt: int) -> Sequence[Observation]:
    language = side.project.language
    lookup_facts = SUPPORT[language].lookup_facts
    if not criteria or not lookup_facts:
        return ()
    tests = [{"test": criterion.statement, "imports": criterion.imports} for criterion in criteria]
    step = Step(f"{language}.criteria", {"criteria": tests, **lookup_facts(criteria, side.tree, side.project, change)})
    try:
        results = side.observe(step, Observations, attempt=attempt).results
    except NoEvidenceError as error:
        return [_not_tried(error)] * len(criteria)
    if len(results) != len(criteria):
        return [unclear("its result was malformed")] * len(criteria)
    return [seen.but(reproduce=side.project.as_typed(seen.reproduce)) if seen.reproduce else seen for seen in results]


def _not_tried(error: NoEvidenceError) -> Observation:
    return unclear(error.reason).but(detail=excerpt(error.output))
