from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from maker_checker.github.app import GitHubApp
from maker_checker.github.errors import CredentialsError
from tests.support.github import client_for, credentials_for, ref_of, settings_for


@pytest.mark.parametrize(
    ("accounts", "served"),
    [("", ["ACME"]), ("mia, @Other", ["mia", "other"]), ("*", ["ACME", "mia", "other", "acme-evil"])],
)
def test_only_the_owner_is_served_unless_accounts_says_otherwise(github, accounts, served):
    app = client_for(github, accounts=accounts)

    assert [name for name in ("ACME", "mia", "other", "acme-evil") if app.serves(name)] == served


def test_another_apps_id_is_refused(github):
    app = GitHubApp(settings_for(github), replace(credentials_for(github), app_id="7"))

    with pytest.raises(CredentialsError, match="private key belongs to the App"):
        app.identity()


def test_installations_and_their_repositories_are_listed(github, app, repo):
    github.create_repository("mia/notes", {})

    assert [installation.account for installation in app.installations()] == ["acme", "mia"]
    assert app.repositories(repo.installation_id) == [ref_of(repo)]


def test_one_token_serves_a_repository_until_it_nears_its_end(github, app, repo, monkeypatch):
    for _ in range(3):
        app.repository(ref_of(repo)).permission("mia")
    assert [token.repository_ids for token in github.app.tokens.values()] == [{repo.id}]

    monkeypatch.setattr("fake_github.app.TOKEN_SECONDS", 120)
    client = client_for(github).repository(ref_of(repo))
    for _ in range(2):
        client.permission("mia")
    assert len(github.app.tokens) == 3


def test_events_that_never_arrived_are_found_across_pages_and_sent_again(github, app):
    old, first, recovered, *_, last = (github.webhooks.send("ping", {}) for _ in range(130))
    old.delivered_at = "2020-01-01T00:00:00Z"
    for delivery in github.webhooks.deliveries[3:-1]:
        delivery.status_code = 202
    last.status_code = 500
    github.webhooks.redeliver(first)
    github.webhooks.redeliver(recovered).status_code = 200

    missed = app.deliveries.missed(datetime.now(UTC) - timedelta(hours=1))
    app.deliveries.redeliver(missed[-1].id)

    assert [delivery.guid for delivery in missed] == [first.guid, last.guid]
    assert (github.webhooks.deliveries[-1].guid, github.webhooks.deliveries[-1].redelivery) == (last.guid, True)
