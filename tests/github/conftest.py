import pytest

from fake_github import FakeGitHub
from tests.support.github import client_for, ref_of


@pytest.fixture
def github(tmp_path):
    with FakeGitHub(tmp_path / "github") as fake:
        yield fake


@pytest.fixture
def repo(github):
    return github.create_repository("acme/shop", {"shop.py": "PRICE = 1\n"})


@pytest.fixture
def pull(repo):
    return repo.open_pull({"shop.py": ("1", "2")}, title="Raise the price")


@pytest.fixture
def app(github):
    return client_for(github)


@pytest.fixture
def client(app, repo):
    return app.repository(ref_of(repo))
