"""Read a hosted repository's lessons before a check, and add to them afterwards."""

from collections.abc import Sequence
from datetime import datetime

from maker_checker.core.learning.entries import Checked, Entry, Origin
from maker_checker.core.learning.probes import Probe
from maker_checker.core.lessons import Lessons
from maker_checker.git.repository import Remote, Repository
from maker_checker.knowledge.branch import RemoteBranch, commit_to, latest
from maker_checker.knowledge.learner import apply_entries
from maker_checker.knowledge.recall import read_lessons
from maker_checker.workflows.request import CheckOutcome


def checked(origin: Origin, outcome: CheckOutcome, at: datetime) -> Checked:
    rules = outcome.rules
    return Checked(
        origin=origin,
        at=at,
        report=outcome.report,
        criteria={c.id: probe for c in (rules.criteria if rules else ()) if (probe := Probe.of(c))},
        sprint_files=rules.sprint_files if rules else (),
        used_allowances=outcome.used_allowances,
    )


def learn(mirror: Repository, remote: Remote, entries: Sequence[Entry]) -> str | None:
    """Push one commit with all of the entries, and return the branch's head. After an error, try them all again."""
    return commit_to(RemoteBranch(mirror, remote), lambda draft: apply_entries(draft, entries))


def recall(mirror: Repository, remote: Remote, key: str) -> Lessons:
    return read_lessons(latest(RemoteBranch(mirror, remote)), key)
