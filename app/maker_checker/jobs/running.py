"""Run one stored job, and queue it again if it fails."""

import time

import structlog
from pydantic import TypeAdapter
from sqlalchemy.exc import SQLAlchemyError

from maker_checker.core.errors import CancelledError, UserError
from maker_checker.github.errors import NotFoundError, UnavailableError
from maker_checker.jobs.queues import Queues
from maker_checker.workflows.service.context import Service
from maker_checker.workflows.service.jobs import Attempt, HandleEvent, Job, RunCheck
from maker_checker.workflows.service.perform import perform

LONGEST_PAUSE_SECONDS = 900
MAX_FAILURES = 300
"""With the pauses between them, about three days."""
_JOB: TypeAdapter[Job] = TypeAdapter(Job)

log = structlog.get_logger()


def run_job(service: Service, queues: Queues, stored: str, attempt: Attempt) -> None:
    job = _JOB.validate_json(stored)
    with structlog.contextvars.bound_contextvars(**_context(job)):
        try:
            perform(service, job, attempt)
        except CancelledError:
            log.info("job handed back")
            _queue_again(queues, job, attempt, 0)
        except NotFoundError as error:
            log.warning("job dropped: GitHub no longer has what it is about", problem=str(error))
        except Exception as error:
            pause = min(2.0 ** min(attempt.failures, 10), LONGEST_PAUSE_SECONDS)
            if isinstance(error, UnavailableError):
                pause = max(pause, error.retry_after)
            log.error("job failed", problem=str(error), next_try_in=pause, exc_info=not isinstance(error, UserError))
            _queue_again(queues, job, attempt, pause)


def _queue_again(queues: Queues, job: Job, attempt: Attempt, pause: float) -> None:
    """A new job rather than a sleep, which would keep other work waiting."""
    if attempt.failures >= MAX_FAILURES:
        log.error("job given up", failures=attempt.failures)
        return
    while True:
        try:
            queues.submit(job, pause, attempt.failures + 1)
            return
        except SQLAlchemyError as error:
            log.warning("waiting for the database", problem=str(error))
            time.sleep(2)


def _context(job: Job) -> dict[str, object]:
    number = job.event.number if isinstance(job, HandleEvent) else job.number if isinstance(job, RunCheck) else None
    context = {"job": job.kind, "delivery": job.delivery, "repository": job.repository_id, "pull_request": number}
    return {name: value for name, value in context.items() if value}
