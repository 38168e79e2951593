"""Run the background commands, `/checker draft` and `/checker fix`, and post each result as one comment."""

import threading

import structlog

from maker_checker.errors import CancelledError, UserError
from maker_checker.git.mirror import Mirror
from maker_checker.git.repository import GitError, GitUnavailableError, is_refusal
from maker_checker.git.tree import GitTree
from maker_checker.github.errors import ForbiddenError, RejectedError
from maker_checker.learning.hosted import checked_entry
from maker_checker.maker.commits import free_sprint_path, patch_between
from maker_checker.maker.loop import MakerJob, frozen_rules, run_rounds
from maker_checker.maker.maker import open_maker
from maker_checker.maker.rounds import (
    NEEDS_CONTRACT,
    Round,
    failed_commits,
    model_probes,
    needs_contract,
    render_draft,
    render_patch,
    render_pushed,
    render_rounds,
)
from maker_checker.pipeline.drafting import tried_draft
from maker_checker.pipeline.request import CheckOutcome, CheckRequest
from maker_checker.render.safe import code, paragraphs, prose
from maker_checker.service.checking import cancel_when_unwanted
from maker_checker.service.comments import COMMANDS
from maker_checker.service.context import Pull, now
from maker_checker.service.jobs import MAX_GIT_FAILURES, Attempt
from maker_checker.service.publishing import publish, put_comment
from maker_checker.service.pulls import fetch_change, fetch_defaults, fetch_lessons, scope_of
from maker_checker.service.signing import push_signed, signed_copy
from maker_checker.store.history import CommandEnded, CommandStarted, FixMade
from maker_checker.util.redaction import redact_credentials

MAX_CRASHES = 3
"""Lower than for a check, because each restart costs tokens."""
# Not the pull request's title, in which `fixes #1` or `[skip ci]` would have an effect.
_SUBJECT = "Fix what the Checker found"
_ADD_CONTRACT = (
    "Add one in `.maker-checker/sprints/`, or have a reviewer comment `/checker agree` to work without one. "
    "Then comment `/checker fix` again."
)

log = structlog.get_logger()


def run_command(pull: Pull, name: str, attempt: Attempt) -> None:
    command = pull.history().running_commands.get(name)
    if command is None:
        return
    text = _result(pull, command, attempt)
    with pull.lock():
        if name in pull.history().running_commands:
            # Existing comments on GitHub are found by this key, so it must not change.
            put_comment(pull, f"errand-{name}", f"@{command.by}\n\n{text}")
            pull.record(CommandEnded(at=now(), command_id=name))
        publish(pull)
    log.info("background command ended", work=command.work)


def _result(pull: Pull, command: CommandStarted, attempt: Attempt) -> str:
    """Run the command and return the comment's text. Raises only if the job should be retried."""
    if attempt.crashes >= MAX_CRASHES and not pull.history().fix_made(command.command_id):
        return _stopped(command, f"a worker died {attempt.crashes} times while running it. See the service's log.")
    try:
        with pull.service.mirrors.open(pull.repository_id) as mirror:
            if command.work == "draft":
                return run_draft(pull, mirror, command)
            return run_fix(pull, mirror, command, may_retry=attempt.git_failures < MAX_GIT_FAILURES)
    except CancelledError:
        if pull.history().still_wants(command):
            raise
        return _stopped(command, "the pull request got a new commit or base branch, or was closed.")
    except Exception as error:
        if attempt.should_retry(error):
            raise
        if isinstance(error, UserError):
            return _stopped(command, redact_credentials(str(error)))
        log.exception("the background command failed unexpectedly")
        return _stopped(command, f"Maker-Checker itself failed ({type(error).__name__}). See the service's log.")


def _stopped(command: CommandStarted, why: str) -> str:
    return f"{code(COMMANDS[command.work].syntax)} has stopped: {prose(why)}"


def run_fix(pull: Pull, mirror: Mirror, command: CommandStarted, *, may_retry: bool) -> str:
    """Run the Maker, deliver its code, and return the comment's text. With `may_retry`, a failed push raises."""
    with mirror.exclusively(_cache_name(pull)):
        made = pull.history().fix_made(command.command_id)
        if made:  # possibly on another machine
            mirror.fetch_missing(pull.repository.remote(), [made.commit])
        if made is None or mirror.repository.commit_of(made.commit) is None:
            request = _request(pull, mirror, command)
            if needs_contract(request.task, frozen_rules(request)):
                draft = run_draft(pull, mirror, command) if pull.service.resources.models.checker_model else ""
                return paragraphs(f"{NEEDS_CONTRACT} {_ADD_CONTRACT}", draft)
            made = _run_maker(pull, command, request)
        if made.commit == command.request.head:
            return made.summary
        return paragraphs(made.summary, _deliver(pull, mirror, command.request.head, made.commit, may_retry))


def _cache_name(pull: Pull) -> str:
    """Name the Maker's own cache, so that checks of the pull request do not have to wait for it."""
    return f"{pull.number}-maker"


def _request(pull: Pull, mirror: Mirror, command: CommandStarted) -> CheckRequest:
    history, asked, remote = pull.history(), command.request, pull.repository.remote()
    if not history.still_wants(command):
        raise CancelledError
    return CheckRequest(
        repository=mirror.repository,
        base=fetch_change(pull, mirror, remote, asked),
        head=asked.head,
        scope=scope_of(pull, asked, _cache_name(pull)),
        task=asked.task,
        agreement=history.agreement,
        dismissed=history.dismissed,
        earlier_probes=history.model_probes,
        lessons=fetch_lessons(pull, mirror, remote),
        defaults=fetch_defaults(pull.repository),
    )


def _run_maker(pull: Pull, command: CommandStarted, request: CheckRequest) -> FixMade:
    service = pull.service

    def is_wanted() -> bool:
        return pull.history().still_wants(command)

    def record(_done: Round, outcome: CheckOutcome | None) -> None:
        with pull.lock():
            if not is_wanted():  # the record must end with the newer commit's check
                raise CancelledError
            pull.record(lessons=(checked_entry(command.request.origin, outcome, now()),) if outcome else ())

    reports = (result.report for result in reversed(pull.history().results))
    report = next((report for report in reports if report.head == request.head), None)
    service.maker.require_usable(service.resources.models.model_id)  # this worker may have other settings
    with cancel_when_unwanted(pull, is_wanted, request.cancel):
        maker = open_maker(service.maker, service.resources.sandbox, request.cancel)
        made = run_rounds(MakerJob(request, _SUBJECT, record, report), maker, service.resources)
    entry = FixMade(
        at=now(),
        command_id=command.command_id,
        commit=made.commit,
        summary=redact_credentials(render_rounds(made.rounds, made.report)),
        failed_commits=tuple(sorted(failed_commits(made.rounds))),
        model_probes=model_probes(made.rounds),
    )
    with pull.lock():
        pull.record(entry)
    return entry


def _deliver(pull: Pull, mirror: Mirror, start: str, commit: str, may_retry: bool) -> str:
    """Push the commit to the pull request's branch if that is safe, or else offer a patch. Returns the message."""
    repository, state = mirror.repository, pull.repository.pulls.get(pull.number)
    mirror.fetch_missing(pull.repository.remote(), [state.head.sha])
    if repository.commit_of(state.head.sha) and (pushed := signed_copy(repository, start, commit, state.head.sha)):
        return render_pushed(pushed, state.head.ref)
    if state.is_fork:
        why = "this pull request comes from a fork."
    elif not state.is_open or state.head.sha != start:
        why = "the pull request got a new commit, or was closed, while the Maker worked."
    elif pull.repository.is_protected(state.head.ref) is not False:
        # The App may be allowed to bypass protection, but that is meant only for the knowledge branch.
        why = "its branch is protected, or no longer exists."
    else:
        try:
            pushed = push_signed(repository, pull.repository, start, commit, state.head.ref)
            return render_pushed(pushed, state.head.ref)
        except (ForbiddenError, RejectedError) as error:
            why = f"GitHub did not accept the commit ({error})."
        except GitError as error:
            if isinstance(error, GitUnavailableError) or (may_retry and not is_refusal(str(error))):
                raise
            why = f"GitHub did not accept the push ({redact_credentials(str(error))})."
    return render_patch(patch_between(repository, start, commit), start, why)


def run_draft(pull: Pull, mirror: Mirror, command: CommandStarted) -> str:
    """Have a model draft a contract, and return the comment's text. Only closing the pull request cancels this."""
    asked, cancel, cache_name = command.request, threading.Event(), f"{pull.number}-draft"
    with (
        cancel_when_unwanted(pull, lambda: pull.history().current() is not None, cancel),
        mirror.exclusively(cache_name),
    ):
        request = CheckRequest(
            repository=mirror.repository,
            base=fetch_change(pull, mirror, pull.repository.remote(), asked),
            head=asked.head,
            scope=scope_of(pull, asked, cache_name),
            task=asked.task,
            agreement=pull.history().agreement,
            cancel=cancel,
            defaults=fetch_defaults(pull.repository),
        )
        contract, tree = tried_draft(request, pull.service.resources), GitTree(mirror.repository, asked.head)
    return render_draft(contract, free_sprint_path(request.task, lambda path: path in tree.paths))
