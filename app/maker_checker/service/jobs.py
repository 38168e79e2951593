"""The jobs that can be queued. A job is stored unencrypted, so it holds no secret, and it may run more than once."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, ClassVar, Literal

from pydantic import Field
from sqlalchemy.exc import InterfaceError, OperationalError

from maker_checker.git.repository import GitError, GitUnavailableError
from maker_checker.github.errors import UnavailableError
from maker_checker.service.events import RepositoryEvent
from maker_checker.value import Value

NO_REPOSITORY = 0
MAX_FAILURES = 300
"""With the pauses between retries, this is about three days."""
MAX_GIT_FAILURES = 2
OUTAGES = (UnavailableError, GitUnavailableError, OperationalError, InterfaceError)
"""The errors which mean that GitHub's API, its git servers or the database is down."""


class Queue(StrEnum):
    EVENTS = "events"
    CHECKS = "checks"
    BACKGROUND = "background"


class _Job(Value):
    queue: ClassVar[Queue]
    repository_id: int
    name: str
    """A job is not queued if one with the same kind, repository and name already exists."""
    delivery: str | None = None
    """The webhook delivery that led to it, for the log."""
    git_failures: int = 0
    not_found: int = 0
    """Git errors and 404s are counted separately: they get only a few retries, which an outage must not use up."""
    low_priority: bool = False
    """It waits until its repository has no other job waiting in the same queue."""


class HandleEvent(_Job):
    queue = Queue.EVENTS
    kind: Literal["event"] = "event"
    event: Annotated[RepositoryEvent, Field(discriminator="kind")]
    second_look: bool = False


class AwaitedCi(Value):
    """The check runs that a check waits for."""

    check: str
    names: tuple[str, ...]
    base: str
    looks: int = 0
    shown: str = ""
    """The title that the check's own run has been given."""


class RunCheck(_Job):
    """Run a check. The job's name is the check's id, unless it waits for CI."""

    queue = Queue.CHECKS
    kind: Literal["check"] = "check"
    number: int
    ci: AwaitedCi | None = None


class RunCommand(_Job):
    """Run a background command. The job's name is the command's id."""

    queue = Queue.CHECKS
    kind: Literal["errand"] = "errand"  # the stored name
    number: int


class PushKnowledge(_Job):
    queue = Queue.BACKGROUND
    kind: Literal["knowledge"] = "knowledge"
    retry: bool = False


class RecheckOutdated(_Job):
    """Check a branch's open pull requests again if its contract has changed since their last check."""

    queue = Queue.BACKGROUND
    kind: Literal["recheck_outdated"] = "recheck_outdated"
    branch: str
    number: int | None = None
    """None means all of them."""
    is_default: bool = False
    """Whether the default branch has moved, so that it is worth preparing."""


class PrepareBase(_Job):
    """Install and test a branch's newest commit, ahead of the pull requests that will be compared with it."""

    queue = Queue.CHECKS
    kind: Literal["prepare"] = "prepare"
    branch: str
    low_priority: bool = True


class CatchUp(_Job):
    """Ask GitHub to redeliver the webhooks that never arrived."""

    queue = Queue.BACKGROUND
    kind: Literal["catch_up"] = "catch_up"
    repository_id: int = NO_REPOSITORY


class ForgetUninstalled(_Job):
    queue = Queue.BACKGROUND
    kind: Literal["forget"] = "forget"
    repository_id: int = NO_REPOSITORY
    installation_id: int | None = None
    """None means every installation."""


Job = Annotated[
    HandleEvent | RunCheck | RunCommand | PushKnowledge | RecheckOutdated | PrepareBase | CatchUp | ForgetUninstalled,
    Field(discriminator="kind"),
]


@dataclass(frozen=True)
class Attempt:
    failures: int = 0
    """How often this job has been queued again, for whatever reason."""
    git_failures: int = 0
    crashes: int = 0
    """How often a worker has died while running it, since it was last queued."""

    def should_retry(self, error: Exception) -> bool:
        """Tell whether to run the job again later, rather than report the error on the pull request."""
        if isinstance(error, OUTAGES):
            return self.failures < MAX_FAILURES
        return isinstance(error, GitError) and self.git_failures < MAX_GIT_FAILURES


def log_context(job: Job) -> dict[str, object]:
    number = job.event.number if isinstance(job, HandleEvent) else getattr(job, "number", None)
    context = {"job": job.kind, "delivery": job.delivery, "repository": job.repository_id, "pull_request": number}
    return {name: value for name, value in context.items() if value}
