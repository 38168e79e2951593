"""Store jobs, count them and delete old ones. This also works in a process that runs no worker."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from maker_checker.service.jobs import Job, Queue
from maker_checker.store.database import Database

APPLICATION = "maker-checker"
WORKFLOW = "job"
VERSION = "1"
"""Fixed, because DBOS runs a job only under the version that stored it, and by default any edit makes a new one."""
RETENTION = timedelta(days=8)
"""How long finished jobs are kept, to recognise redeliveries. GitHub Enterprise Server redelivers for seven days."""

_STATES = {"ENQUEUED": "waiting", "PENDING": "running", "DELAYED": "delayed"}
_FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_BATCH = 500


@dataclass(frozen=True)
class Submission:
    """A job in the form in which DBOS stores it."""

    options: EnqueueOptions
    arguments: tuple[str, int]

    @classmethod
    def of(cls, job: Job, delay: float = 0, failures: int = 0) -> Self:
        options: EnqueueOptions = {
            "workflow_name": WORKFLOW,
            "workflow_id": f"{job.repository_id}/{job.kind}/{job.name}/{failures}",
            "queue_name": job.queue.value,
            "queue_partition_key": str(job.repository_id),
            "app_version": VERSION,
        }
        if delay:
            options["delay_seconds"] = delay
        if job.low_priority:
            options["priority"] = 1  # the default, 0, goes first
        return cls(options, (job.model_dump_json(), failures))


class Queues:
    def __init__(self, database: Database) -> None:
        with database.lock("migrations"):
            DBOS.migrate(database.engine.url.render_as_string(hide_password=False))
        self._engine = database.engine
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
        )
        self.wake: Callable[[Queue], None] = lambda _queue: None
        """Set by a worker in this process, which then need not wait for its next poll."""

    def submit(self, job: Job, delay: float = 0, failures: int = 0) -> None:
        submission = Submission.of(job, delay, failures)
        self._client.enqueue(submission.options, *submission.arguments)
        self.wake(job.queue)

    def submit_all(self, submissions: Sequence[Submission]) -> None:
        """Store several jobs in one transaction."""
        with self._engine.begin() as connection:
            for submission in submissions:
                self._client.enqueue_in_transaction(connection, submission.options, *submission.arguments)
        for name in {submission.options["queue_name"] for submission in submissions}:
            self.wake(Queue(name))

    def depths(self) -> dict[tuple[str, str], int]:
        """Count the unfinished jobs, by queue and state."""
        jobs = self._client.list_workflows(status=[*_STATES], load_input=False, load_output=False)
        counts = Counter((job.queue_name, _STATES[job.status]) for job in jobs)
        return {(queue.value, state): counts[queue.value, state] for queue in Queue for state in _STATES.values()}

    def has_urgent_checks(self) -> bool:
        jobs = self._client.list_workflows(status="ENQUEUED", load_input=False, load_output=False)
        return any(job.queue_name == Queue.CHECKS.value and not job.priority for job in jobs)

    def busy_workers(self) -> set[str]:
        jobs = self._client.list_workflows(status="PENDING", load_input=False, load_output=False)
        return {job.executor_id for job in jobs if job.executor_id}

    def forget(self, repository_id: int) -> None:
        self._delete(workflow_id_prefix=f"{repository_id}/")

    def prune(self, now: datetime) -> None:
        self._delete(status=_FINISHED, end_time=(now - RETENTION).isoformat())

    def _delete(self, **which: Any) -> None:
        while jobs := self._client.list_workflows(limit=_BATCH, load_input=False, load_output=False, **which):
            self._client.delete_workflows([job.workflow_id for job in jobs])
