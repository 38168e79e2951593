"""The loop that the service and the command line share: make, check, and again until the gate is met."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from maker_checker.contract.rules import Rules
from maker_checker.errors import UserError
from maker_checker.git.comparison import compare
from maker_checker.git.tree import GitTree
from maker_checker.maker.brief import Brief
from maker_checker.maker.commits import line_counts
from maker_checker.maker.environment import open_environment
from maker_checker.maker.maker import Maker
from maker_checker.maker.rounds import Round, failed_commits, final_report, model_probes
from maker_checker.pipeline.check import resolve_rules, run_check
from maker_checker.pipeline.request import CheckOutcome, CheckRequest, Resources
from maker_checker.report import Report, Verdict


@dataclass(frozen=True)
class MakerJob:
    request: CheckRequest
    """Its head is the commit from which the Maker starts."""
    subject: str
    """The subject line of the Maker's commits."""
    on_round: Callable[[Round, CheckOutcome | None], None]
    report: Report | None = None
    """The report on that commit, if it has been checked."""


@dataclass(frozen=True)
class MakerResult:
    commit: str
    """The commit with the latest code."""
    rounds: tuple[Round, ...]
    report: Report


def frozen_rules(request: CheckRequest) -> Rules:
    """Resolve the rules that the Maker must meet. Contracts count as frozen even on a draft pull request."""
    comparison = compare(request.repository, request.base, request.head, replace(request.task, draft=False))
    return resolve_rules(comparison.against_tip, request.agreement, request.lessons.spent_allowances, request.defaults)


def run_rounds(assignment: MakerJob, maker: Maker, resources: Resources) -> MakerResult:
    """Make and check until the gate is met or the rounds run out. An error gives `ERROR`, and keeps earlier work."""
    rules = frozen_rules(assignment.request)
    request, report = replace(assignment.request, agreement=rules.agreement), assignment.report
    before = report or Report(verdict=Verdict.REQUEST_CHANGES, base="", head="", not_checked=("Nothing was run.",))
    brief = Brief(request.task, rules.criteria, request.lessons, rules.max_iterations)
    rounds: list[Round] = []
    problem = ""
    try:
        while len(rounds) < brief.limit and not (rounds and rounds[-1].is_final):
            number, tree = len(rounds) + 1, GitTree(request.repository, request.head)
            request.progress(f"the Maker is at round {number} of {brief.limit}")
            changed = compare(request.repository, request.base, request.head, request.task).change.paths
            message = f"{assignment.subject}\n\nRound {number} of the Maker.\n"
            with open_environment(request, rules, resources) as project, resources.work_folder() as folder:
                text = brief.text(changed, line_counts(tree), report, rounds[-1] if rounds else None, project.tests)
                work = maker.work(tree, text, message, folder / "tree", project)
            outcome = None
            if work.commit:
                probes = model_probes(rounds) + assignment.request.earlier_probes
                request = replace(
                    request, head=work.commit, failed_commits=failed_commits(rounds), earlier_probes=probes
                )
                outcome = run_check(request, resources)
                report = outcome.report
            checked = outcome.report if outcome else None
            rounds.append(Round(number, brief.limit, checked, work.failure, work.remarks, work.obsolete))
            assignment.on_round(rounds[-1], outcome)
    except UserError as error:
        problem = str(error)
    return MakerResult(request.head, tuple(rounds), final_report(rounds, before, problem))
