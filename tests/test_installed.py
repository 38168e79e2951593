"""The package as users get it: installed outside this checkout, with nothing but its declared dependencies."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from fake_github import FakeGitHub
from tests.support import service, shop
from tests.support.repos import commit, git, new_repository, write
from tests.support.sandbox import share_tools

pytestmark = pytest.mark.system

CHECKOUT = Path(__file__).parents[1]
PYTHON_PROJECT = {"shop.py": "PRICE = 1\n", ".maker-checker/contract.yml": "criteria: [{id: cheap, test: PRICE < 5}]\n"}


def uv(*arguments):
    done = subprocess.run([find_uv_bin(), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def built_wheel(source):
    uv("build", "--out-dir", source.parent / "dist", source)
    return next((source.parent / "dist").glob("*.whl"))


def git_url(source):
    return f"git+{source.as_uri()}"


def copy_of_checkout(folder):
    """With the changes that are not committed yet."""
    new_repository(folder)
    for name in git(CHECKOUT, "ls-files", "--cached", "--others", "--exclude-standard", "-z").split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    commit(folder)
    return folder


@pytest.fixture(params=[built_wheel, git_url])
def program(request, tmp_path):
    source, venv = copy_of_checkout(tmp_path / "source"), tmp_path / "venv"
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, "--constraint", CHECKOUT / "constraints.txt", request.param(source))
    shutil.rmtree(source)
    return venv / "bin" / "maker-checker"


def test_check_and_serve_work(program, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    write(project := new_repository(tmp_path / "shop", PYTHON_PROJECT), {"shop.py": ("1", "9")})
    env = os.environ | {"MAKER_CHECKER_DATA_DIR": str(share_tools(tmp_path / "data"))}

    checked = subprocess.run([program, "check", "--format", "json"], cwd=project, env=env, capture_output=True)

    assert checked.returncode == 1, checked.stderr.decode()
    assert [(it["id"], it["status"]) for it in json.loads(checked.stdout)["criteria"]] == [("cheap", "failed")]

    monkeypatch.setattr(service, "PROGRAM", program)
    with FakeGitHub(tmp_path / "github") as github:
        with service.Server(github, tmp_path / "service"):
            repo = github.create_repository("acme/shop", shop.SHOP)
            assert repo.open_pull(shop.GOOD).wait_for_check().conclusion == "success"
            repo.wait_for_file(shop.KNOWLEDGE, "reviews/*")
        with service.Server(github, tmp_path / "new", app_id="", private_key="", webhook_secret="") as new:
            assert "Open the link" in new.http.get("/setup").text
