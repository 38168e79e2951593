"""The results of an install, a test run, a type checker or a linter, in the same form for every language."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Literal, Self

from pydantic import Field

from maker_checker.change import Change
from maker_checker.evidence import Finished, Line, Located, NoEvidenceError, RepositoryPath, error_line, excerpt
from maker_checker.languages.project import Project
from maker_checker.util.text import code_span
from maker_checker.value import Value

WHOLE_RUN = "the test command"
"""The id of a stand-in test, which fails when the command does and no real test explains why.

In a list, each command has its own, with the command as a parameter: `the test command[npm run lint]`.
"""


class TestResult(Located):
    id: str
    outcome: Literal["passed", "failed", "error", "skipped", "xfailed"]
    exception: str = ""
    message: str = ""
    rerun: str = ""
    """The command for this test alone, from the project's folder, where the recorder knows it."""
    raised_at: Located | None = None
    """The innermost line of the repository in its traceback."""
    seen: tuple[str, ...] = ()
    """What its process did while it ran: `network` if it tried to reach one, and the names of the markers it ran."""
    error_lines: tuple[Line, ...] = ()
    """If it stands for a file whose tests do not compile: the line of each error in `path`."""

    @property
    def is_command(self) -> bool:
        """Whether it stands for a whole command."""
        return self.function == WHOLE_RUN

    @property
    def failing(self) -> bool:
        return self.outcome in ("failed", "error")

    @property
    def function(self) -> str:
        """The id without its parameters."""
        if not self.id.endswith("]"):
            return self.id
        # A path may have brackets too, as in `app/[id]/page.test.ts`.
        file = re.match(r"(?!the test command\[)(?:[^:]*/)?[^:/]*\.\w+::", self.id)
        start = file.end() if file else 0
        return self.id[:start] + self.id[start:].partition("[")[0]


class ListedCommand(Value):
    """One command of a contract's list of `tests`."""

    command: str
    exit_code: int | None
    """None if it never began."""
    output: str
    has_failing_tests: bool


class MarkedFile(Value):
    """A changed file that has markers in it. `NAME` runs when it is loaded, and `NAME:LINE` with a statement."""

    statements: dict[Line, Line]
    """The last line of each, by its first. One with no marker of its own runs when the file is loaded."""
    markers: frozenset[Line]
    in_functions: frozenset[Line]
    """Empty if only top-level code changes, which runs in whichever test comes first."""
    changes_code: bool = True


class TestRun(Finished):
    runner: str | None = None
    """None if the command gave only an exit code."""
    runs: int = 1
    """How many times a test runner started."""
    finished: bool = True
    results: tuple[TestResult, ...] = ()
    never_ran: int = 0
    """How many tests were collected and have no result."""
    commands: tuple[ListedCommand, ...] = ()
    """Empty for a single command."""
    seen_outside_tests: tuple[str, ...] = ()
    seconds: float = 0.0
    marked: dict[str, MarkedFile] = Field(default_factory=dict)
    """By path, the files that had markers during this run."""

    @classmethod
    def lost(cls, error: NoEvidenceError) -> Self:
        message = f"{error.reason}: {error_line(error.output)}".removesuffix(": ")
        whole = TestResult(id=WHOLE_RUN, outcome="error", message=message, detail=excerpt(error.output))
        return cls(exit_code=1, output=error.output, timed_out=error.timed_out, results=(whole,))

    @property
    def is_lost(self) -> bool:
        return any(result.id == WHOLE_RUN for result in self.results)

    @cached_property
    def by_id(self) -> dict[str, TestResult]:
        results = {result.id: result for result in self.results}
        if problem := self._unexplained_problem():
            whole = TestResult(id=WHOLE_RUN, outcome="failed", message=problem, detail=excerpt(self.output))
            return results | {WHOLE_RUN: whole}
        for number, each in enumerate(self.commands, 1):
            if each.exit_code and not each.has_failing_tests:
                # Not by its place in the list, which moves when a workspace gains or loses a member.
                repeats = sum(earlier.command == each.command for earlier in self.commands[: number - 1])
                name = f"{WHOLE_RUN}[{each.command}{f' #{repeats + 1}' if repeats else ''}]"
                said = error_line(each.output)
                results[name] = TestResult(
                    id=name,
                    outcome="failed",
                    message=f"{code_span(each.command)} exited with {each.exit_code}: {said}".removesuffix(": "),
                    detail=excerpt(each.output),
                    rerun="\n".join(earlier.command for earlier in self.commands[:number]),
                )
        return results

    @property
    def failures(self) -> list[TestResult]:
        return [result for result in self.by_id.values() if result.failing]

    @property
    def passed(self) -> list[TestResult]:
        return [result for result in self.results if result.outcome == "passed"]

    def is_broken_in(self, other: "TestRun") -> bool:
        """Whether a test that passed here no longer does in another run."""
        files = {test.path for test in other.passed}
        # A test's id may vary from run to run, so one that is missing is judged by its file.
        return any(other.by_id[t.id].failing if t.id in other.by_id else t.path not in files for t in self.passed)

    @property
    def compile_errors(self) -> list[TestResult]:
        return [result for result in self.results if result.error_lines]

    @property
    def command_failure(self) -> TestResult | None:
        """The first failure of a whole command that no test explains."""
        return next((failure for failure in self.failures if failure.is_command), None)

    @property
    def has_a_pass(self) -> bool:
        return any(result.outcome == "passed" for result in self.results) if self.runner else self.succeeded

    @property
    def mostly_cannot_start(self) -> bool:
        """Whether most tests, or most files, cannot start. A file that fails to load counts as one test."""
        tried = [result for result in self.results if result.outcome != "skipped"]
        started = [result for result in tried if result.outcome != "error"]
        files, started_files = ({result.path or result.id for result in results} for results in (tried, started))
        return 2 * len(started) < len(tried) + self.never_ran or 2 * len(started_files) < len(files)

    @property
    def summary(self) -> str:
        if not self.runner or not self.results:
            return self.results[0].message if self.results else f"the test command {self.ending}"
        words = {"error": "could not start", "xfailed": "failed as expected"}
        counts = Counter(result.outcome for result in self.results).most_common()
        return ", ".join(f"{count} {words.get(outcome, outcome)}" for outcome, count in counts)

    def _unexplained_problem(self) -> str:
        explained = any(result.failing for result in self.results)
        if self.timed_out:
            return "it ran out of time"
        if not self.finished or (self.never_ran and not explained):
            return f"it {self.ending} before all tests had run"
        if self.exit_code and not explained and not self.commands:
            return f"it {self.ending}: {error_line(self.output)}".removesuffix(": ")
        return ""


class InstallAttempt(Finished):
    command: str


class RunnerFallback(Value):
    """Another version of the test runner, since the one that was installed did not start."""

    requirement: str
    failure: InstallAttempt


class Installation(Value):
    attempts: tuple[InstallAttempt, ...]
    """Empty where there is nothing to install."""
    blocked_hosts: tuple[str, ...] = ()
    other_runner: RunnerFallback | None = None
    missing_submodules: dict[str, InstallAttempt] = Field(default_factory=dict)
    python: str | None = None
    """See `Workspace.python`."""
    notes: tuple[str, ...] = ()
    """Sentences about the toolchain, where it is not the machine's usual one."""
    shortfalls: tuple[str, ...] = ()
    """Sentences about versions that the project asks for, and did not get."""
    opened: frozenset[str] | None = None
    """The repository's files that the install opened, if that is known."""

    @property
    def succeeded(self) -> bool:
        return not self.attempts or self.attempts[-1].succeeded

    @property
    def is_flawless(self) -> bool:
        return self.succeeded and len(self.attempts) < 2 and not self.other_runner


def rerun_command(test: TestResult, run: TestRun, project: Project) -> str:
    if test.rerun:
        return project.as_typed(test.rerun)
    command = project.tests or ""
    if test.id != WHOLE_RUN and run.runner == "pytest":
        command = f"python -m pytest {shlex.quote(test.id)}"
    elif test.path and run.runner == "unittest":
        django = re.search(r"(cd \S+ && )?python[\d.]* (\S*manage\.py|-m django) test( --\S+)*", command)
        command = f"{django[0] if django else 'python -m unittest'} {shlex.quote(test.id)}"
    return project.as_typed(command)


class Diagnostic(Value):
    path: RepositoryPath
    line: Line
    code: str
    message: str

    @property
    def place(self) -> tuple[str, int, str]:
        return self.path, self.line, self.code

    @property
    def gist(self) -> str:
        """The message without the numbers that shift when lines move."""
        return re.sub(r"(?<=line )\d+|\(\d+ > \d+\)", "N", self.message)


def new_diagnostics(head: Sequence[Diagnostic], base: Sequence[Diagnostic], change: Change) -> list[Diagnostic]:
    """Those that the base does not have. An old one may move; among equals, those on added lines are the new."""
    added = {file.new_path: file.added_lines for file in change.files}
    in_file = Counter((change.renamed.get(old.path, old.path), old.code, old.gist) for old in base)
    unmatched = []
    for found in sorted(head, key=lambda found: found.line in added.get(found.path, ())):
        if in_file[found.path, found.code, found.gist] > 0:
            in_file[found.path, found.code, found.gist] -= 1
        else:
            unmatched.append(found)
    anywhere = Counter((code, gist) for _, code, gist in in_file.elements())
    new = []
    for found in unmatched:
        anywhere[found.code, found.gist] -= 1
        if anywhere[found.code, found.gist] < 0:
            new.append(found)
    # A renamed class changes the words of an old error on a line that the change leaves alone.
    files = {file.old_path: file for file in change.files}
    reworded = Counter(
        (file.new_path, file.new_line(old.line), old.code) if (file := files.get(old.path)) else old.place
        for old in base
        if anywhere[old.code, old.gist] > 0
    )
    for found in list(new):
        if reworded[found.place] and found.line not in added.get(found.path, ()):
            reworded[found.place] -= 1
            new.remove(found)
    return sorted(new, key=lambda found: (found.path, found.line))


def base_settings(change: Change, names: Collection[str]) -> dict[str, bytes | None]:
    """The edits that give the head the base's version of each settings file with one of these names."""
    return {path: change.base.read(path) for path in sorted(change.paths) if path.rpartition("/")[2] in names}


class TypeRun(Finished):
    own_checker: bool = True
    """False if the project's environment has none, so that ours ran, which may be of another version."""


class FunctionCoverage(Value):
    groups: tuple[dict[str, str | None], ...] = ()
    """Tests that were measured together: the file of each, by its id."""


class FileCoverage(Value):
    statements: dict[Line, Line]
    """The last line of each, by its first."""
    missing: frozenset[Line]
    imported: bool
    groups: dict[Line, frozenset[int]] = Field(default_factory=dict)
    """The groups of tests that ran each line. -1 stands for code that ran outside any test."""


class Coverage(Value):
    files: dict[str, FileCoverage]
    reach: FunctionCoverage = FunctionCoverage()

    def test_files_for(self, path: str, line: int) -> set[str | None]:
        """The files of the tests that run a line's statement. None stands for any test."""
        file, groups = self.files[path], dict(enumerate(self.reach.groups))
        start = max((start for start in file.statements if start <= line), default=line)
        numbers = file.groups.get(line) or file.groups.get(start, frozenset())
        return {test_file for number in numbers for test_file in groups.get(number, {"": None}).values()}
