"""`maker-checker serve` and `maker-checker worker`."""

from typing import Annotated

import typer


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 takes a free one.")] = 8000,
    worker: Annotated[bool, typer.Option(help="Run checks in this process too.")] = True,
) -> None:
    """Run the GitHub App: take its webhooks and check pull requests."""
    from maker_checker.cli.service import run_service

    run_service(host, port, with_worker=worker)


def worker() -> None:
    """Run checks for a `serve` that uses the same database."""
    from maker_checker.cli.service import run_worker

    run_worker()
