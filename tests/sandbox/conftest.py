import pytest

from tests.support.docker import NEEDS_ENGINE, private_engine
from tests.support.sandbox import share_tools
from tests.support.sandbox_rig import Rig


@pytest.fixture(scope="session")
def engine_host():
    with private_engine() as host:
        yield host


@pytest.fixture
def engine(engine_host, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", engine_host)
    return engine_host


@pytest.fixture
def data_dir(tmp_path):
    return share_tools(tmp_path / "data")


@pytest.fixture(params=["bubblewrap", pytest.param("docker", marks=NEEDS_ENGINE)])
def rig(request, data_dir):
    """A test that takes this runs against each back end."""
    if request.param == "docker":
        request.getfixturevalue("engine")
    return Rig(data_dir=data_dir, sandbox=request.param)
