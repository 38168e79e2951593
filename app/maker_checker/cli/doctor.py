"""`maker-checker doctor`."""

from collections import Counter
from pathlib import Path

import typer

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "failed": ("✗", "red")}


def doctor() -> None:
    """Test the sandbox, the model, the database and the GitHub App, and say how to mend what is wrong.

    Run it as the service's user, in its folder. It exits with 1 if something failed; warnings alone give 0.
    """
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from maker_checker.workflows.doctor.diagnosis import Health
    from maker_checker.workflows.doctor.examine import examine

    console = Console(highlight=False)
    counts = Counter[Health]()
    for diagnosis in examine(Path(".env")):
        counts[diagnosis.health] += 1
        mark, colour = _MARKS[diagnosis.health]
        text = Text(diagnosis.message)
        if diagnosis.remedy:
            text.append(f"\n→ {diagnosis.remedy}", "bold")
        row = Table.grid(Column(width=15), Column(overflow="fold"))
        row.add_row(Text(f"{mark} {diagnosis.subject}", colour), text)
        console.print(row)
    console.print(f"\n{counts[Health.OK]} ok, {counts[Health.WARNING]} to look at, {counts[Health.FAILED]} failed.")
    raise typer.Exit(1 if counts[Health.FAILED] else 0)
