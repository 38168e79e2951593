"""Progress goes to standard error, and only if a person is watching. Standard output has the report alone."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from maker_checker.core.report import Report
from maker_checker.render.markdown import render_markdown
from maker_checker.render.safe import one_line
from maker_checker.render.terminal import render_text


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda _step: None
        return
    with console.status("Starting the sandbox") as status:
        yield lambda step: status.update(Text(f"Checking: {one_line(step, 100)}"))


def print_report(report: Report, output_format: str) -> None:
    if output_format == "json":
        text = report.model_dump_json(indent=2)
    elif output_format == "markdown":
        text = render_markdown(report)
    else:
        console = Console()
        text = render_text(report, min(console.width, 120), console.is_terminal and not console.no_color)
    sys.stdout.buffer.write(text.rstrip("\n").encode(errors="replace") + b"\n")
    sys.stdout.flush()
