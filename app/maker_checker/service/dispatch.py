"""Run one job from the queue, such as acting on a webhook event."""

import structlog

from maker_checker.github.repository import GitHubRepository
from maker_checker.service import jobs
from maker_checker.service.background import run_command
from maker_checker.service.checking import check_pull
from maker_checker.service.commands import answer_comment, answer_rerun
from maker_checker.service.context import Pull, Service, now
from maker_checker.service.events import CommandsGiven, Dequeued, PullChanged, Queued, RepositoryEvent, RerunAsked
from maker_checker.service.maintenance import catch_up, forget_uninstalled
from maker_checker.service.preparing import prepare, queue_preparation
from maker_checker.service.publishing import publish
from maker_checker.service.pulls import request_queue_check, sync_history
from maker_checker.service.rechecking import recheck_outdated
from maker_checker.service.recording import push_knowledge
from maker_checker.store.history import Withdrawn

SECOND_LOOK_SECONDS = 15

log = structlog.get_logger()


def handle_event(service: Service, job: jobs.HandleEvent) -> None:
    event, ref = job.event, job.event.repository
    account = ref.full_name.partition("/")[0]
    if not service.github.serves(account):
        log.warning("event ignored: its account is not in MAKER_CHECKER_ACCOUNTS", account=account)
        return
    if isinstance(event, CommandsGiven) and event.sender.login == service.github.identity().bot_login:
        return
    service.store.repositories.remember(ref.id, ref.installation_id, ref.full_name)
    repository = service.github.repository(ref)
    for number in _pull_numbers(service, repository, event):
        pull = Pull(service, repository, number, job.delivery)
        with pull.lock():
            _apply(pull, job)
            publish(pull)


def _pull_numbers(service: Service, repository: GitHubRepository, event: RepositoryEvent) -> list[int]:
    if event.number is not None:
        return [event.number]
    known = service.store.histories.numbers_with(repository.ref.id, event.head)
    return known or [state.number for state in repository.pulls.open_with_head(event.head)]


def _apply(pull: Pull, job: jobs.HandleEvent) -> None:
    event, state = job.event, pull.repository.pulls.get(pull.number)
    sync_history(pull, state)
    match event:
        case PullChanged() if event.head != state.head.sha and not job.second_look:
            # Usually the event is late, but GitHub's API can also lag behind its webhooks. So look again soon.
            if all(check.request.head != event.head for check in pull.history().checks.values()):
                pull.service.jobs.submit(job.but(name=f"{job.name}-again", second_look=True), SECOND_LOOK_SECONDS)
        case CommandsGiven():
            publish(pull)  # a command refers to the last report, so finish publishing that first
            answer_comment(pull, state, event)
        case RerunAsked():
            answer_rerun(pull, state, event)
        case Queued():
            request_queue_check(pull, state, event)
        case Dequeued():
            pull.record(Withdrawn(at=now(), queue_commit=event.head))


def dispatch(service: Service, job: jobs.Job, attempt: jobs.Attempt) -> None:
    """Run a job. If this raises, the job is retried later."""
    match job:
        case jobs.HandleEvent():
            handle_event(service, job)
        case jobs.RunCheck() if repository := service.repository(job.repository_id):
            pull = Pull(service, repository, job.number, job.delivery)
            check_pull(pull, job.ci.check if job.ci else job.name, attempt, job.ci)
        case jobs.RunCommand() if repository := service.repository(job.repository_id):
            run_command(Pull(service, repository, job.number, job.delivery), job.name, attempt)
        case jobs.PushKnowledge():
            push_knowledge(service, job)
        case jobs.RecheckOutdated():
            recheck_outdated(service, job)
            queue_preparation(service, job)
        case jobs.PrepareBase():
            prepare(service, job)
        case jobs.CatchUp():
            catch_up(service)
        case jobs.ForgetUninstalled():
            forget_uninstalled(service, job.installation_id)
