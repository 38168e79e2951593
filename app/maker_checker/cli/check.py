"""`maker-checker check`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="The report's form.")]


def check(
    path: Annotated[Path, typer.Argument(help="A git repository, or a folder in one.")] = Path(),
    base: Annotated[
        str | None, typer.Option(metavar="REF", show_default="the default branch", help="What to compare with.")
    ] = None,
    head: Annotated[
        str | None, typer.Option(metavar="REF", show_default="the working tree", help="What to check.")
    ] = None,
    output_format: FormatOption = Format.TEXT,
    agree: Annotated[bool, typer.Option("--agree", help="Adopt the contract as it stands in the head.")] = False,
    learn: Annotated[bool, typer.Option("--learn", help="Commit the review to the local knowledge branch.")] = False,
) -> None:
    """Check a local repository. Exits 0 for PASS, 1 for REQUEST_CHANGES, 2 for ERROR and 3 for ESCALATE."""
    from maker_checker.cli.terminal import print_report, progress_line
    from maker_checker.workflows.check_locally import LocalCheck, check_locally

    with progress_line() as progress:
        report, remark = check_locally(LocalCheck(path, base, head, agree=agree, learn=learn), progress)
    print_report(report, output_format)
    if remark:
        typer.echo(remark, err=True)
    raise typer.Exit(report.verdict.exit_code)
