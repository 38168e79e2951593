"""`maker-checker validate`."""

from pathlib import Path
from typing import Annotated

import typer


def validate(
    file: Annotated[
        Path | None, typer.Argument(help="A contract, or a repository. By default, all of this repository's contracts.")
    ] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Print the JSON Schema, for editors, instead.")] = False,
) -> None:
    """Find the mistakes in a contract. Exits with 0 if there are none, and with 2 otherwise."""
    from importlib.resources import files

    from maker_checker.render.safe import plain
    from maker_checker.workflows.validate import validate_contracts

    if schema:
        typer.echo(files("maker_checker.core.contract").joinpath("schema.json").read_text("utf-8"), nl=False)
        return
    validation = validate_contracts(file or Path())
    for remark in validation.remarks:
        typer.echo(plain(remark))
    for problem in validation.problems:
        typer.echo(plain(str(problem)), err=True)
    if validation.problems:
        raise typer.Exit(2)
