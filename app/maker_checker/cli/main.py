"""The commands. Each imports what it needs only when it runs, so that `--help` stays quick."""

import atexit
import gc
import os
import sys
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from maker_checker.cli import knowledge
from maker_checker.cli.replay import replay
from maker_checker.errors import UserError
from maker_checker.render.safe import plain

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "failed": ("✗", "red")}

app = typer.Typer(
    help="Run a change against its contract, score it, and gate the merge.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # drawing boxes would double the time of --help
)
app.add_typer(knowledge.app, name="knowledge")


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"
    HTML = "html"
    SARIF = "sarif"


class Agent(StrEnum):
    CLAUDE = "claude"
    CODEX = "codex"
    GEMINI = "gemini"


FolderArgument = Annotated[Path, typer.Argument(help="A git repository, or a folder in one.")]
FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="The report's format.")]


@app.command()
def check(
    path: FolderArgument = Path(),
    base: Annotated[
        str | None, typer.Option(metavar="REF", show_default="the default branch", help="The commit to compare with.")
    ] = None,
    head: Annotated[
        str | None, typer.Option(metavar="REF", show_default="the working tree", help="The commit to check.")
    ] = None,
    task: Annotated[
        str,
        typer.Option(
            metavar="TEXT",
            show_default=False,
            help="What the change is for, as a pull request's title and description say.",
        ),
    ] = "",
    output_format: FormatOption = Format.TEXT,
    agree: Annotated[bool, typer.Option("--agree", help="Check as if a reviewer had agreed to the contract.")] = False,
    learn: Annotated[bool, typer.Option("--learn", help="Record this check on the local knowledge branch.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Print each step's commands and output.")] = False,
) -> None:
    """Check a local repository. Exits 0 for PASS, 1 for REQUEST_CHANGES, 2 for ERROR and 3 for ESCALATE."""
    from maker_checker.cli.terminal import RunWatcher, print_report, progress_line
    from maker_checker.local import LocalCheck, check_locally

    run = RunWatcher(verbose=verbose, for_page=output_format is Format.HTML)
    with progress_line() as progress:
        options = LocalCheck(path, base, head, agree=agree, learn=learn, task=task)
        report, remark = check_locally(
            options, progress, on_step=run.on_step, on_outcome=run.on_outcome, on_finding=run.on_finding
        )
    print_report(report, output_format, run.details)
    if remark:
        typer.echo(remark, err=True)
    raise typer.Exit(report.verdict.exit_code)


@app.command()
def backtest(
    path: FolderArgument = Path(),
    last: Annotated[int, typer.Option(min=1, max=10_000, metavar="N", help="How many changes to check.")] = 10,
    branch: Annotated[
        str | None, typer.Option(metavar="REF", show_default="the default branch", help="Where they were merged.")
    ] = None,
    output_format: Annotated[
        knowledge.Format, typer.Option("--format", case_sensitive=False, help="The format of the results.")
    ] = knowledge.Format.TEXT,
    details: Annotated[bool, typer.Option("--details", help="Print each report that is not a pass in full.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Check again what an earlier backtest has checked.")] = False,
) -> None:
    """Check the last merged changes, and show what the verdicts would have been. It can be interrupted and resumed."""
    from maker_checker.cli.backtest import run_backtest

    raise typer.Exit(run_backtest(path, last, branch, as_json=output_format == "json", fresh=fresh, details=details))


# A usage error would exit with 2, which sends the agent back to work.
@app.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def hook(
    path: Annotated[Path | None, typer.Argument(help="A git repository. By default, the agent's folder.")] = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", show_default="the default branch", help="The commit to compare with.")
    ] = None,
) -> None:
    """Be a coding agent's stop hook. While its work fails, exits with 2 and prints the findings to standard error."""
    from maker_checker.cli.hook import run_hook

    raise typer.Exit(run_hook(path, base))


@app.command()
def mcp() -> None:
    """Serve the tools `check`, `validate_contract` and `search_knowledge` over MCP, on standard input and output."""
    from maker_checker.cli.mcp_server import run_server

    run_server()


@app.command()
def action(
    agree: Annotated[
        bool, typer.Option("--agree", envvar="INPUT_AGREE", help="Check as if a reviewer had agreed to the contract.")
    ] = False,
) -> None:
    """Check the pull request that started a GitHub Actions job. The Action runs this for you."""
    from maker_checker.cli.action import run_action

    raise typer.Exit(run_action(agreed=agree))


@app.command()
def make(
    task: Annotated[str, typer.Argument(help="The task for the coding agent. Its first line names the branch.")],
    contract: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A sprint contract with the task's criteria.")
    ] = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", show_default="HEAD", help="The commit to compare with.")
    ] = None,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", show_default="from the task", help="The new branch's name.")
    ] = None,
    output_format: FormatOption = Format.TEXT,
    yes: Annotated[bool, typer.Option("--yes", help="Confirm a drafted contract without being asked.")] = False,
) -> None:
    """Have a coding agent do a task on a new branch. Each attempt is checked; exit codes are those of `check`."""
    from maker_checker.cli.conversation import conversation
    from maker_checker.cli.terminal import print_report
    from maker_checker.maker.local import LocalMake, make_locally

    with conversation(confirmed=yes) as person:
        report, new_branch = make_locally(LocalMake(task, Path(), contract, base, branch), person)
    print_report(report, output_format)
    if new_branch:
        typer.echo(f"\nThe work is on the branch {new_branch}. Your checkout was not changed.", err=True)
    raise typer.Exit(report.verdict.exit_code)


@app.command()
def init(
    path: FolderArgument = Path(),
    agents: Annotated[
        list[Agent] | None,
        typer.Option(
            "--agent", case_sensitive=False, help="Also add this agent's stop hook, and a section to AGENTS.md."
        ),
    ] = None,
) -> None:
    """Detect the repository's projects and write a first contract. It runs no code and overwrites no file."""
    from maker_checker.cli.agent_setup import offer_agents, set_up_agents
    from maker_checker.contract.files import STANDING_PATH, spellings
    from maker_checker.git.local import WorkingTree

    root = WorkingTree(path).root
    if not (agents and any((root / name).exists() for name in spellings(STANDING_PATH))):
        _write_first_contract(path)
    if chosen := agents or offer_agents(root):
        for line in set_up_agents(root, chosen):
            typer.echo(line)


def _write_first_contract(path: Path) -> None:
    from maker_checker.languages.project import listed_commands
    from maker_checker.pipeline.init import write_first_contract

    written = write_first_contract(path)
    typer.echo(plain(f"Wrote {os.path.relpath(written.contract)}. Editors use the schema.json beside it.\n"))
    for project in written.projects:
        where = "the root" if project.path == "." else project.path
        commands = "; ".join(listed_commands(project.tests or ""))
        tests = commands or ("see the file" if project.has_tests else "none found")
        typer.echo(plain(f"  {where}: {project.language}; tests: {tests}"))
    for sentence in written.origins:
        typer.echo(plain(f"  {sentence}"))
    typer.echo("\nTry it with `maker-checker check --agree`, then commit the folder to your default branch.")


@app.command()
def validate(
    file: Annotated[
        Path | None, typer.Argument(help="A contract, or a repository. By default, all of this repository's contracts.")
    ] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Print the contract's JSON Schema instead.")] = False,
) -> None:
    """Find the mistakes in a contract. Exits with 0 if there are none, and with 2 otherwise."""
    from maker_checker.pipeline.validate import contract_schema, validate_contracts

    if schema:
        typer.echo(contract_schema(), nl=False)
        return
    validation = validate_contracts(file or Path())
    for remark in validation.remarks:
        typer.echo(plain(remark))
    for problem in validation.problems:
        typer.echo(plain(str(problem)), err=True)
    if validation.problems:
        raise typer.Exit(2)


@app.command()
def doctor() -> None:
    """Test the set-up, and say how to fix what is wrong. It covers the sandbox, model, database and GitHub App.

    Run it as the service's user, in its folder. It exits with 1 if something failed; warnings alone give 0.
    """
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from maker_checker.doctor import Health
    from maker_checker.doctor.examine import examine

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


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 picks a free one.")] = 8000,
    worker: Annotated[bool, typer.Option(help="Run checks in this process too.")] = True,
) -> None:
    """Run the GitHub App. It receives webhooks and checks pull requests."""
    from maker_checker.cli.service import run_service

    run_service(host, port, with_worker=worker)


@app.command()
def worker() -> None:
    """Run checks for a `serve` that uses the same database."""
    from maker_checker.cli.service import run_worker

    run_worker()


app.command()(replay)


def main() -> None:
    gc.set_threshold(50_000)  # the default spends a sixth of the start on modules, which are never garbage
    atexit.register(gc.freeze)  # nor need they be searched at exit
    try:
        app()
    except UserError as error:
        typer.echo(f"maker-checker: {error}", err=True)
        sys.exit(2)
