"""Do one job."""

from maker_checker.workflows.service.checking import check_pull
from maker_checker.workflows.service.context import Pull, Service
from maker_checker.workflows.service.errands import run_errand
from maker_checker.workflows.service.events import handle_event
from maker_checker.workflows.service.jobs import (
    Attempt,
    CatchUp,
    ForgetUninstalled,
    HandleEvent,
    Job,
    PushKnowledge,
    RunCheck,
    RunErrand,
)
from maker_checker.workflows.service.recording import push_knowledge
from maker_checker.workflows.service.upkeep import catch_up, forget_uninstalled


def perform(service: Service, job: Job, attempt: Attempt) -> None:
    """If this raises, the job is tried again later."""
    match job:
        case HandleEvent():
            handle_event(service, job)
        case RunCheck():
            if repository := service.repository(job.repository_id):
                check_pull(Pull(service, repository, job.number, job.delivery), job.name, attempt)
        case RunErrand():
            if repository := service.repository(job.repository_id):
                run_errand(Pull(service, repository, job.number, job.delivery), job.name, attempt)
        case PushKnowledge():
            push_knowledge(service, job)
        case CatchUp():
            catch_up(service)
        case ForgetUninstalled():
            forget_uninstalled(service, job.installation_id)
