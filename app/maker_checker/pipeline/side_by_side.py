"""Put the base beside the head for a run's page: the diff, the lines around each finding, and each test's outcome."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from maker_checker.change import FileChange, text_of
from maker_checker.execution.log import StepRecord
from maker_checker.execution.tests import RunTests, RunTestsWithMarkers
from maker_checker.git.comparison import diff
from maker_checker.git.repository import GitError, Repository
from maker_checker.git.tree import GitTree
from maker_checker.languages.results import TestRun
from maker_checker.pipeline.request import CheckOutcome
from maker_checker.render.page.model import Block, FileView, SideBySide, TestRow, safe_to_show
from maker_checker.render.safe import one_line
from maker_checker.report import Finding, Report
from maker_checker.util.text import clip

MOST_TESTS = 20_000
MOST_FILES = 30
MOST_FINDINGS = 100
MOST_LINES_OF_FILE = 200
_CONTEXT, _AROUND_FINDING = 3, 5
_LONGEST_LINE = 300
_SECRETS_FILE = re.compile(
    r"(?:^|/)(?:\.env(?!\.(?:example|sample|template|dist)$)[^/]*|\.(?:npmrc|netrc|pypirc|pgpass|htpasswd)"
    r"|(?:secrets?|credentials)(?:\.(?:ya?ml|json|toml|ini|txt))?|[^/]*\.(?:env|pem|key|tfvars))$"
)


def side_by_side(repository: Repository, outcome: CheckOutcome) -> SideBySide:
    tests = compare_tests(outcome.steps)
    found = SideBySide(tests=tuple(tests[:MOST_TESTS]), more_tests=max(len(tests) - MOST_TESTS, 0))
    with suppress(GitError):  # the report says why these commits cannot be compared
        return _with_diff(found, repository, outcome.report)
    return found


def compare_tests(steps: Iterable[StepRecord]) -> list[TestRow]:
    """Each test's outcomes on the two revisions as they are, those that stand out first."""
    outcomes: dict[tuple[str, str], dict[str, list[str]]] = {}
    messages: dict[tuple[str, str], str] = {}
    for record in steps:
        with_markers = isinstance(record.step, RunTestsWithMarkers)
        as_it_is = with_markers or (isinstance(record.step, RunTests) and not record.edited)
        if not as_it_is or not isinstance(record.evidence, TestRun):
            continue
        for test in (test for test in record.evidence.by_id.values() if not (with_markers and test.failing)):
            key = record.project, test.id
            seen = outcomes.setdefault(key, {"base": [], "head": []})[record.revision]
            seen += [test.outcome] * (test.outcome not in seen)
            if test.failing and record.revision == "head":
                messages.setdefault(key, one_line(safe_to_show(test.message[:2000] or test.exception), 300))
    rows = (
        TestRow(
            id=_line(name if project == "." else f"{project}: {name}"),
            base=", then ".join(seen["base"]),
            head=", then ".join(seen["head"]),
            message=messages.get((project, name), ""),
        )
        for (project, name), seen in outcomes.items()
    )
    return sorted(rows, key=lambda row: not row.stands_out)


class _Row(NamedTuple):
    """A line of the diff, by its numbers. An added line has none on the base, and a removed one none on the head."""

    base: int | None
    head: int | None

    @property
    def changed(self) -> bool:
        return self.base is None or self.head is None


class _FileDiff:
    def __init__(self, file: FileChange, base: GitTree, head: GitTree) -> None:
        self._file = file
        old, new = text_of(base, file.old_path or ""), text_of(head, file.new_path or "")
        self._old, self._new = (text.removesuffix("\n").split("\n") if text else [] for text in (old, new))
        paths = filter(None, (file.old_path, file.new_path))
        self._is_secret = any(map(_SECRETS_FILE.search, paths)) or any("PRIVATE KEY-----" in t for t in (old, new))
        self._rows = [] if self._is_secret or "\0" in old + new else list(self._all_rows())

    def whole(self) -> FileView:
        edits = [index for index, row in enumerate(self._rows) if row.changed][: MOST_LINES_OF_FILE + 1]
        near = sorted({index + offset for index in edits for offset in range(-_CONTEXT, _CONTEXT + 1)})
        view = self._view(near[:MOST_LINES_OF_FILE])
        return view.but(remark="The rest of this file's diff is not shown.") if near[MOST_LINES_OF_FILE:] else view

    def around(self, line: int | None) -> FileView:
        """The lines around one of the head's, or else around the first edit."""
        wanted = (index for index, row in enumerate(self._rows) if (row.head == line if line else row.changed))
        if (middle := next(wanted, None)) is None:
            return self._view([])
        return self._view(range(middle - _AROUND_FINDING, middle + _AROUND_FINDING + 1))

    def _all_rows(self) -> Iterator[_Row]:
        old = new = 1
        for hunk in self._file.hunks:
            # With nothing removed, git names the line before the insertion.
            shared = hunk.old_start + (hunk.removed == 0) - old
            yield from (_Row(old + offset, new + offset) for offset in range(shared))
            old, new = old + shared, new + shared
            yield from (_Row(old + offset, None) for offset in range(hunk.removed))
            yield from (_Row(None, new + offset) for offset in range(len(hunk.added)))
            old, new = old + hunk.removed, new + len(hunk.added)
        yield from (_Row(old + offset, new + offset) for offset in range(len(self._new) - new + 1))

    def _view(self, indexes: Sequence[int]) -> FileView:
        file, present = self._file, (index for index in indexes if 0 <= index < len(self._rows))
        adjacent = groupby(enumerate(present), key=lambda pair: pair[1] - pair[0])
        return FileView(
            path=_line(file.new_path or file.old_path or ""),
            old_path=_line(file.old_path) if file.old_path and file.new_path not in (None, file.old_path) else None,
            added=sum(len(hunk.added) for hunk in file.hunks),
            removed=sum(hunk.removed for hunk in file.hunks),
            sections=tuple(tuple(self._blocks(self._rows[index] for _, index in run)) for _, run in adjacent),
            remark="This file may hold secrets, so its lines are not shown." if self._is_secret else "",
        )

    def _blocks(self, rows: Iterable[_Row]) -> Iterator[Block]:
        for changed, group in groupby(rows, key=lambda row: row.changed):
            base, head = zip(*group, strict=True)
            yield Block(base=_numbered(self._old, base), head=_numbered(self._new, head), changed=changed)


def _with_diff(found: SideBySide, repository: Repository, report: Report) -> SideBySide:
    """The diff is the pull request's own, from where it branched, because findings have the head's line numbers."""
    start = repository.text("merge-base", report.base, report.head)
    base, head, files = (
        GitTree(repository, start),
        GitTree(repository, report.head),
        diff(repository, start, report.head),
    )
    by_path = {path: file for file in files for path in (file.old_path, file.new_path)}

    def excerpt(finding: Finding) -> FileView:
        file = by_path.get(finding.path) or FileChange(finding.path, finding.path)
        return _FileDiff(file, base, head).around(finding.line)

    located = [finding for finding in report.findings[:MOST_FINDINGS] if finding.path]
    named = {finding.path for finding in located}
    first = sorted(files, key=lambda file: named.isdisjoint((file.old_path, file.new_path)))[:MOST_FILES]
    return found.but(
        excerpts={finding.id: view for finding in located if (view := excerpt(finding)).sections or view.remark},
        files=tuple(_FileDiff(file, base, head).whole() for file in first),
        more_files=len(files) - len(first),
    )


def _numbered(lines: Sequence[str], numbers: Iterable[int | None]) -> tuple[tuple[int, str], ...]:
    return tuple((number, _line(lines[number - 1])) for number in numbers if number and number <= len(lines))


def _line(text: str) -> str:
    return clip(safe_to_show(text[: 4 * _LONGEST_LINE].removesuffix("\r")), _LONGEST_LINE)
