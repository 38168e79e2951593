"""One project's base and head, ready to be observed."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TypeVar

from maker_checker.core.change import Change
from maker_checker.core.checks.edge_inputs.code import ChangedCode
from maker_checker.core.contract.rules import Rules
from maker_checker.core.evidence import NoEvidenceError
from maker_checker.core.plan import ProjectPlan
from maker_checker.core.project import Project
from maker_checker.core.results import CheckResult, confirmed
from maker_checker.git.comparison import Comparison
from maker_checker.sandbox.runner import EvidenceT, Runner, Step
from maker_checker.workflows.bench import Bench
from maker_checker.workflows.request import CheckRequest
from maker_checker.workflows.side import Side, Storage

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Trial:
    change: Change
    rules: Rules
    head: Side
    base: Side | None
    """None for a project that the change brings."""
    touched: bool

    @property
    def project(self) -> Project:
        return self.head.project

    @property
    def code(self) -> ChangedCode:
        """Of a Python project. Several checks ask for it, and parsing is slow."""
        return self.head.once("code", lambda: ChangedCode(self.change, self.project))

    def observe_base(self, step: Step, shape: type[EvidenceT], *, attempt: int = 0) -> EvidenceT | None:
        return self.base.observe(step, shape, attempt=attempt) if self.base else None

    def base_installs(self) -> bool:
        return self.base is not None and self.base.install().succeeded


def confirming(look: Callable[[int], CheckResult]) -> CheckResult:
    """Look at both sides, given the number of the attempt; and once more before anything blocks."""
    first = look(0)
    if not first.blocks:
        return first
    try:
        return confirmed(first, look(1))
    except NoEvidenceError:
        return first  # a rerun that gives nothing does not clear the change


def side_by_side(one: Callable[[], T], other: Callable[[], U]) -> tuple[T, U]:
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(other)
        return one(), second.result()


@contextmanager
def open_trials(
    request: CheckRequest, comparison: Comparison, rules: Rules, plans: Sequence[ProjectPlan], bench: Bench
) -> Iterator[list[Trial]]:
    scope = request.scope
    base_shelf = bench.cache.shelf(scope.repository, "base", scope.base_branch)
    head_shelf = bench.cache.shelf(scope.repository, "change", scope.change)
    if request.fresh:
        head_shelf.clear()

    def runner(project: Project) -> Runner:
        return Runner(bench.sandbox, project, request.cancel)

    with ExitStack() as borrowed, bench.work_folder() as folder:

        def trial(number: int, plan: ProjectPlan) -> Trial:
            storage = Storage(folder / f"base-{number}", base_shelf, borrowed, keeps_evidence=True, fresh=request.fresh)
            base = Side("base", comparison.base, runner(plan.base), storage) if plan.base else None
            storage = Storage(folder / f"head-{number}", head_shelf, borrowed)
            head = Side("head", comparison.head, runner(plan.head), storage, base)
            return Trial(comparison.change, rules, head, base, plan.touched)

        yield [trial(number, plan) for number, plan in enumerate(plans)]
