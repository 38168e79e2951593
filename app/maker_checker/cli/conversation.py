"""What `make` says and asks while it works. All of it goes to standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from maker_checker.render.safe import one_line, plain
from maker_checker.workflows.make_locally import Person


@contextmanager
def conversation(*, confirmed: bool) -> Iterator[Person]:
    console = Console(stderr=True, soft_wrap=True)
    status = console.status("Starting the sandbox")

    def confirm(draft: str) -> bool:
        status.stop()
        console.print(Text(f"A model drafted this sprint contract:\n\n{plain(draft)}"))
        if not confirmed:
            console.print(Text("Is the task done when these criteria hold? [y/N] "), end="")
        agreed = confirmed or sys.stdin.readline().strip().lower() in ("y", "yes")
        console.print()
        status.start()
        return agreed

    with status:
        yield Person(
            tell=lambda line: console.print(Text(one_line(line))),
            progress=lambda step: status.update(Text(f"Working: {one_line(step, 100)}")),
            confirm=confirm,
        )
