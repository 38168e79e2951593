"""What a check is given, and what it gives back."""

import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from maker_checker.change import Task
from maker_checker.ci import CiRuns
from maker_checker.contract.rules import Agreement, Rules, Snapshot
from maker_checker.execution.cache import Cache, CacheSettings
from maker_checker.execution.log import StepRecord
from maker_checker.git.repository import Repository
from maker_checker.llm.asking import require_model
from maker_checker.llm.settings import ModelSettings
from maker_checker.report import Finding, Report
from maker_checker.sandbox import folders
from maker_checker.sandbox.containers import open_sandbox
from maker_checker.sandbox.interface import Sandbox
from maker_checker.sandbox.network.credentials import credentials_for
from maker_checker.sandbox.settings import SandboxSettings
from maker_checker.settings import load_settings
from maker_checker.verdict.lessons import Lessons


@dataclass(frozen=True)
class Resources:
    """What all checks on one machine share. It is made once and passed down."""

    sandbox: Sandbox
    cache: Cache
    data_dir: Path
    models: ModelSettings = field(default_factory=ModelSettings.model_construct)
    """By default no model, whatever the environment says."""
    credentials_file: Path | None = None

    def work_folder(self) -> AbstractContextManager[Path]:
        return folders.run_folder(self.data_dir / "work")

    def prune(self) -> None:
        """Keep the cache within its limits, and clear away what killed checks have left."""
        self.cache.prune()
        folders.remove_abandoned(self.data_dir / "work")

    def forget(self, repository: str) -> None:
        """Remove all that is cached for a `Scope.repository`."""
        self.cache.forget(repository)


def open_resources(env_file: Path | None = None) -> Resources:
    """Raises `SandboxError` where no sandbox works, and `UserError` for a model that cannot be asked."""
    settings = load_settings(SandboxSettings, env_file)
    cache, models = Cache(load_settings(CacheSettings, env_file)), load_settings(ModelSettings, env_file)
    if models.checker_model:
        require_model(models)
    credentials_for("", settings.credentials_file)  # so that a mistake in the file shows at once
    return Resources(open_sandbox(settings), cache, settings.data_dir, models, settings.credentials_file)


@dataclass(frozen=True)
class Scope:
    """Who may share cached work. What a head's code wrote is reused for that one change alone."""

    repository: str
    """Such as a GitHub repository's id."""
    base_branch: str
    change: str
    """Such as a pull request's number."""
    credentials_of: str = ""
    """The repository whose private packages the change may install: `OWNER/NAME` or `local`. Empty for a fork."""
    origin: str = ""
    """The repository's address, with no login."""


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
    on_step: Callable[[StepRecord], None] = lambda _record: None
    """Given the record of each step in the sandbox as it starts and as it ends, from several threads."""
    defaults: Snapshot | None = None
    """A contract from elsewhere, such as the organisation's, for the settings that the repository leaves out."""
    ci: CiRuns | None = None
    """None if the caller cannot see the repository's CI. Otherwise the check may raise `CiNeededError`."""
    on_finding: Callable[[Finding], None] = lambda _finding: None
    """Given each blocking finding as soon as it is confirmed, from any thread. The report has the last word."""


@dataclass(frozen=True)
class CheckOutcome:
    report: Report
    rules: Rules | None = None
    """None where the check ended before it had any."""
    used_allowances: tuple[str, ...] = ()
    steps: tuple[StepRecord, ...] = ()
    """Every step that ran or came from the cache, in the order in which they ended."""
