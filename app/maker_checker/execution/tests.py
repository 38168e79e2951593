"""Run a project's tests. Several checks need the same run, which happens only once."""

from collections.abc import Callable, Mapping, Sequence

from maker_checker.evidence import NoEvidenceError, Step
from maker_checker.execution.revision import Revision
from maker_checker.execution.runner import Files, OnNotice
from maker_checker.languages.registry import language_named
from maker_checker.languages.results import TestRun

RUNNERS_THAT_SKIP = ("pytest", "unittest")


class RunTests(Step[TestRun], module="tests"):
    command: str | None
    only: Sequence[str]
    """The ids of the tests to run. If there are none, all run."""
    seconds: int | None = None
    """A time limit below the sandbox's."""
    skip: Sequence[str] = ()
    """The ids of tests to leave out. Only the runners in `RUNNERS_THAT_SKIP` do."""


class RunTestsWithMarkers(Step[TestRun], module="tests"):
    command: str | None
    to_mark: Mapping[str, Mapping[str, object]]
    """Python files, which the runner marks itself."""


def run_tests(
    revision: Revision,
    *,
    only: Sequence[str] = (),
    files: Files | None = None,
    rerun: int = 0,
    cache: bool = True,
    seconds: int | None = None,
    skip: Sequence[str] = (),
    on_failure: OnNotice = None,
) -> TestRun:
    """A run that gives no evidence counts as one that failed. `on_failure` is told of failing tests as it runs."""

    def run(command: str | None) -> TestRun:
        step = RunTests(command, only, seconds, skip)
        return revision.run(step, files=files, rerun=rerun, cache=cache, on_notice=on_failure)

    return with_test_command(revision, run)


def with_test_command(revision: Revision, run: Callable[[str | None], TestRun]) -> TestRun:
    try:
        whole = run(revision.project.tests)
        if whole.succeeded or whole.runner or whole.timed_out:
            return whole
        # In `lint && test`, an old complaint of the linter must not keep the tests from running.
        steps = language_named(revision.project.language).tests_step_by_step(revision.project, revision.tree)
        apart = run(steps) if steps else whole
        return apart if apart.runner and apart.command_failure else whole
    except NoEvidenceError as error:
        return TestRun.lost(error)
