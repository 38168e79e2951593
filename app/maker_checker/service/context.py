"""What every job works with: the service's settings and clients, and a handle on one pull request."""

import threading
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Literal, Protocol

from pydantic import BeforeValidator, Field

from maker_checker.git.mirror import Mirrors
from maker_checker.github.app import GitHubApp
from maker_checker.github.models import RepositoryRef
from maker_checker.github.repository import GitHubRepository
from maker_checker.github.settings import WebAddress
from maker_checker.learning import entries as learning
from maker_checker.maker.settings import MakerSettings
from maker_checker.pipeline.recorder import DEFAULT_MEGABYTES
from maker_checker.pipeline.request import Resources
from maker_checker.service.jobs import Job
from maker_checker.settings import OperatorSettings
from maker_checker.store.history import Entry, History
from maker_checker.store.store import Store


class ServiceSettings(OperatorSettings):
    concurrency: int = Field(default=3, ge=1)
    prepare_base: bool = True
    ci_minutes: float = Field(default=120, ge=0)
    drain_seconds: float = Field(default=60, ge=0)
    knowledge_seconds: float = Field(default=10, ge=0)
    mirror_days: float = Field(default=30, gt=0)
    mirror_gb: float = Field(default=20, gt=0)
    public_url: WebAddress | None = None
    page_days: float = Field(default=14, ge=0, le=3650)
    page_mb: float = Field(default=DEFAULT_MEGABYTES, gt=0, le=1000)
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = "info"


class Scheduler(Protocol):
    def submit(self, job: Job, delay: float = 0) -> None:
        """Queue a job. It is safely stored once this returns."""

    def has_urgent_checks(self) -> bool:
        """Whether a check that someone waits for has no worker yet."""

    def forget(self, repository_id: int) -> None:
        """Delete all jobs of a repository."""


@dataclass(frozen=True)
class Service:
    settings: ServiceSettings
    github: GitHubApp
    store: Store
    jobs: Scheduler
    resources: Resources
    maker: MakerSettings = field(default_factory=MakerSettings.model_construct)
    stopping: threading.Event = field(default_factory=threading.Event)
    """Set when a worker's time to shut down is over. Running checks are then cancelled and queued again."""

    @property
    def mirrors(self) -> Mirrors:
        return Mirrors(self.settings.data_dir / "mirrors")

    def repository(self, repository_id: int) -> GitHubRepository | None:
        """Return the repository's client, or None if the App is no longer installed on it."""
        address = self.store.repositories.address(repository_id)
        if address is None:
            return None
        installation_id, full_name = address
        return self.github.repository(
            RepositoryRef(installation_id=installation_id, id=repository_id, full_name=full_name)
        )


@dataclass(frozen=True)
class Pull:
    """One pull request, on GitHub and in the store."""

    service: Service
    repository: GitHubRepository
    number: int
    delivery: str | None = None

    @property
    def repository_id(self) -> int:
        return self.repository.ref.id

    def lock(self) -> AbstractContextManager[None]:
        """Lock the whole repository. Hold this while adding to the history or writing to a check run."""
        return self.service.store.lock(self.repository_id)

    def history(self) -> History:
        return self.service.store.histories.read(self.repository_id, self.number)

    def record(self, *entries: Entry, lessons: tuple[learning.Entry, ...] = ()) -> None:
        self.service.store.histories.append(self.repository_id, self.number, entries, lessons)

    def other(self, number: int) -> "Pull":
        return Pull(self.service, self.repository, number, self.delivery)


def now() -> datetime:
    return datetime.now(UTC)
