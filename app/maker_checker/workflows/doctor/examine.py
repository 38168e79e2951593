"""Test everything that the service depends on. One failure hides no other that could still be found."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from maker_checker.core.errors import UserError
from maker_checker.github.app import GitHubApp
from maker_checker.github.credentials import load_credentials
from maker_checker.github.errors import NotFoundError, UnavailableError
from maker_checker.github.settings import GitHubSettings
from maker_checker.llm.settings import ModelSettings
from maker_checker.sandbox.settings import SandboxSettings
from maker_checker.settings import PREFIX, load_settings
from maker_checker.store.database import DatabaseSettings, open_database
from maker_checker.store.outbox import Outbox
from maker_checker.workflows.doctor import github, machine
from maker_checker.workflows.doctor.diagnosis import Diagnosis, Health
from maker_checker.workflows.doctor.model import examine_model


def examine(env_file: Path) -> Iterator[Diagnosis]:
    """Settings are loaded part by part, so that a wrong one is a finding like any other."""
    yield from machine.examine_git()
    yield from _attempt("sandbox", lambda: machine.examine_sandbox(load_settings(SandboxSettings, env_file)))
    yield from _attempt("model", lambda: examine_model(load_settings(ModelSettings, env_file)))
    outbox = None
    try:
        database = open_database(load_settings(DatabaseSettings, env_file))
    except UserError as error:
        yield Diagnosis("database", Health.FAILED, str(error))
    else:
        outbox = Outbox(database)
        yield machine.describe_database(database)
    yield from _attempt("credentials", lambda: examine_app(load_settings(GitHubSettings, env_file), outbox))


def examine_app(settings: GitHubSettings, outbox: Outbox | None) -> Iterator[Diagnosis]:
    credentials = load_credentials(settings)
    if credentials is None:
        remedy = "Run `maker-checker serve` and open the link that it prints. `maker-checker check` needs no App."
        yield Diagnosis("credentials", Health.FAILED, "No GitHub App is configured.", remedy)
        return
    app = GitHubApp(settings, credentials)
    try:
        identity = app.identity()
    except (NotFoundError, UnavailableError) as error:
        remedy = f"Check the network, {PREFIX}GITHUB_URL, {PREFIX}GITHUB_API_URL and {PREFIX}APP_ID."
        yield Diagnosis("credentials", Health.FAILED, str(error), remedy)
        return
    yield Diagnosis(
        "credentials", Health.OK, f"Signed in to {settings.github_url} as {identity.name} of {identity.owner}."
    )
    yield from github.examine_permissions(app)
    yield from _attempt("webhook", partial(github.examine_webhook, app))
    yield from _attempt("installation", partial(github.examine_installations, app, outbox))


def _attempt(subject: str, examination: Callable[[], Iterator[Diagnosis]]) -> Iterator[Diagnosis]:
    try:
        yield from examination()
    except UserError as error:
        yield Diagnosis(subject, Health.FAILED, str(error))
