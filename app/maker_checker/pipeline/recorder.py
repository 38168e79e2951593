"""Turn the log of a check into the steps that its page and `check --verbose` show: redacted, and within a size."""

import re
import threading
from collections.abc import Callable, Iterator, Sequence

from maker_checker.evidence import Finished
from maker_checker.execution.log import CommandRecord, StepRecord
from maker_checker.execution.tests import RunTestsWithMarkers
from maker_checker.languages.results import Installation, TestRun
from maker_checker.render.page.model import CommandView, StepView, safe_to_show
from maker_checker.render.safe import excerpt, one_line
from maker_checker.util.text import code_span, size
from maker_checker.verdict.results import counted, listed

DEFAULT_MEGABYTES = 20
_MOST_COMMANDS = 60
_LONGEST_COMMAND = 2000
_LONGEST_OUTPUT = 2_100_000


class RunRecorder:
    """Gives `on_step` each step as it starts and as it ends. Safe to use from several threads."""

    def __init__(self, on_step: Callable[[StepView], None], megabytes: float = DEFAULT_MEGABYTES) -> None:
        self._on_step = on_step
        self._room = int(megabytes * 1_000_000)
        self._lock = threading.Lock()

    def add_step(self, record: StepRecord) -> None:
        self._on_step(
            StepView(
                number=record.number,
                name=_name(type(record.step)),
                revision=record.revision,
                project=safe_to_show(record.project),
                status="running" if record.running else "failed" if _has_failed(record) else "done",
                started=record.started,
                seconds=record.seconds,
                cached=record.cached,
                remarks=tuple(one_line(safe_to_show(remark), 300) for remark in _remarks(record)),
                commands=tuple(self._command(command, record.cached) for command in _commands(record)),
            )
        )

    def _command(self, record: CommandRecord, cached: bool) -> CommandView:
        return CommandView(
            command=excerpt(safe_to_show(record.command[: 4 * _LONGEST_COMMAND]), _LONGEST_COMMAND),
            exit_code=record.exit_code,
            timed_out=record.timed_out,
            seconds=None if cached else record.seconds,
            output=self._within_limit(record.output),
        )

    def _within_limit(self, output: str) -> str:
        """One output may take a quarter of the room that is left, so that a later one still gets some."""
        # Redacting comes before the last cut, which could leave half a secret. Of an output that is too long to be
        # redacted, only whole lines are taken.
        if len(output) > _LONGEST_OUTPUT:
            half = _LONGEST_OUTPUT // 2
            output = f"{output[:half].rpartition(chr(10))[0]}\n[… cut …]\n{output[-half:].partition(chr(10))[2]}"
        output = safe_to_show(output).strip("\n").rstrip()
        with self._lock:
            if size(output) > self._room // 4:
                output = excerpt(output, max(self._room // 4, 1))
            self._room -= size(output)
        return output


def _name(step: type) -> str:
    """Such as `Replay cases (edge_inputs)`. A step that is not declared by one check may serve several."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", step.__name__).capitalize()
    check = re.search(r"\.checks\.(\w+)", step.__module__)
    return f"{words} ({check[1]})" if check and check[1].rstrip("s") not in words.lower() else words


def _commands(record: StepRecord) -> Sequence[CommandRecord]:
    """The cache keeps only evidence, which for some steps is the result of one command."""
    command, evidence = getattr(record.step, "command", None), record.evidence
    if record.cached and isinstance(command, str) and isinstance(evidence, Finished):
        return [CommandRecord(command=command, seconds=0, **evidence.model_dump(include=set(Finished.model_fields)))]
    return record.commands[-_MOST_COMMANDS:]


def _has_failed(record: StepRecord) -> bool:
    return bool(record.problem) or (
        isinstance(record.evidence, Finished | Installation) and not record.evidence.succeeded
    )


def _remarks(record: StepRecord) -> Iterator[str]:
    if record.running and isinstance(command := getattr(record.step, "command", None), str):
        yield code_span(command)
    if record.problem:
        yield f"no result, because {record.problem}"
    if isinstance(record.evidence, TestRun):
        yield record.evidence.summary
    elif isinstance(record.evidence, Finished) and not record.evidence.succeeded:
        yield record.evidence.ending
    if record.rerun:
        yield "a rerun"
    if record.edited and not isinstance(record.step, RunTestsWithMarkers):
        yield f"with {counted(len(record.edited), 'file')} replaced: {listed(record.edited)}"
