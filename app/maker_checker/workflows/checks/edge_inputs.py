"""Record the tests' calls, vary them on the head, replay them on the base, and confirm what differs."""

from collections.abc import Mapping, Sequence
from functools import partial

from maker_checker.core.checks.edge_inputs import findings
from maker_checker.core.checks.edge_inputs.code import ChangedCode, Sources
from maker_checker.core.checks.edge_inputs.differences import Pair
from maker_checker.core.checks.edge_inputs.evidence import Case, Exploration, Outcome, Recording, Replay
from maker_checker.core.checks.edge_inputs.summary import Gap, calls_to_vary, gaps_in, result_of
from maker_checker.core.checks.edge_inputs.weighing import Difference, Scales
from maker_checker.core.evidence import NoEvidenceError
from maker_checker.core.results import CheckResult, skipped
from maker_checker.sandbox.runner import Step
from maker_checker.workflows.checks.sparing import with_fewer_tests
from maker_checker.workflows.side import Side
from maker_checker.workflows.trial import Trial, side_by_side

RECORDING_CPU_SECONDS = 40
SEARCH_CPU_SECONDS = 5
REPLAY_CPU_SECONDS = 2 * SEARCH_CPU_SECONDS


def check_edge_inputs(trial: Trial) -> CheckResult:
    code = trial.code
    if not code.functions:
        return result_of(code)
    head, base = _recordings(trial, code)
    request = {
        **_about(code.head, SEARCH_CPU_SECONDS),
        "calls": [case.model_dump() for case in calls_to_vary(head, base)],
        "entries": [(function.module, function.qualname) for function in code.entries],
        "spans": code.spans,
        "words": code.words,
    }
    explored = trial.head.observe(_search("explore", request), Exploration)
    return _judge(trial, code, explored, head, {Gap.RECORDING} if head.timed_out or base.timed_out else set())


def judge_probes(trial: Trial, probes: Sequence[str]) -> CheckResult:
    """Judge calls that someone else thought of, written as `test:` criteria. Raises `NoEvidenceError`."""
    code = trial.code
    if not (code.functions and probes):
        return skipped("no function has changed" if probes else "there are no probes")
    request = {**_about(code.head, SEARCH_CPU_SECONDS), "probes": list(probes)}
    explored = trial.head.observe(_search("probes", request), Exploration)
    return _judge(trial, code, explored, _record_head(trial, code), set())


def _judge(trial: Trial, code: ChangedCode, explored: Exploration, tests: Recording, gaps: set[Gap]) -> CheckResult:
    cases = [run.case for run in explored.runs]
    base = trial.base if cases else None
    try:
        before = _replay(base, code.base, cases)
    except NoEvidenceError:  # a base that does not run is not the change's fault
        base, before = None, _replay(None, code.base, cases)
        gaps.add(Gap.NO_BASE)
    pairs = [Pair(run.case, old, run.outcome) for run, old in zip(explored.runs, before, strict=False)]
    criteria = "\n".join(criterion.statement for criterion in trial.rules.criteria)
    suspects = findings.shortlist(Scales(code, tests, criteria, pairs).differences())
    confirmed = _confirmed(suspects, base, trial.head, code) if suspects else []
    return result_of(code, pairs, findings.findings_of(confirmed, code), gaps | gaps_in(explored, len(pairs)))


def _recordings(trial: Trial, code: ChangedCode) -> tuple[Recording, Recording]:
    if not code.drops_test_lines:
        return _record_head(trial, code), Recording()
    return side_by_side(lambda: _record_head(trial, code), lambda: _record_base(trial, code))


def _record_base(trial: Trial, code: ChangedCode) -> Recording:
    """The request says nothing of the change, so that one recording serves every change of that commit."""
    try:
        return _record(trial.base, code.base, []) if trial.base else Recording()
    except NoEvidenceError:
        return Recording(timed_out=True)


def _record_head(trial: Trial, code: ChangedCode) -> Recording:
    record = partial(_record, trial.head, code.head, [function.name for function in code.entries])
    return with_fewer_tests(trial, record) or record()


def _record(side: Side, sources: Sources, changed: Sequence[str], spared: Sequence[str] = ()) -> Recording:
    if not side.project.tests:
        return Recording()
    request = {**_about(sources, RECORDING_CPU_SECONDS), "command": side.project.tests, "changed": changed}
    return side.observe(Step("python.edges.record", {**request, "spared": spared}), Recording)


def _confirmed(suspects: Sequence[Difference], base: Side | None, head: Side, code: ChangedCode) -> list[Difference]:
    """The order base, head, head, base rules out the clock, and the second seed rules out chance."""
    cases = [suspect.pair.case for suspect in suspects]
    order = ((base, code.base, 1), (head, code.head, 1), (head, code.head, 2), (base, code.base, 2))
    rounds = [_replay(side, sources, cases, seed) for side, sources, seed in order]
    if any(len(outcomes) < len(cases) for outcomes in rounds):
        raise NoEvidenceError("a difference that it saw could not be tried again")
    return [
        suspect
        for suspect, first, second, third, fourth in zip(suspects, *rounds, strict=False)
        if findings.repeats(suspect, (first, fourth), (second, third))
    ]


def _replay(side: Side | None, sources: Sources, cases: Sequence[Case], seed: int = 0) -> list[Outcome]:
    if not side:
        return [Outcome(ending="missing")] * len(cases)
    request = {
        **_about(sources, REPLAY_CPU_SECONDS, seed),
        "cases": [{"code": case.code, "imports": case.imports} for case in cases],
        "apart": seed > 0,
    }
    return side.observe(_search("replay", request), Replay, attempt=seed).outcomes


def _search(name: str, request: Mapping[str, object]) -> Step:
    return Step("python.edges.worker", {**request, "search": name})


def _about(sources: Sources, seconds: int, seed: int = 0) -> dict[str, object]:
    return {"roots": sources.layout.roots, "modules": sources.layout.modules, "seconds": seconds, "seed": seed}
