"""Run one check of a pull request: show its progress, stop it if it is no longer wanted, and store its verdict."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context

import structlog
from sqlalchemy.exc import SQLAlchemyError

from maker_checker.ci import CiNeededError, CiRuns
from maker_checker.errors import CancelledError, UserError
from maker_checker.github.errors import GitHubError
from maker_checker.learning.hosted import checked_entry
from maker_checker.pipeline.check import run_check
from maker_checker.pipeline.request import CheckOutcome, CheckRequest
from maker_checker.render.check_run import render_running
from maker_checker.report import Finding, Report, Verdict
from maker_checker.service.awaiting_ci import finished_runs, start_waiting
from maker_checker.service.context import Pull, now
from maker_checker.service.jobs import Attempt, AwaitedCi, RecheckOutdated
from maker_checker.service.publishing import publish
from maker_checker.service.pulls import change_name, fetch_change, fetch_defaults, fetch_lessons, scope_of
from maker_checker.service.run_pages import PageWriter, page_address, with_page_link
from maker_checker.store.history import Check, History, Judged
from maker_checker.util.redaction import redact_credentials

POLL_SECONDS = 0.25
PROGRESS_SECONDS = 3
"""The time between progress updates. Each one counts against the installation's rate limit."""

log = structlog.get_logger()
MAX_CRASHES = 8


class CheckMonitor:
    def __init__(self, pull: Pull, check: Check) -> None:
        self.cancel = threading.Event()
        self._pull = pull
        self._check = check
        self._step = "Fetching the commits"
        self._findings: list[Finding] = []
        self._finished = threading.Event()

    def step(self, name: str) -> None:
        self._step = name

    def found(self, finding: Finding) -> None:
        self._findings.append(finding)

    @contextmanager
    def running(self) -> Iterator[None]:
        # Two threads, since GitHub may keep an update waiting for minutes.
        _in_background(self._show_steps)
        try:
            with cancel_when_unwanted(self._pull, lambda: awaits_result(self._pull, self._check.id), self.cancel):
                yield
        finally:
            self._finished.set()

    def _show_steps(self) -> None:
        shown = None
        while not self._finished.is_set():
            if (state := (self._step, tuple(self._findings))) != shown:
                try:
                    self._show(*render_running(*state))
                    shown = state
                except (GitHubError, SQLAlchemyError) as error:
                    log.warning("cannot show the check's step", problem=str(error))
            self._finished.wait(PROGRESS_SECONDS)

    def _show(self, title: str, summary: str) -> None:
        summary = with_page_link(summary, page_address(self._pull, self._check))
        # Under the lock, so that a late update cannot overwrite a verdict.
        with self._pull.lock():
            if self._check.run_id and not self._finished.is_set() and awaits_result(self._pull, self._check.id):
                self._pull.repository.checks.progress(self._check.run_id, title, summary)


@contextmanager
def cancel_when_unwanted(pull: Pull, is_wanted: Callable[[], bool], cancel: threading.Event) -> Iterator[None]:
    """Set `cancel` once the work is unwanted or the worker stops. It polls the history, which all workers share."""
    finished = threading.Event()

    def watch() -> None:
        service, seen = pull.service, 0
        while not finished.wait(POLL_SECONDS):
            try:
                length = service.store.histories.length(pull.repository_id, pull.number)
                if service.stopping.is_set() or (length != seen and not is_wanted()):
                    cancel.set()
                    return
                seen = length
            except SQLAlchemyError as error:
                log.warning("cannot tell whether the work is still wanted", problem=str(error))
                finished.wait(PROGRESS_SECONDS)

    _in_background(watch)
    try:
        yield
    finally:
        finished.set()


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=copy_context().run, args=(work,), daemon=True).start()


def awaits_result(pull: Pull, check_id: str) -> bool:
    check = pull.history().checks.get(check_id)
    return check is not None and check.awaits_result


def check_pull(pull: Pull, check_id: str, attempt: Attempt, awaited: AwaitedCi | None = None) -> None:
    history = pull.history()
    check = history.checks.get(check_id)
    if check is None:
        return
    ci = finished_runs(pull, check, awaited) if awaited and check.awaits_result else CiRuns()
    if ci is None:
        return
    try:
        outcome = _outcome(pull, history, check, attempt, ci) if check.awaits_result else None
    except CiNeededError as needed:
        start_waiting(pull, check, needed, awaited)
        return
    with pull.lock():
        if outcome and awaits_result(pull, check_id):
            result = checked_entry(check.request.origin, outcome, now())
            agreement = outcome.rules.agreement if outcome.rules else None
            judged = Judged(at=result.at, check=check_id, result=result, agreement=agreement)
            # Nothing is learned in a merge queue, where other pull requests can cause the failure.
            pull.record(judged, lessons=() if check.in_merge_queue else (result,))
        if pull.history().checks[check_id].base_moved:
            job = RecheckOutdated(repository_id=pull.repository_id, name=check_id, branch=check.request.base_branch)
            pull.service.jobs.submit(job.but(number=pull.number))
        publish(pull)


def _outcome(pull: Pull, history: History, check: Check, attempt: Attempt, ci: CiRuns) -> CheckOutcome | None:
    """Run the check. Returns None if it is no longer wanted, and raises only if it must be run again later."""
    if attempt.crashes >= MAX_CRASHES:
        return _error(check, f"A worker died {attempt.crashes} times during this check. See the service's log.")
    try:
        return _run(pull, history, check, ci)
    except CiNeededError:
        raise
    except CancelledError:
        if awaits_result(pull, check.id):
            raise
        return None
    except Exception as error:
        if attempt.should_retry(error):
            raise
        if isinstance(error, UserError):
            return _error(check, redact_credentials(str(error)))
        log.exception("the check failed unexpectedly")
        return _error(check, f"Maker-Checker itself failed ({type(error).__name__}). See the service's log.")


def _run(pull: Pull, history: History, check: Check, ci: CiRuns) -> CheckOutcome:
    request, monitor = check.request, CheckMonitor(pull, check)
    change, page = change_name(pull, request), PageWriter(pull, check)
    log.info("check started", head=request.head)
    with monitor.running(), pull.service.mirrors.open(pull.repository_id) as mirror, mirror.exclusively(change):
        remote = pull.repository.remote()
        base = fetch_change(pull, mirror, remote, request)
        lessons = fetch_lessons(pull, mirror, remote)
        check_request = CheckRequest(
            repository=mirror.repository,
            base=base,
            head=request.head,
            scope=scope_of(pull, request, change),
            task=request.task,
            agreement=history.agreement,
            failed_commits=frozenset() if request.queue_commit else history.failed_commits(but=request.head),
            dismissed=history.dismissed,
            lessons=lessons,
            earlier_probes=history.model_probes,
            fresh=request.fresh,
            progress=monitor.step,
            cancel=monitor.cancel,
            ci=ci,
            defaults=fetch_defaults(pull.repository),
            on_step=page.add_step,
            on_finding=monitor.found,
        )
        outcome = run_check(check_request, pull.service.resources)
        page.finish(mirror.repository, outcome)
        return outcome


def _error(check: Check, problem: str) -> CheckOutcome:
    reasons = (problem, "Comment `/recheck` to try again.")
    return CheckOutcome(Report(verdict=Verdict.ERROR, base="", head=check.request.head, reasons=reasons))
