from functools import partial

import pytest

from tests.support.making import run_make
from tests.support.repos import new_repository


@pytest.fixture
def repo(tmp_path):
    return new_repository(tmp_path / "repo", {"price.txt": "10\n", "tests/price.txt": "12\n"})


@pytest.fixture
def make(repo, monkeypatch):
    return partial(run_make, repo, monkeypatch)
