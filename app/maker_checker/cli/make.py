"""`maker-checker make`."""

from pathlib import Path
from typing import Annotated

import typer

from maker_checker.cli.check import Format, FormatOption


def make(
    task: Annotated[str, typer.Argument(help="What the Maker is to do. Its first line names the branch.")],
    contract: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A sprint contract that says what done means.")
    ] = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", show_default="HEAD", help="What to compare the result with.")
    ] = None,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", show_default="from the task", help="The new branch.")
    ] = None,
    output_format: FormatOption = Format.TEXT,
    yes: Annotated[bool, typer.Option("--yes", help="Confirm a drafted contract without being asked.")] = False,
) -> None:
    """Have a coding agent do a task on a new branch, checked round by round. Exits as `check` does."""
    from maker_checker.cli.conversation import conversation
    from maker_checker.cli.terminal import print_report
    from maker_checker.workflows.make_locally import LocalMake, make_locally

    with conversation(confirmed=yes) as person:
        report, new_branch = make_locally(LocalMake(task, Path(), contract, base, branch), person)
    print_report(report, output_format)
    if new_branch:
        typer.echo(f"\nThe work is on the branch {new_branch}. Your checkout is as you left it.", err=True)
    raise typer.Exit(report.verdict.exit_code)
