"""Find coverage floors that a change lowers or removes, and restore them for one run."""

import re
import shlex
from collections.abc import Sequence

from maker_checker.change import Change, FileChange, text_of
from maker_checker.evidence import excerpt
from maker_checker.languages.coverage_floors import FLOOR, SETTINGS_FILE, floors_in
from maker_checker.languages.project import Project
from maker_checker.languages.results import TestRun
from maker_checker.report import Finding

_COMPLAINT = re.compile(r"(?im)^.*coverage.*(not reached|not met|not meet|less than).*$")


def with_old_floors(change: Change, project: Project) -> dict[str, bytes]:
    """The settings files in which a floor went down, with only those edits reversed."""
    files = [
        file for file in project.changed_files(change) if SETTINGS_FILE.search(file.old_path or file.new_path or "")
    ]
    old = floors_in(text_of(change.base, file.old_path or "") for file in files)
    new = floors_in(text_of(change.head, file.new_path or "") for file in files)
    raised = new - old  # a floor that only moves to another file is in neither difference
    lowered = {(kind, value) for kind, value in old - new if not any(k == kind and v > value for k, v in raised)}
    return {
        file.new_path or file.old_path or "": _reversed(file, change).encode()
        for file in files
        if lowered & floors_in([text_of(change.base, file.old_path or "")]).keys()
    }


def _reversed(file: FileChange, change: Change) -> str:
    old = text_of(change.base, file.old_path or "").split("\n")
    new = text_of(change.head, file.new_path or "").split("\n")
    for hunk in reversed(file.hunks):
        removed = old[hunk.old_start - 1 :][: hunk.removed]
        if any(map(FLOOR.search, removed)):
            start = hunk.new_start - 1 if hunk.added else hunk.new_start
            new[start : start + len(hunk.added)] = removed
    return "\n".join(new)


def complaint(run: TestRun) -> str:
    """What the coverage tool says, if the command fails for too little coverage while no test does."""
    if run.succeeded or any(test.failing for test in run.results):
        return ""
    said = _COMPLAINT.search(run.output)
    return said[0].strip()[:300] if said else ""


def finding(run: TestRun, paths: Sequence[str], base_commit: str, project: Project) -> Finding:
    return Finding(
        check="tests",
        rule="coverage-floor-lowered",
        subject=paths[0],
        message=f"The change lowers the coverage floor in `{paths[0]}`, and falls below the old one. Restore the floor"
        f" and add tests. With the old floor, the run says: {complaint(run)}",
        blocking=True,
        path=paths[0],
        reproduce=f"git checkout {base_commit} -- {shlex.join(paths)}\n{project.as_typed(project.tests or '')}",
        detail=excerpt(run.output),
        allow=paths[0],
    )
