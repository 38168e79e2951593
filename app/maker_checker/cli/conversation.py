"""What `maker-checker make` says and asks in the terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from maker_checker.maker.local import UserInterface
from maker_checker.render.safe import one_line, plain


@contextmanager
def conversation(*, confirmed: bool) -> Iterator[UserInterface]:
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
        yield UserInterface(
            tell=lambda line: console.print(Text(one_line(line))),
            progress=lambda step: status.update(Text(f"Working: {one_line(step, 100)}")),
            confirm=confirm,
        )
