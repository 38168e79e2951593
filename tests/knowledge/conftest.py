import pytest

from tests.support.knowledge import Team


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)
