"""Follow a pull request: request a check when it changes, withdraw it when it closes, and fetch what it needs."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar
from uuid import uuid4

from maker_checker.change import Task
from maker_checker.contract.defaults import ORGANISATION_REPOSITORY
from maker_checker.contract.document import decode
from maker_checker.contract.files import STANDING_PATH, spellings
from maker_checker.contract.rules import Snapshot
from maker_checker.git.mirror import Mirror
from maker_checker.git.repository import GitError, Remote
from maker_checker.github.models import PullRequest
from maker_checker.github.repository import GitHubRepository
from maker_checker.learning import entries as learning
from maker_checker.learning.entries import Merged
from maker_checker.learning.hosted import fetch_and_read_lessons
from maker_checker.pipeline.request import Scope
from maker_checker.service.context import Pull, now
from maker_checker.service.decisions import reverted_pulls
from maker_checker.service.events import Queued
from maker_checker.service.jobs import RecheckOutdated
from maker_checker.store.history import Check, History, Requested, Withdrawn
from maker_checker.util.retry import backoff
from maker_checker.verdict.lessons import Lessons

_GIT_RETRIES = 3
T = TypeVar("T")


def with_git_retries(work: Callable[[], T]) -> T:
    for failures in range(_GIT_RETRIES):
        try:
            return work()
        except GitError:
            time.sleep(backoff(failures, 0.1, factor=3))
    return work()


def change_name(pull: Pull, request: Requested) -> str:
    """Name the change's cache. A merge queue's commit gets its own, as it holds other pull requests' code."""
    return f"{pull.number}-queued-{request.head[:12]}" if request.queued_on else str(pull.number)


def scope_of(pull: Pull, request: Requested, change: str) -> Scope:
    trusted = "" if request.origin.fork else pull.repository.ref.full_name
    return Scope(str(pull.repository_id), request.base_branch, change, trusted, pull.repository.html_url)


def fetch_change(pull: Pull, mirror: Mirror, remote: Remote, request: Requested) -> str:
    """Fetch the head and the base branch, and return the base's commit. The one in an event may be out of date."""
    base = request.queued_on or f"refs/heads/{request.base_branch}"
    return with_git_retries(
        lambda: mirror.fetch(remote, base=base, head=request.head, change=change_name(pull, request))
    )


def fetch_lessons(pull: Pull, mirror: Mirror, remote: Remote) -> Lessons:
    """Read the knowledge branch. `allow:` entries that a merge used up count even before that is pushed there."""
    # The outbox is read first, so that an entry that is pushed in between is not missed.
    waiting = pull.service.store.outbox.waiting(pull.repository_id).values()
    lessons = fetch_stored_lessons(mirror, remote, str(pull.number))
    merges = (entry for entry in waiting if isinstance(entry, Merged) and entry.checks)
    spent = lessons.spent_allowances.union(*(merge.checks[-1].used_allowances for merge in merges))
    return replace(lessons, spent_allowances=spent)


def fetch_stored_lessons(mirror: Mirror, remote: Remote, change: str) -> Lessons:
    return with_git_retries(lambda: fetch_and_read_lessons(mirror.repository, remote, change))


def fetch_defaults(repository: GitHubRepository) -> Snapshot | None:
    """Read the contract in the owner's `.github` repository, if the App is installed there."""
    owner, _, name = repository.ref.full_name.partition("/")
    if name == ORGANISATION_REPOSITORY:
        return None
    found = repository.file_of_sibling(ORGANISATION_REPOSITORY, spellings(STANDING_PATH))
    if found is None:
        return None
    path = f"{owner}/{ORGANISATION_REPOSITORY}/{found[0]}"
    return Snapshot(path=path, text=decode(found[1], path))


def sync_history(pull: Pull, state: PullRequest) -> None:
    """Update the history to match the pull request's current state. Repeated events thus lead to only one check."""
    history = pull.history()
    current = history.current()
    if state.is_open:
        request = new_request(state)
        if current is None or current.request.verdict_inputs != request.verdict_inputs:
            pull.record(request)
    elif state.merged and not history.merged:
        # The merge may have changed the contract, and an App that lacks the `push` event hears of it only here.
        pull.service.jobs.submit(
            RecheckOutdated(repository_id=pull.repository_id, name=f"merge-{pull.number}", branch=state.base.ref)
        )
        pull.record(Withdrawn(at=now(), merged=True), lessons=_lessons_of_merge(pull, state, history))
    elif current:
        pull.record(Withdrawn(at=now()))


def request_queue_check(pull: Pull, state: PullRequest, event: Queued) -> None:
    if pull.history().current(event.head) is None:
        pull.record(new_request(state).but(head=event.head, queued_on=event.base))


def new_request(state: PullRequest) -> Requested:
    return Requested(
        at=now(),
        check=uuid4().hex,
        head=state.head.sha,
        base_branch=state.base.ref,
        task=Task(state.title, state.body, state.draft),
        origin=origin_of(state),
    )


def repeat_request(check: Check, **changes: object) -> Requested:
    """Build a request for a new check of the same commit."""
    return check.request.but(**{"at": now(), "check": uuid4().hex, "repeats": None, "low_priority": False} | changes)


def origin_of(state: PullRequest) -> learning.Origin:
    return learning.Origin(key=str(state.number), title=state.title, url=state.html_url, fork=state.is_fork)


def _lessons_of_merge(pull: Pull, state: PullRequest, history: History) -> tuple[learning.Entry, ...]:
    lessons: list[learning.Entry] = []
    if history.results:
        lessons.append(learning.Merged(origin=origin_of(state), at=now(), head=state.head.sha, checks=history.results))
    for number in sorted(reverted_pulls(state.body, pull.repository.ref.full_name)):
        undone = pull.other(number).history()
        if undone.merged and undone.results:
            lessons.append(learning.Reverted(origin=undone.results[-1].origin, at=now(), by=state.html_url))
    return tuple(lessons)
