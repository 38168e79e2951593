"""`maker-checker check`, as a process."""

import json
import os
import subprocess

import pytest

from tests.support.checking import CONTRACT, pull_request
from tests.support.repos import git, new_repository, write
from tests.support.sandbox import share_tools
from tests.support.service import PROGRAM

NO_TODO = {CONTRACT: "criteria: [{id: todo, must_not_contain: TODO}]\n", ".gitignore": "*.log\n", "a.txt": "a\n"}


@pytest.fixture
def check(tmp_path):
    def run(*arguments, **variables):
        environment = os.environ | {"MAKER_CHECKER_DATA_DIR": str(share_tools(tmp_path / "data"))} | variables
        command = [PROGRAM, "check", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return run


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_working_tree_is_checked_against_the_default_branch_and_left_alone(tmp_path, check):
    repo = new_repository(tmp_path / "repo", NO_TODO)
    write(repo, {"sub/new.txt": "fine\nTODO\n", "ignored.log": "TODO\n", ".env": "MAKER_CHECKER_SANDBOX=nonsense\n"})
    before = snapshot(repo)

    done = check(repo / "sub", "--format", "json")

    report = json.loads(done.stdout)
    assert (done.returncode, done.stderr, report["verdict"]) == (1, "", "REQUEST_CHANGES")
    assert report["criteria"][0]["actual"] == "one at sub/new.txt:2"
    assert report["base"] == git(repo, "rev-parse", "main")
    assert snapshot(repo) == before


def test_agree_adopts_the_contract_of_the_head(tmp_path, check):
    repo = pull_request(tmp_path / "repo", {"a.txt": "a\n"}, {CONTRACT: "tests: test -s a.txt\n"})

    assert (check(repo).returncode, check(repo, "--agree").returncode) == (3, 0)


def test_an_invalid_contract_gets_its_file_line_and_cause(tmp_path, check):
    repo = pull_request(tmp_path / "repo", {CONTRACT: "sprint: x\ncriterea: []\n"}, {"a.txt": "a\n"})

    done = check(repo)

    assert done.returncode == 2
    assert f"{CONTRACT}:2" in done.stdout
    assert "criterea" in done.stdout


def test_a_wrong_ref_is_an_error_in_the_format_that_was_asked_for(tmp_path, check):
    done = check(new_repository(tmp_path / "repo", NO_TODO), "--base", "nowhere", "--format", "json")

    assert done.returncode == 2
    assert "no branch, tag or commit called 'nowhere'" in json.loads(done.stdout)["reasons"][0]


def test_without_a_sandbox_nothing_runs_and_the_remedy_is_named(tmp_path, check):
    repo = pull_request(tmp_path / "repo", {CONTRACT: f"tests: touch {tmp_path}/ran\n"}, {"a.txt": "a\n"})
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n")
    (tmp_path / "bin/bwrap").chmod(0o755)

    done = check(repo, PATH=f"{tmp_path}/bin:{os.environ['PATH']}", MAKER_CHECKER_SANDBOX="bubblewrap")

    assert done.returncode == 2
    assert "bubblewrap" in done.stdout.lower()
    assert not (tmp_path / "ran").exists()
