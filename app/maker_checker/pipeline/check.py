"""The pipeline that the service and the command line share: from two commits to a report."""

import itertools
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial

from maker_checker.change import Change
from maker_checker.ci import CiNeededError
from maker_checker.contract.model import Mode
from maker_checker.contract.resolve import InvalidContractError, adopt_head, is_in_shadow_mode, resolve
from maker_checker.contract.rules import Agreement, Rules, Snapshot
from maker_checker.errors import UserError
from maker_checker.execution.context import CheckContext
from maker_checker.execution.environment import Environment, Storage
from maker_checker.execution.log import RunLog, StepLogger
from maker_checker.execution.revision import Revision
from maker_checker.execution.runner import Runner
from maker_checker.execution.slots import Slots
from maker_checker.git.comparison import Comparison, compare
from maker_checker.git.tree import GitTree
from maker_checker.pipeline.plan import ProjectPlan, ignored_result, is_ignored, plan_projects
from maker_checker.pipeline.recipes import with_best_recipe
from maker_checker.pipeline.registry import CHECKS
from maker_checker.pipeline.request import CheckOutcome, CheckRequest, Resources, open_resources
from maker_checker.pipeline.scheduler import Scheduler
from maker_checker.pipeline.validate import check_names
from maker_checker.report import Finding, Report
from maker_checker.review.reviewer import Reviewed, Reviewer
from maker_checker.sandbox.network.credentials import credentials_for
from maker_checker.verdict.causes import changed_lines
from maker_checker.verdict.conclusion import conclude, could_not_check
from maker_checker.verdict.exemptions import apply_exemptions
from maker_checker.verdict.policy import MODEL_CHECK
from maker_checker.verdict.results import CheckResult

_CONFLICT = "The head conflicts with the base, so it was checked alone, against the commit from which it branched."


def run_check(
    request: CheckRequest, resources: Resources | None = None, *, bench: Resources | None = None
) -> CheckOutcome:
    """Check one change. A problem that a person can fix gives an `ERROR` report.

    `bench` is another name for `resources`, which by default are opened from the environment's settings.
    Raises `CancelledError` once `request.cancel` is set.
    """
    started, rules, log = time.monotonic(), None, RunLog()
    try:
        request.progress("contract")
        comparison = compare(request.repository, request.base, request.head, request.task)
        spent = request.lessons.spent_allowances
        rules = resolve_rules(comparison.against_tip, request.agreement, spent, request.defaults)
        reviewed = _results(request, comparison, rules, resources or bench or open_resources(), log)
        report, used = _conclusion(reviewed.results, request, rules, comparison.change)
    except UserError as error:
        findings = error.findings if isinstance(error, InvalidContractError) else ()
        report = could_not_check(str(error), base=request.base, head=request.head, findings=findings)
        report = report.but(shadow=rules.shadow if rules else _base_is_in_shadow_mode(request))
        return CheckOutcome(report, rules, steps=tuple(log))
    report = _with_head_lines(report, comparison).but(seconds=round(time.monotonic() - started, 1))
    report = report.but(model=reviewed.model, model_tokens=reviewed.tokens, model_cost=reviewed.cost)
    report = report.but(model_probes=reviewed.probes, suggested_criteria=reviewed.suggested_criteria)
    return CheckOutcome(report, rules, used, tuple(log))


def resolve_rules(
    change: Change, agreement: Agreement, spent: Collection[str] = (), defaults: Snapshot | None = None
) -> Rules:
    """The rules that bind a change. `spent` holds the `allow:` entries, as `FILE:ENTRY`, that a merged one has used."""
    return resolve(change, agreement, spent, check_names, defaults)


def _base_is_in_shadow_mode(request: CheckRequest) -> bool:
    try:
        return is_in_shadow_mode(GitTree(request.repository, request.base), request.defaults)
    except UserError:
        return False


def agree(change: Change) -> Agreement:
    """Adopt the contract as it stands in the head. Raises `InvalidContractError` if that cannot be read."""
    return adopt_head(change, check_names)


def _results(
    request: CheckRequest, comparison: Comparison, rules: Rules, resources: Resources, log: RunLog
) -> Reviewed:
    invalid = CheckResult("the change's edits are invalid", findings=rules.findings, name="contract")
    results = [invalid] if rules.findings else []
    if is_ignored(comparison.change, rules.settings):
        return Reviewed([*results, ignored_result(rules)])
    awaited = () if rules.settings.mode("ci") is Mode.OFF else rules.settings.ci
    if request.ci and not set(awaited) <= set(request.ci.names):
        raise CiNeededError(awaited, request.base)
    plan = plan_projects(comparison.change, rules.settings)
    if awaited and rules.settings.mode("tests") is Mode.OFF:
        plan = replace(plan, projects=list(map(_without_tests, plan.projects)))
    scheduler = Scheduler(rules.settings, request, _announcer(request, rules, comparison))
    with open_contexts(request, comparison, rules, plan.projects, resources, log, scheduler) as contexts:
        results += [*plan.results, *scheduler.run_checks(contexts)]
        if not resources.models.checker_model or any(result.fatal for result in results):
            return Reviewed(results)
        executed, _ = _conclusion(results, request, rules, comparison.change)
        request.progress(MODEL_CHECK)
        reviewer = Reviewer(comparison, contexts, resources.models, request.earlier_probes, request.cancel)
        return reviewer.review(results, executed)


def _announcer(request: CheckRequest, rules: Rules, comparison: Comparison) -> Callable[[CheckResult], None]:
    """Tells `request.on_finding` once of each finding that still blocks after the exemptions."""
    told: dict[str, Finding] = {}

    def announce(result: CheckResult) -> None:
        report = _with_head_lines(_conclusion([result], request, rules, comparison.change)[0], comparison)
        for finding in report.blocking:
            if told.setdefault(finding.id, finding) is finding:
                request.on_finding(finding)

    return announce


def _without_tests(plan: ProjectPlan) -> ProjectPlan:
    """The suite is left to the repository's CI, so no other check may run it either."""
    base, head = plan.base and replace(plan.base, tests=None), replace(plan.head, tests=None)
    return replace(plan, base=base, head=head, alternatives=list(map(_without_tests, plan.alternatives)))


@contextmanager
def open_contexts(
    request: CheckRequest,
    comparison: Comparison,
    rules: Rules,
    plans: Sequence[ProjectPlan],
    resources: Resources,
    log: RunLog,
    scheduler: Scheduler | None = None,
) -> Iterator[list[CheckContext]]:
    """A context for each project. Their working folders are removed when the block ends.

    A `scheduler` starts on a context while its recipe is still being tried, and is shut down with the block.
    """
    scope, steps = request.scope, StepLogger(log, request.on_step)
    credentials = credentials_for(scope.credentials_of, resources.credentials_file)
    # A fork must not start from an environment that holds private packages.
    base_cache = resources.cache.folder(scope.repository, "private-base" if credentials else "base", scope.base_branch)
    runner = partial(Runner, resources.sandbox, cancel=request.cancel, credentials=credentials, origin=scope.origin)
    head_cache = resources.cache.folder(scope.repository, "change", scope.change)
    if request.fresh:
        head_cache.clear()

    with ExitStack() as held, resources.work_folder() as folder, scheduler or nullcontext():
        numbers, new_storage = itertools.count(), partial(Storage, held=held, log=steps, slots=Slots())

        def context(plan: ProjectPlan) -> CheckContext:
            base, number = None, next(numbers)
            if plan.base:
                storage = new_storage(folder / f"base-{number}", base_cache, shared=True, fresh=request.fresh)
                base = Environment("base", comparison.base, replace(runner(plan.base), head=plan.head), storage)
            storage = new_storage(folder / f"head-{number}", head_cache)
            head = Environment("head", comparison.head, runner(plan.head), storage, base)
            on_base = Revision(base) if base else None
            revisions = Revision(head, on_base), on_base
            return CheckContext(comparison.change, rules, *revisions, plan.touched, request.lessons, ci=request.ci)

        if any(plan.touched and plan.alternatives for plan in plans):
            request.progress("recipe")
        on_likely = scheduler.start if scheduler else lambda _context: None
        yield [with_best_recipe(plan, context, request.cancel, on_likely) for plan in plans]


def _conclusion(
    results: Sequence[CheckResult], request: CheckRequest, rules: Rules, change: Change
) -> tuple[Report, tuple[str, ...]]:
    """The report, and the `allow:` entries that it used."""
    exempted = apply_exemptions(results, rules, request.dismissed, request.lessons, CHECKS)
    failed_before = len(request.failed_commits - {request.head})
    report = conclude(
        exempted,
        rules,
        request.lessons,
        CHECKS,
        base=request.base,
        head=request.head,
        failed_before=failed_before,
        changed=changed_lines(change),
    )
    return report, tuple(allowance.key for allowance in exempted.used)


def _with_head_lines(report: Report, comparison: Comparison) -> Report:
    """The checks ran on the merge of base and head, but people read the head: give its line numbers."""

    def moved(finding: Finding) -> Finding:
        finding = finding.but(symptoms=tuple(map(moved, finding.symptoms)))
        if not (file := comparison.back_to_head.get(finding.path or "")):
            return finding
        return finding.but(line=file.new_line(finding.line) if finding.line and file.new_path else None)

    notes = (_CONFLICT, *report.notes) if comparison.conflict else report.notes
    return report.but(findings=tuple(map(moved, report.findings)), notes=notes)
