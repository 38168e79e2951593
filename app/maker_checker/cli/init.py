"""`maker-checker init`."""

import os
from pathlib import Path
from typing import Annotated

import typer


def init(path: Annotated[Path, typer.Argument(help="A git repository, or a folder in one.")] = Path()) -> None:
    """Write a first, commented contract from what is detected. It runs nothing, and overwrites nothing."""
    from maker_checker.render.safe import plain
    from maker_checker.workflows.init import write_first_contract

    written = write_first_contract(path)
    typer.echo(plain(f"Wrote {os.path.relpath(written.contract)}. Editors use the schema.json beside it.\n"))
    for project in written.projects:
        where = "the root" if project.path == "." else project.path
        tests = project.tests or ("see the file" if project.has_tests else "none found")
        typer.echo(plain(f"  {where}: {project.language}; tests: {tests}"))
    typer.echo("\nTry it with `maker-checker check --agree`, then commit the folder to your default branch.")
