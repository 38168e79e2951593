"""The operator's and the team's pages name what the code has."""

from pathlib import Path

import pytest

from maker_checker.github.settings import GitHubSettings
from maker_checker.service.comments import COMMANDS
from maker_checker.service.context import ServiceSettings
from maker_checker.store.database import DatabaseSettings

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize("settings", [ServiceSettings, DatabaseSettings, GitHubSettings])
def test_every_setting_is_documented_with_its_default(settings):
    page = (DOCS / "hosting.md").read_text()
    for name, field in settings.model_fields.items():
        is_number = isinstance(field.default, int | float)
        assert f"`{name.upper()}`" + (f" | {str(field.default).lower()} |" if is_number else "") in page


def test_every_command_is_documented_with_who_may_give_it():
    page = (DOCS / "pull-requests.md").read_text()
    assert [usage for usage in COMMANDS.values() if f"| `{usage.syntax}` | {usage.role} |" not in page] == []
