"""What a check is given, and what it gives back."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from maker_checker.core.change import Task
from maker_checker.core.contract.rules import Agreement, Rules
from maker_checker.core.lessons import Lessons
from maker_checker.core.report import Report
from maker_checker.git.repository import Repository


@dataclass(frozen=True)
class Scope:
    """Who may share cached work. What a head's code wrote is reused for that one change alone."""

    repository: str
    """Such as a GitHub repository's id."""
    base_branch: str
    change: str
    """Such as a pull request's number."""


@dataclass(frozen=True)
class CheckRequest:
    repository: Repository
    """One of our own, which the check may add objects to. It has both commits, their history and the tags."""
    base: str
    head: str
    scope: Scope
    task: Task = field(default_factory=Task)
    agreement: Agreement = field(default_factory=Agreement)
    failed_commits: frozenset[str] = frozenset()
    """The earlier heads of this change that did not meet the gate."""
    dismissed: Mapping[str, str] = field(default_factory=dict)
    """By finding id, who dismissed it and why."""
    lessons: Lessons = field(default_factory=Lessons)
    earlier_probes: tuple[str, ...] = ()
    """The `model_probes` of this change's earlier reports, so that a model cannot lift a block by forgetting it."""
    fresh: bool = False
    """Reuse nothing that an earlier check of this change left."""
    progress: Callable[[str], None] = lambda _step: None
    """Told the name of each step as it starts, possibly from another thread."""
    cancel: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class CheckOutcome:
    report: Report
    rules: Rules | None = None
    """None where the check ended before it had any."""
    used_allowances: tuple[str, ...] = ()
