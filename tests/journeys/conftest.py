"""Most journeys share one fake GitHub and one service, and each has a repository of its own."""

import pytest

from fake_github import FakeGitHub
from tests.support.service import Server
from tests.support.shop import SHOP


@pytest.fixture(scope="session")
def shared_service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("journeys")
    with FakeGitHub(folder / "github") as github, Server(github, folder) as server:
        yield server


@pytest.fixture
def service(shared_service):
    """A journey fails if it leaves a check run open, or if the service met an error that it did not expect."""
    github, start = shared_service.github, len(shared_service.log)
    yield shared_service
    github.faults.clear()
    shared_service.settle()
    log = shared_service.log[start:]
    print(log)
    assert "Traceback" not in log
    assert not github.rejections


@pytest.fixture
def github(service):
    return service.github


@pytest.fixture
def new_repo(service, github):
    """Rita is a reviewer in each, and mia opens the pull requests."""
    repos = []

    def create(files):
        repos.append(github.create_repository(f"acme/shop-{len(github.repositories)}", files))
        repos[-1].grant("rita", "write")
        return repos[-1]

    yield create
    service.settle()
    assert [run for repo in repos for run in repo.check_runs if run.status != "completed"] == []


@pytest.fixture
def repo(new_repo):
    return new_repo(SHOP)


@pytest.fixture
def own_github(tmp_path):
    """For a journey that starts a service of its own."""
    with FakeGitHub(tmp_path / "github") as github:
        yield github
