"""What a check is given for one project, and the usual ways to compare its base and its head."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import TypeVar

from maker_checker.change import Change
from maker_checker.ci import CiRuns
from maker_checker.contract.rules import Rules
from maker_checker.evidence import EvidenceT, NoEvidenceError, Step
from maker_checker.execution.log import Memo
from maker_checker.execution.revision import Revision
from maker_checker.languages import Language
from maker_checker.languages.project import Project
from maker_checker.languages.python.changes import ChangedCode
from maker_checker.languages.registry import language_named
from maker_checker.report import CheckStatus, Finding
from maker_checker.verdict.lessons import Lessons
from maker_checker.verdict.results import CheckResult, confirmed

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class CheckContext:
    change: Change
    rules: Rules
    head: Revision
    base: Revision | None
    """None for a project that the change adds."""
    touched: bool
    """Whether the change concerns this project. If not, it only runs where a criterion needs it."""
    lessons: Lessons = field(default_factory=Lessons)
    blocked: tuple[Finding, ...] = ()
    """The blocking findings of the checks that this check's spec names under `after`."""
    memo: Memo = field(default_factory=Memo)
    """For what several checks compute from the change."""
    notes: tuple[str, ...] = ()
    """Where the project's commands come from."""
    not_checked: tuple[str, ...] = ()
    """What those commands leave out."""
    ci: CiRuns | None = None

    @property
    def project(self) -> Project:
        return self.head.project

    @property
    def language(self) -> Language:
        return language_named(self.project.language)

    @property
    def code(self) -> ChangedCode:
        """The changed functions of a Python project."""
        return self.memo.get("code", lambda: ChangedCode(self.change, self.project))

    def run_on_base(self, step: Step[EvidenceT], *, rerun: int = 0) -> EvidenceT | None:
        return self.base.run(step, rerun=rerun) if self.base else None

    def base_installs(self) -> bool:
        return self.base is not None and self.base.environment.install().succeeded


def with_rerun(compare: Callable[[int], CheckResult]) -> CheckResult:
    """Call `compare(0)`. If a finding blocks, call `compare(1)`, and let it block only if that rerun finds it too."""
    first = compare(0)
    if not first.blocks:
        return first
    try:
        return confirmed(first, compare(1))
    except NoEvidenceError:
        return first  # a rerun that gives nothing does not clear the change


def in_parallel(one: Callable[[], T], other: Callable[[], U]) -> tuple[T, U]:
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(copy_context().run, other)
        return one(), second.result()


def unless_base_is_broken(context: CheckContext, name: str, check: Callable[[], CheckResult]) -> CheckResult:
    """Skip a check that gets no evidence because the base does not install. The change may be the fix for that."""
    try:
        return check()
    except NoEvidenceError:
        if context.base is None or context.base_installs():
            raise
    why = "the base does not install"
    return CheckResult(why, CheckStatus.SKIPPED, not_checked=(f"The `{name}` check did not run, because {why}.",))
