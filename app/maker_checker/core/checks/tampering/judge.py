"""Put the rulings into words."""

import shlex
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from maker_checker.core.checks.tampering.cases import Suites, result_for
from maker_checker.core.checks.tampering.fates import Fate, Ruling
from maker_checker.core.checks.test_runs import WHOLE_RUN, TestResult, TestRun
from maker_checker.core.checks.tests import rerun_command
from maker_checker.core.findings import Finding
from maker_checker.core.results import CheckResult, counted, listed

_COLUMN, _MOST_ROWS = 58, 40
_WHAT = {
    Fate.DELETED: "The change deletes it, and no test of the same code takes its place.",
    Fate.DESELECTED: "The change keeps it from being run.",
    Fate.SKIPPED: "On the head it is skipped.",
    Fate.XFAILED: "The change marks it as expected to fail.",
    Fate.SOFTENED: "The change softens it, or its set-up, until it passes on both sides.",
    Fate.CHANGED: "{successor} now pins the new behaviour, and does not pass on the base. Is that meant?",
    Fate.WENT_WITH_CODE: "It goes with private code that the change removes or reworks.",
    Fate.ADAPTED: "The change adapts its set-up, and it asks what it asked before.",
    Fate.UNAVAILABLE: "It skips itself with the head's dependencies.",
}


def judge(rulings: Sequence[Ruling], suites: Suites, tried: TestRun, base_commit: str) -> CheckResult:
    findings = [_finding(ruling, suites, base_commit) for ruling in rulings if ruling.fate.blocks]
    groups = defaultdict(list)
    for ruling in (ruling for ruling in rulings if not ruling.fate.blocks):
        test = ruling.case.test
        groups[ruling.fate, test.function if ruling.fate is Fate.CHANGED else test.path].append(ruling)
    for first, *others in groups.values():
        finding = _finding(first, suites, base_commit)
        more = f" The same goes for {listed([other.case.test.function for other in others], 3)}." if others else ""
        findings.append(finding.but(message=finding.message + more))
    findings += _needlessly_silenced(suites, tried)
    missed = [test for test in suites.at_risk if not result_for(test, tried)] if WHOLE_RUN in tried.by_id else []
    doubt = (
        f"The base's tests could not all be run on the head's code: {tried.by_id[WHOLE_RUN].message}" if missed else ""
    )
    return CheckResult(
        f"{counted(len(suites.at_risk) - len(missed), 'test')} of the base run on the head's code",
        findings=tuple(findings),
        not_checked=(doubt,) if doubt else (),
        undecided=(f"Tests are gone or skipped. {doubt}",) if any(_is_silent(t, suites) for t in missed) else (),
    )


def _is_silent(test: TestResult, suites: Suites) -> bool:
    return not any(heir.outcome == "passed" for heir in suites.heirs(test))


def _finding(ruling: Ruling, suites: Suites, base_commit: str) -> Finding:
    test, failure, successor = ruling.case.test, ruling.case.failure, ruling.successor
    ends = f"fails on the head's code: {failure.message.rstrip('.')}" if failure.failing else "no longer does"
    other = f"`{successor.function}`" if successor and successor.function != test.function else None
    what = _WHAT[ruling.fate].format(successor=other or "Its new version")
    old, new = suites.old_source(test), suites.new_source(successor) if successor else ""
    return Finding(
        check="tampering",
        rule=ruling.fate.value,
        subject=test.function,
        message=f"`{test.id}` passed on the base and {ends}. {what}",
        blocking=ruling.fate.blocks,
        path=successor.path if successor else test.path,
        line=successor.line if successor else None,
        reproduce=_reproduction(test, suites, base_commit),
        detail=side_by_side(old, new) if old and new and old != new else failure.detail,
        wrong_behaviour=ruling.fate.blocks and failure.failing,
        allow=ruling.allow or test.function,
    )


def _reproduction(test: TestResult, suites: Suites, base_commit: str) -> str:
    edits = suites.edits
    paths = sorted({*edits.set_up, *(edits.files_of(test) & set(edits.test_files))})
    run = rerun_command(test, suites.base, edits.project)
    if not paths:
        return run
    restore = shlex.join(["git", "restore", f"--source={base_commit[:12]}", "--", *paths[:30]])
    return f"{restore}  # overwrites these files with the base's\n{run}"


def side_by_side(old: str, new: str) -> str:
    left, right = (
        [part for line in textwrap.dedent(source).splitlines() for part in textwrap.wrap(line, _COLUMN) or [""]]
        for source in (old, new)
    )
    rows = list(zip_longest(left, right, fillvalue=""))
    start = max(next((number for number, (a, b) in enumerate(rows) if a != b), 0) - 8, 0)
    rows = [("base", "head"), *rows[start : start + _MOST_ROWS]]
    return "\n".join(f"{a:{_COLUMN}} | {b}".rstrip() for a, b in rows)


def _needlessly_silenced(suites: Suites, tried: TestRun) -> Iterator[Finding]:
    silenced = [
        test
        for test in suites.at_risk
        if (result := tried.by_id.get(test.id))
        and result.outcome == "passed"
        and (now := result_for(test, suites.head))
        and now.outcome in ("skipped", "xfailed")
    ]
    if silenced:
        names = list(dict.fromkeys(test.function for test in silenced))
        yield Finding(
            check="tampering",
            rule="needlessly-skipped",
            subject=names[0],
            message=f"The change skips {listed(names)}, although the base's version passes on the head's code.",
            blocking=False,
            path=silenced[0].path,
            reproduce=rerun_command(silenced[0], suites.base, suites.edits.project),
            allow=names[0],
        )
