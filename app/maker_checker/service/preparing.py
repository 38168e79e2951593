"""Prepare the default branch's newest commit while no pull request of the repository is waiting."""

import threading
from contextlib import suppress

import structlog

from maker_checker.errors import CancelledError, UserError
from maker_checker.pipeline.prepare import prepare_base
from maker_checker.pipeline.request import CheckRequest, Scope
from maker_checker.service.checking import PROGRESS_SECONDS
from maker_checker.service.context import Service
from maker_checker.service.jobs import PrepareBase, RecheckOutdated
from maker_checker.service.pulls import fetch_defaults, fetch_stored_lessons, with_git_retries

log = structlog.get_logger()


def queue_preparation(service: Service, push: RecheckOutdated) -> None:
    if push.is_default and service.settings.prepare_base:
        service.jobs.submit(PrepareBase(repository_id=push.repository_id, name=push.name, branch=push.branch))


def prepare(service: Service, job: PrepareBase) -> None:
    """A problem is only logged, since a check does for itself whatever is missing."""
    repository = service.repository(job.repository_id)
    if repository is None or not service.github.serves(repository.ref.full_name.partition("/")[0]):
        return
    cancel, finished = threading.Event(), threading.Event()

    def give_way() -> None:
        while not finished.wait(PROGRESS_SECONDS):
            if service.stopping.is_set() or service.jobs.has_urgent_checks():
                cancel.set()

    threading.Thread(target=give_way, daemon=True).start()
    scope = Scope(str(job.repository_id), job.branch, "prepared", repository.ref.full_name, repository.html_url)
    try:
        with suppress(CancelledError), service.mirrors.open(job.repository_id) as mirror:
            remote = repository.remote()
            base = with_git_retries(lambda: mirror.fetch_base(remote, f"refs/heads/{job.branch}"))
            lessons, defaults = fetch_stored_lessons(mirror, remote, scope.change), fetch_defaults(repository)
            request = CheckRequest(
                mirror.repository, base, base, scope, lessons=lessons, cancel=cancel, defaults=defaults
            )
            prepare_base(request, service.resources)
            log.info("base prepared", base=base)
    except UserError as error:
        log.warning("the base could not be prepared", problem=str(error))
    finally:
        finished.set()
