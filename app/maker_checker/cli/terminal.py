"""Progress and reports in the terminal. Only the report goes to standard output."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from maker_checker.execution.log import StepRecord
from maker_checker.git.repository import Repository
from maker_checker.pipeline.recorder import RunRecorder
from maker_checker.pipeline.request import CheckOutcome
from maker_checker.pipeline.side_by_side import side_by_side
from maker_checker.render.markdown import render_markdown
from maker_checker.render.page import Page, render_page
from maker_checker.render.page.model import RunDetails, SideBySide, StepView
from maker_checker.render.safe import one_line
from maker_checker.render.sarif import render_sarif
from maker_checker.render.terminal import render_text
from maker_checker.report import Finding, Report


@contextmanager
def progress_line(label: str = "Checking") -> Iterator[Callable[[str], None]]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda _step: None
        return
    with console.status("Starting the sandbox") as status:
        yield lambda step: status.update(Text(f"{label}: {one_line(step, 100)}"))


class RunWatcher:
    """Follows a check, to print its steps or to make its page. It does no work if neither is wanted."""

    def __init__(self, *, verbose: bool, for_page: bool) -> None:
        self._verbose, self._for_page = verbose, for_page
        self._recorder = RunRecorder(self._add)
        self._steps: dict[int, StepView] = {}
        self._comparison = SideBySide()
        self._lock = threading.Lock()

    @property
    def details(self) -> RunDetails:
        return RunDetails(steps=tuple(step for _, step in sorted(self._steps.items())), comparison=self._comparison)

    def on_step(self, record: StepRecord) -> None:
        if self._verbose or self._for_page:
            self._recorder.add_step(record)

    def on_finding(self, finding: Finding) -> None:
        if self._verbose or sys.stderr.isatty():
            sys.stderr.write(f"Found so far, by `{finding.check}`: {one_line(finding.message, 200)}\n")

    def on_outcome(self, repository: Repository, outcome: CheckOutcome) -> None:
        if self._for_page:
            self._comparison = side_by_side(repository, outcome)

    def _add(self, step: StepView) -> None:
        with self._lock:
            self._steps[step.number] = step
            if self._verbose:
                sys.stderr.write("".join(f"{line}\n" for line in _step_lines(step)))


def _step_lines(step: StepView) -> Iterator[str]:
    """Steps run at the same time, so each has a number. A margin keeps their text from passing for ours."""
    project = "" if step.project == "." else f" in {one_line(step.project)}"
    name = f"[{step.number}] {step.revision}: {step.name}{project}"
    took = "from the cache" if step.cached else f"{step.status} after {step.seconds:.1f} s"
    yield f"{name}: {', '.join(['started' if step.status == 'running' else took, *step.remarks])}"
    for command in step.commands:
        yield "    $ " + command.command.replace("\n", "\n    > ")
        yield from (f"    │ {line}" for line in command.output.splitlines())
        yield f"    {command.ending}" + ("" if command.seconds is None else f", {command.seconds:.1f} s")


def print_report(report: Report, output_format: str, details: RunDetails | None = None) -> None:
    if output_format == "json":
        text = report.model_dump_json(indent=2)
    elif output_format == "sarif":
        text = render_sarif(report)
    elif output_format == "html":
        text = render_page(Page(report, details or RunDetails()))
    elif output_format == "markdown":
        text = render_markdown(report)
    else:
        console = Console()
        text = render_text(report, min(console.width, 120), console.is_terminal and not console.no_color)
    sys.stdout.buffer.write(text.rstrip("\n").encode(errors="replace") + b"\n")
    sys.stdout.flush()
