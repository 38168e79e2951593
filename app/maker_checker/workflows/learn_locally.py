"""Lessons for a repository on this machine. A branch stands in for a pull request."""

from dataclasses import replace
from datetime import UTC, datetime

from maker_checker.core.learning.entries import Entry, Merged, Origin
from maker_checker.core.learning.layout import BRANCH
from maker_checker.core.lessons import Lessons
from maker_checker.git.repository import Repository
from maker_checker.knowledge.branch import LocalBranch, PushRefusedError, commit_to, latest
from maker_checker.knowledge.learner import apply_entries
from maker_checker.knowledge.local_changes import LocalChanges, has_landed
from maker_checker.knowledge.recall import read_lessons
from maker_checker.knowledge.records import read_record
from maker_checker.llm.settings import ModelSettings
from maker_checker.workflows.learn import checked
from maker_checker.workflows.request import CheckOutcome
from maker_checker.workflows.word_lessons import with_wordings


def local_lessons(
    scratch: Repository,
    own: Repository,
    base: str,
    branch: str,
    *,
    learn: bool = False,
    models: ModelSettings | None = None,
) -> Lessons:
    """With `learn`, the changes that have reached `base` since they were checked are first learned from as merged."""
    warnings = LocalBranch(own).warnings()
    if learn:
        try:
            _learn_from_merges(scratch, own, base, models)
        except PushRefusedError as error:
            warnings += (str(error),)
    lessons = read_lessons(latest(LocalBranch(own)), LocalChanges(own).key_of(branch) or "")
    return replace(lessons, problems=lessons.problems + warnings) if lessons.commit else Lessons()


def learn_locally(scratch: Repository, own: Repository, branch: str, outcome: CheckOutcome) -> str:
    """Record a check, and say in one line what was done."""
    changes, report = LocalChanges(own), outcome.report
    if changes.key_of(branch) is None and scratch.is_ancestor(report.head, report.base):
        return "Nothing to record: the head is already part of the base."
    key, head = changes.hold(scratch, branch, report.head)
    entry = checked(Origin(key=key, title=branch), outcome, datetime.now(UTC))
    _apply(own, entry.but(report=report.but(head=head)))
    return f"Recorded on {BRANCH} as {key}. Its lessons count from the first `check --learn` after it is merged."


def _learn_from_merges(scratch: Repository, own: Repository, base: str, models: ModelSettings | None) -> None:
    changes, draft = LocalChanges(own), latest(LocalBranch(own))
    for key in changes.open_keys():
        record = read_record(draft, key)
        if record and record.checks and has_landed(scratch, record.checks[-1].head, base):
            merge = Merged(origin=Origin(key=key), at=datetime.now(UTC), head=record.checks[-1].head)
            _apply(own, with_wordings(merge, record, models))
            changes.forget(key)


def _apply(own: Repository, entry: Entry) -> None:
    commit_to(LocalBranch(own), lambda draft: apply_entries(draft, [entry]))
