"""Run the Maker's loop on a repository on this machine. Its result is a new branch."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from maker_checker.core.change import Task
from maker_checker.core.contract.resolve import InvalidContractError
from maker_checker.core.errors import UserError
from maker_checker.core.making.names import topic_of
from maker_checker.core.making.rounds import Round, has_sprint_criteria, needs_contract
from maker_checker.core.report import Report, Verdict
from maker_checker.core.verdict import could_not_check
from maker_checker.git.branches import NewBranch, free_branch_name, require_free
from maker_checker.git.local import LocalRepository, open_local
from maker_checker.git.repository import GitError
from maker_checker.llm.settings import ModelSettings
from maker_checker.maker.maker import open_maker
from maker_checker.maker.settings import MakerSettings
from maker_checker.render.safe import one_line
from maker_checker.settings import load_settings
from maker_checker.workflows.agree_locally import (
    NotAgreedError,
    agreed,
    confirmed_draft,
    read_contract,
    with_contract,
)
from maker_checker.workflows.bench import open_bench
from maker_checker.workflows.learn_locally import learn_locally, local_lessons
from maker_checker.workflows.make import Assignment, frozen_rules, run_rounds
from maker_checker.workflows.request import CheckOutcome, CheckRequest, Scope

_UNCOMMITTED = "The Maker starts from the last commit. It does not see your uncommitted changes, contracts included."
_NO_SPRINT = "No sprint contract says what done means: this verdict says that nothing broke, not that the task is done."


@dataclass(frozen=True)
class LocalMake:
    task: str
    path: Path = Path()
    contract: Path | None = None
    base: str | None = None
    branch: str | None = None


@dataclass(frozen=True)
class Person:
    """Whoever runs the command."""

    tell: Callable[[str], None]
    progress: Callable[[str], None]
    confirm: Callable[[str], bool]
    """Shown a drafted contract."""


def make_locally(options: LocalMake, person: Person) -> tuple[Report, str | None]:
    """The report, and the new branch if there is anything on it. Whatever goes wrong, there is a report."""
    try:
        with open_local(options.path) as local:
            return _make(local, options, person)
    except NotAgreedError as error:
        return could_not_check(str(error), base="", head="").but(verdict=Verdict.ESCALATE), None
    except UserError as error:
        findings = error.findings if isinstance(error, InvalidContractError) else ()
        return could_not_check(str(error), base="", head="", findings=findings), None


def _make(local: LocalRepository, options: LocalMake, person: Person) -> tuple[Report, str | None]:
    task, contract = _task(options.task), read_contract(options.contract) if options.contract else None
    settings, models = load_settings(MakerSettings), load_settings(ModelSettings)
    settings.require_usable(models.model_id)
    branch = NewBranch(local, options.branch or free_branch_name(local.own, topic_of(task)), local.resolve("HEAD"))
    require_free(local.own, branch.name)
    if local.commit_working_tree() != branch.start:
        person.tell(_UNCOMMITTED)
    request = replace(_request(local, options, branch, models), task=task, progress=person.progress)
    person.progress("setting up the Maker")
    bench = open_bench()
    bench.prune()
    maker = open_maker(settings, bench.sandbox, request.cancel)
    if contract:
        request = with_contract(request, contract, local.root)
    elif needs_contract(task, frozen_rules(request)):
        request = with_contract(request, confirmed_draft(request, bench, person.confirm), local.root)
        branch.advance(request.head)  # a draft is kept nowhere else
    request = agreed(request)
    person.tell(f"The Maker starts, on the new branch {branch.name}.")

    def keep(done: Round, outcome: CheckOutcome | None) -> None:
        """At once, so that an interrupted run loses no finished round."""
        person.tell(f"Round {done.number} of {done.limit}: {done.outcome}")
        if outcome:
            branch.advance(outcome.report.head)
            try:
                learn_locally(local.scratch, local.own, branch.name, outcome)
            except UserError as error:
                person.tell(f"The round was not recorded: {error}")

    report = run_rounds(Assignment(request, one_line(task.title, 72), keep), maker, bench).report
    if report.verdict is Verdict.PASS and not has_sprint_criteria(frozen_rules(request)):
        report = report.but(notes=(_NO_SPRINT, *report.notes))
    return report, branch.name if branch.tip else None


def _task(text: str) -> Task:
    title, _, description = text.encode(errors="replace").decode().strip().partition("\n")
    if not title:
        raise UserError("The task is empty. Say what the Maker is to do.")
    return Task(title.strip(), description.strip())


def _request(local: LocalRepository, options: LocalMake, branch: NewBranch, models: ModelSettings) -> CheckRequest:
    base = trunk = local.resolve(options.base) if options.base else branch.start
    # An earlier change counts as merged once the default branch has it, not when it is merely checked out.
    with suppress(GitError):
        trunk = local.resolve(local.default_branch())
    scope = Scope(str(local.own.git_dir), options.base or local.current_branch() or base, branch.name)
    lessons = local_lessons(local.scratch, local.own, trunk, branch.name, learn=True, models=models)
    return CheckRequest(local.scratch, base, branch.start, scope, lessons=lessons)
