"""The `edge_inputs` check: whether changed functions still handle unusual inputs. See `docs/edge-inputs.md`.

It records the tests' calls, varies them on the head, replays them on the base, and confirms what differs. It also
finds code that can work for no input: stubs, and crashes that the change hides.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, replace
from functools import partial

from maker_checker.checks import CheckSpec
from maker_checker.checks.edge_inputs import judging, silenced, stubs
from maker_checker.checks.edge_inputs.changed_lines import lines_to_trace
from maker_checker.checks.edge_inputs.evidence import Case, Exploration, Outcome, Pair, Recording, Replay, Watched
from maker_checker.checks.edge_inputs.guarantees import documented_calls, documents_of
from maker_checker.checks.edge_inputs.in_tests import InTests, reproduction
from maker_checker.checks.edge_inputs.node.search import Search
from maker_checker.checks.edge_inputs.overrides import overriding_subclasses
from maker_checker.checks.edge_inputs.rules import Classifier, Difference
from maker_checker.checks.edge_inputs.state import cases_showing_state
from maker_checker.evidence import EvidenceT, NoEvidenceError, Step
from maker_checker.execution.context import CheckContext, in_parallel, with_rerun
from maker_checker.execution.head_tests import head_tests
from maker_checker.execution.revision import Revision
from maker_checker.execution.selection import with_fewer_tests
from maker_checker.languages.node.changes import ChangedModules
from maker_checker.languages.node.layout import modules_of
from maker_checker.languages.python.changes import ChangedCode, Sources
from maker_checker.report import CheckStatus, Finding
from maker_checker.verdict.policy import WRONG_RESULTS, Guidance
from maker_checker.verdict.results import CheckResult, counted, skipped

RECORDING_CPU_SECONDS = 40
SEARCH_CPU_SECONDS = 30
"""Only a backstop: the search counts calls."""
REPLAY_CPU_SECONDS = SEARCH_CPU_SECONDS


class _Search(Step[EvidenceT], module="python.edges.worker"):
    roots: Sequence[str]
    modules: Mapping[str, str]
    _: KW_ONLY
    seconds: int = SEARCH_CPU_SECONDS
    seed: int = 0


class RecordCalls(_Search[Recording], module="python.edges.record"):
    command: str
    changed: Sequence[str]
    spared: Sequence[str]
    """The tests to leave out."""
    _: KW_ONLY
    seconds: int = RECORDING_CPU_SECONDS


class Explore(_Search[Exploration]):
    calls: Sequence[Mapping[str, object]]
    entries: Sequence[tuple[str, str]]
    spans: Mapping[str, Sequence[tuple[int, int]]]
    words: Sequence[str | int | float]
    examples: Sequence[str]
    subclasses: Sequence[tuple[str, str]] = ()
    search: str = "explore"
    lines: Sequence[tuple[str, int]] = ()


class RunProbes(_Search[Exploration]):
    probes: Sequence[str]
    search: str = "probes"


class ReplayCases(_Search[Replay]):
    cases: Sequence[Mapping[str, object]]
    apart: bool
    search: str = "replay"
    _: KW_ONLY
    seconds: int = REPLAY_CPU_SECONDS


class WatchCases(_Search[Watched]):
    cases: Sequence[Mapping[str, object]]
    spans: Mapping[str, Sequence[tuple[int, int]]]
    search: str = "watch"


def check_edge_inputs(context: CheckContext) -> CheckResult:
    modules = {path: name for name, path in context.code.head.layout.modules.items()}
    return _with_stubs(_search(context), modules, context)


def check_node_edge_inputs(context: CheckContext) -> CheckResult:
    code = ChangedModules(context.change, context.project)
    modules = {path: path for path in map(code.folder.in_tree, modules_of(code.folder))}
    criteria = "\n".join(criterion.statement for criterion in context.rules.criteria)
    return _with_stubs(Search(code, context.base, context.head, criteria).result(), modules, context)


def _with_stubs(result: CheckResult, modules: Mapping[str, str], context: CheckContext) -> CheckResult:
    found = stubs.findings_of(modules, context.project, context.change)
    if found and result.status is CheckStatus.SKIPPED:
        result = replace(result, summary=counted(len(found), "stub"))
    return replace(result, findings=stubs.with_evidence(found, result.findings))


def _search(context: CheckContext) -> CheckResult:
    code = context.code
    if not (code.functions or code.project.updates_dependencies(context.change)):
        return judging.result_of(code)
    head, base = _recordings(context, code)
    layout, calls = code.head.layout, judging.calls_to_vary(head, base)
    entries = [(function.module, function.qualname) for function in code.entries]
    cases, examples = [case.model_dump() for case in calls], documented_calls(documents_of(code.change, code.project))
    subclasses = list(overriding_subclasses(code))
    step = Explore(layout.roots, layout.modules, cases, entries, code.spans, code.words, examples, subclasses)
    explored = context.head.run(replace(step, lines=lines_to_trace(code)))
    gaps = {judging.Gap.RECORDING} if head.timed_out or base.timed_out else set()
    try:
        in_tests = InTests(code, context.base, context.head).pairs(head, explored)
    except NoEvidenceError:
        in_tests, gaps = [], gaps | {judging.Gap.IN_TESTS}
    return _judge(context, code, explored, head, gaps, in_tests)


def judge_probes(context: CheckContext, probes: Sequence[str]) -> CheckResult:
    """Judge calls that a model has proposed, written as `test:` criteria. Raises `NoEvidenceError`."""
    code = context.code
    if not (code.functions and probes):
        return skipped("no function has changed" if probes else "there are no probes")
    explored = context.head.run(RunProbes(code.head.layout.roots, code.head.layout.modules, probes))
    return _judge(context, code, explored, _record_head(context, code), set())


def _judge(
    context: CheckContext,
    code: ChangedCode,
    explored: Exploration,
    tests: Recording,
    gaps: set[judging.Gap],
    in_tests: Sequence[Pair] = (),
) -> CheckResult:
    cases = [run.case for run in explored.runs]
    base = context.base if cases else None
    try:
        before = _replay(base, code.base, cases)
    except NoEvidenceError:  # a base that does not run is not the change's fault
        base, before = None, _replay(None, code.base, cases)
        gaps.add(judging.Gap.NO_BASE)
    pairs = [Pair(run.case, old, run.outcome) for run, old in zip(explored.runs, before, strict=False)]
    of_state = cases_showing_state(pairs)
    sides = in_parallel(lambda: _replay(base, code.base, of_state), lambda: _replay(context.head, code.head, of_state))
    criteria = "\n".join(criterion.statement for criterion in context.rules.criteria)
    classifier = Classifier(code, tests, criteria, [*pairs, *map(Pair, of_state, *sides), *in_tests])
    suspects = judging.shortlist(classifier.differences())
    confirmed = _confirmed(suspects, base, context.head, code) if suspects else []
    findings = judging.findings_of(confirmed, code, lambda case: reproduction(case, head_tests(context), code))
    blocked = {finding.subject for finding in findings if finding.blocking and finding.probe}
    hidden = [finding for finding in _hidden_crashes(context, code, pairs) if finding.subject not in blocked]
    explained = {finding.subject for finding in hidden}
    findings = (*hidden, *(finding for finding in findings if finding.subject not in explained))
    return judging.result_of(code, [*pairs, *in_tests], findings, gaps | judging.gaps_in(explored, len(pairs)))


def _hidden_crashes(context: CheckContext, code: ChangedCode, pairs: Sequence[Pair]) -> Sequence[Finding]:
    blocks, pairs = silenced.blocks_of(code, context.change), silenced.pairs_to_watch(pairs)
    if not (blocks and pairs):
        return ()
    spans: dict[str, list[tuple[int, int]]] = {}
    for block in blocks:
        spans.setdefault(block.function.module, []).append((block.first, block.last))
    layout, calls = code.head.layout, [{"code": pair.case.code, "imports": pair.case.imports} for pair in pairs]

    def watch(rerun: int) -> CheckResult:
        watched = context.head.run(WatchCases(layout.roots, layout.modules, calls, spans, seed=rerun), rerun=rerun)
        return CheckResult("", findings=tuple(silenced.findings_of(blocks, pairs, watched, code)))

    return with_rerun(watch).findings


def _recordings(context: CheckContext, code: ChangedCode) -> tuple[Recording, Recording]:
    if not code.drops_test_lines:
        return _record_head(context, code), Recording()
    return in_parallel(lambda: _record_head(context, code), lambda: _record_base(context, code))


def _record_base(context: CheckContext, code: ChangedCode) -> Recording:
    """Only the tests in edited files can make calls that the head's do not, unless a helper is edited."""
    if not context.base or not context.base.project.tests:
        return Recording()
    edited = {file.old_path for file in code.test_files if any(hunk.removed for hunk in file.hunks)}
    tests = head_tests(context).results
    others = [test.id for test in tests if test.path not in edited] if edited <= {test.path for test in tests} else []
    try:
        return _record(context.base, code.base, [], others)
    except NoEvidenceError:
        return Recording(timed_out=True)


def _record_head(context: CheckContext, code: ChangedCode) -> Recording:
    record = partial(_record, context.head, code.head, [function.name for function in code.entries])
    return with_fewer_tests(context, record) or record()


def _record(revision: Revision, sources: Sources, changed: Sequence[str], left_out: Sequence[str] = ()) -> Recording:
    if not revision.project.tests:
        return Recording()
    layout = sources.layout
    return revision.run(RecordCalls(layout.roots, layout.modules, revision.project.tests, changed, left_out))


def _confirmed(
    suspects: Sequence[Difference], base: Revision | None, head: Revision, code: ChangedCode
) -> list[Difference]:
    """The differences that repeat. The order base, head, head, base rules out the clock; two seeds rule out chance."""
    suspects = sorted(suspects, key=lambda suspect: bool(suspect.pair.case.site))
    alone, inside = ([s.pair.case for s in suspects if bool(s.pair.case.site) == wanted] for wanted in (False, True))
    in_tests = InTests(code, base, head)

    def run(revision: Revision | None, rerun: int) -> list[Outcome]:
        on_base = revision is not head
        replayed = _replay(revision, code.base if on_base else code.head, alone, rerun)
        return replayed + in_tests.outcomes(inside, on_base=on_base, rerun=rerun)

    rounds = [run(base, 1), *in_parallel(lambda: run(head, 1), lambda: run(head, 2)), run(base, 2)]
    if any(len(outcomes) < len(suspects) for outcomes in rounds):
        raise NoEvidenceError("a difference that it saw could not be tried again")
    return [
        suspect
        for suspect, first, second, third, fourth in zip(suspects, *rounds, strict=False)
        if judging.repeats(suspect, (first, fourth), (second, third))
    ]


def _replay(revision: Revision | None, sources: Sources, cases: Sequence[Case], rerun: int = 0) -> list[Outcome]:
    if not (revision and cases):
        return [Outcome(ending="missing")] * len(cases)
    layout, calls = sources.layout, [{"code": case.code, "imports": case.imports} for case in cases]
    # A rerun has another hash seed, and gives each case a process of its own.
    return revision.run(
        ReplayCases(layout.roots, layout.modules, calls, apart=rerun > 0, seed=rerun), rerun=rerun
    ).outcomes


CHECK = CheckSpec(
    name="edge_inputs",
    score="correctness",
    run={"python": check_edge_inputs, "node": check_node_edge_inputs},
    cost=9,
    yields_probes=True,
    guidance=Guidance(
        "Changed results on edge inputs",
        "An unusual input that the code used to handle now gives another result.",
        "When you rewrite a function, keep what it did for empty, zero, negative and non-ASCII input.",
        WRONG_RESULTS.look,
    ),
)
