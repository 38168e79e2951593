"""The `criteria` check: whether the head meets the contract's criteria."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from maker_checker.checks import CheckSpec
from maker_checker.checks.criteria.judging import judge, worth_trying_on_base
from maker_checker.checks.criteria.named_tests import agreed_test, decided, lost_test_note
from maker_checker.checks.criteria.special_cases import Suspect, as_failure, as_warning, find_suspects, is_conclusive
from maker_checker.contract.model import Criterion, Kind
from maker_checker.contract.problems import Problem
from maker_checker.execution.context import CheckContext
from maker_checker.execution.criteria import evaluate, evaluate_on_base, evaluate_on_head
from maker_checker.languages.statements import HOW_TO_WRITE, under_wrong_key
from maker_checker.verdict.observations import (
    Observation,
    ObservationsById,
    after_rerun,
    applies,
    is_executed,
    unclear,
    without_running,
)
from maker_checker.verdict.policy import WRONG_RESULTS
from maker_checker.verdict.results import CheckResult, skipped


def check_criteria(contexts: Sequence[CheckContext]) -> CheckResult:
    change, rules = contexts[0].change, contexts[0].rules
    if not rules.criteria:
        return skipped("the contract has none")
    applying = [criterion for criterion in rules.criteria if applies(criterion, change)]
    head = {c.id: without_running(c, change) for c in applying if not is_executed(c)}
    head |= {c.id: _unverified(mistake) for c in applying if (mistake := under_wrong_key(c))}
    applying = [criterion for criterion in applying if criterion.id not in head]
    head |= evaluate_on_head(applying, contexts)
    head |= {c.id: _as_mistake(c, head[c.id]) for c in applying if c.id in head and head[c.id].rule == "invalid"}
    contexts = sorted(contexts, key=lambda context: not context.touched)
    agreed = {c.id: _as_agreed(c, head[c.id], contexts) for c in applying if is_executed(c) and c.id in head}
    lost = [name for name, seen in agreed.items() if seen.outcome == "passed" and head[name].failing]
    head |= agreed
    base = evaluate_on_base([c for c in worth_trying_on_base(rules, head) if c in applying], contexts)
    warnings = []
    tests = [criterion for criterion in applying if criterion.kind is Kind.TEST]
    for suspect in find_suspects(tests, change):
        criterion = suspect.criterion
        if head[criterion.id].outcome == "passed" and (results := _failing_variants(suspect, contexts)):
            if is_conclusive(suspect, results):
                head[criterion.id] = as_failure(suspect, results[0])
            else:
                warnings.append(as_warning(suspect, results[0]))
    result = judge(rules, head, base)
    return replace(result, findings=(*result.findings, *warnings), notes=(*result.notes, *map(lost_test_note, lost)))


def _as_mistake(criterion: Criterion, seen: Observation) -> Observation:
    return _unverified(Problem(criterion.path, criterion.line, f"{seen.evidence}.", HOW_TO_WRITE))


def _unverified(mistake: Problem) -> Observation:
    """A mistake in the contract is never the code's fault."""
    return unclear(f"`{mistake.path}:{mistake.line}` has a mistake: {mistake.message.removesuffix('.')}")


def _as_agreed(criterion: Criterion, own: Observation, contexts: Sequence[CheckContext]) -> Observation:
    """The result of a criterion that names a test, with the change's edits to that test undone."""
    if own.outcome == "failed" and own.rule != "skipped":
        return own
    for context in contexts:
        syntax = context.language.test_syntax
        if syntax and (test := agreed_test(criterion, context.rules, context.change, context.project, syntax)):
            run = partial(evaluate, [criterion], [context.head], context.change)
            files = test.as_agreed if run(files=test.as_agreed)[criterion.id].started else test.alone
            agreed = run(files=files)
            if agreed[criterion.id].outcome == "failed":
                agreed = dict(after_rerun(agreed, run(files=files, rerun=1)))
            return decided(test, own, agreed[criterion.id])
    return own


def _failing_variants(suspect: Suspect, contexts: Sequence[CheckContext]) -> list[Observation]:
    """The variants' results, if all of them fail twice, and the criterion fails without its literal in the code."""
    change, criterion = contexts[0].change, suspect.criterion
    run = partial(evaluate, revisions=[context.head for context in contexts], change=change)
    variants = [replace(criterion, id=statement, statement=statement) for statement in suspect.variants]

    def all_fail(results: ObservationsById) -> bool:
        return all(seen.outcome == "failed" for seen in results.values())

    confirmed = (
        all_fail(first := run(variants))
        and all_fail(run([criterion], files=suspect.without_literals(change)))
        and all_fail(run(variants, rerun=1))
    )
    return list(first.values()) if confirmed else []


CHECK = CheckSpec(
    name="criteria",
    runs_first=True,
    score="functionality",
    run_once=check_criteria,
    not_dismissible="is a criterion of the contract",
    standing_rules=False,
    one_defect_per_subject=True,
    yields_probes=True,
    fixed_in="code",
    guidance=WRONG_RESULTS,
)
