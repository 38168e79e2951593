"""Run one stored job, and queue it again if it fails."""

import time
from dataclasses import replace

import structlog
from pydantic import TypeAdapter
from sqlalchemy.exc import SQLAlchemyError

from maker_checker.core.errors import CancelledError, UserError
from maker_checker.git.repository import GitError
from maker_checker.github.errors import NotFoundError, UnavailableError
from maker_checker.jobs.queues import Queues
from maker_checker.workflows.service.context import Service
from maker_checker.workflows.service.jobs import Attempt, CatchUp, Job, log_context
from maker_checker.workflows.service.perform import perform

LONGEST_PAUSE_SECONDS = 900
MAX_FAILURES = 300
"""With the pauses between them, about three days."""
MAX_NOT_FOUND = 6
"""GitHub's API may not know yet what its webhook has told of. After a minute, the thing is gone."""
_JOB: TypeAdapter[Job] = TypeAdapter(Job)

log = structlog.get_logger()


def run_job(service: Service, queues: Queues, stored: str, attempt: Attempt) -> None:
    job = _JOB.validate_json(stored)
    with structlog.contextvars.bound_contextvars(**log_context(job)):
        try:
            perform(service, job, replace(attempt, git_failures=job.git_failures))
        except CancelledError:
            log.info("job handed back")
            _queue_again(queues, job, attempt, 0)
        except Exception as error:
            job = job.but(
                git_failures=job.git_failures + isinstance(error, GitError),
                not_found=job.not_found + isinstance(error, NotFoundError),
            )
            if isinstance(job, CatchUp):  # the next minute's is its retry
                log.error("job failed", problem=str(error), exc_info=not isinstance(error, UserError))
                return
            if attempt.failures >= MAX_FAILURES or job.not_found > MAX_NOT_FOUND:
                log.error("job given up", problem=str(error), failures=attempt.failures)
                return
            pause = min(2.0 ** min(attempt.failures, 10), LONGEST_PAUSE_SECONDS)
            if isinstance(error, UnavailableError):
                pause = max(pause, error.retry_after)
            log.error("job failed", problem=str(error), next_try_in=pause, exc_info=not isinstance(error, UserError))
            _queue_again(queues, job, attempt, pause)


def _queue_again(queues: Queues, job: Job, attempt: Attempt, pause: float) -> None:
    """A new job rather than a sleep, which would keep other work waiting."""
    while True:
        try:
            queues.submit(job, pause, attempt.failures + 1)
            return
        except SQLAlchemyError as error:
            log.warning("waiting for the database", problem=str(error))
            time.sleep(2)
