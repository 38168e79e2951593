"""Installing, and what the cache may and may not carry from one check to the next."""

import os

import pytest

from maker_checker.pipeline.request import Scope
from tests.support.checking import CONTRACT, check, check_repository, new_resources, only, pull_request, summary_of
from tests.support.repos import commit, git

COUNTING = """\
setup: sh install.sh
criteria: [{id: log, run: cat ~/log, output: '(?s).+'}]
"""


def installs_seen(report):
    return report.criteria[0].actual.split()


def test_what_a_head_wrote_is_reused_for_that_change_alone(tmp_path):
    resources = new_resources(tmp_path / "data")
    files = {CONTRACT: COUNTING, "install.sh": "cat name >> ~/log\n", "name": "base\n"}
    repo = pull_request(tmp_path / "repo", files, {"name": "first\n"})

    def installs(change, **options):
        return installs_seen(check_repository(repo, resources, scope=Scope("repo", "main", change), **options))

    assert installs("1") == ["base", "first"]
    commit(repo, {"name": "second\n"})
    assert installs("1") == ["base", "second"]

    commit(repo, {"name": "own\n", "install.sh": "cat name >> ~/log # other dependencies\n"})
    assert installs("1") == ["own"]
    commit(repo, {"name": "later\n"})
    assert installs("1") == ["own", "later"]
    assert installs("2") == ["later"]
    assert installs("1", fresh=True) == ["later"]


@pytest.mark.system
def test_what_came_of_a_base_goes_with_its_environment_and_a_recheck_replaces_it(tmp_path):
    resources = new_resources(tmp_path / "data")
    tests = "import uuid\n\n\ndef test_old():\n    assert not uuid.uuid4().hex\n"
    repo = pull_request(tmp_path / "repo", {"requirements.txt": "", "test_it.py": tests, CONTRACT: only("tests")}, {})
    cache_folder = resources.cache.folder("repo", "base", "main")

    def kept_after_a_check(**options):
        check_repository(repo, resources, scope=Scope("repo", "main", "1"), **options)
        return {
            text for file in cache_folder.folder.glob("*/evidence.json") if "test_old" in (text := file.read_text())
        }

    [first] = kept_after_a_check()
    assert kept_after_a_check() == {first}
    [replaced] = kept_after_a_check(fresh=True)
    assert replaced != first

    [downloads] = cache_folder.folder.glob("*/downloads")
    os.utime(downloads.with_name("size"), (0, 0))
    assert kept_after_a_check() > {replaced}
    assert cache_folder.has(downloads.parent.name)


def test_a_task_runners_file_counts_among_the_dependency_files(tmp_path):
    files = {CONTRACT: COUNTING.replace("sh install.sh", "make deps"), "Makefile": "deps:\n\techo old >> ~/log\n"}
    report = check(tmp_path, files, {"Makefile": ("old", "new")})

    assert installs_seen(report) == ["new"]


def test_a_head_that_does_not_install_is_blocked_and_two_such_sides_are_an_error(tmp_path):
    contract = "setup: sh install.sh\ntests: 'true'\n"
    failing = {"install.sh": "echo 'error: no compiler' >&2; exit 3\n"}
    head_only = check(tmp_path / "head", {"install.sh": "true\n"}, failing, contract=contract)
    both = check(tmp_path / "both", failing, {"notes.txt": "x\n"}, contract=contract)

    assert (head_only.verdict, head_only.scores.functionality) == ("REQUEST_CHANGES", 1)
    assert "no compiler" in head_only.blocking[0].message
    assert both.verdict == "ERROR"
    assert both.reasons[0].startswith("Neither the base nor the head installs")


@pytest.mark.system
def test_a_package_whose_version_comes_from_git_installs_with_its_test_group(tmp_path):
    project = {
        "pyproject.toml": """\
[build-system]
requires = ["hatchling", "hatch-vcs"]
build-backend = "hatchling.build"

[project]
name = "clock"
dynamic = ["version"]

[dependency-groups]
test = ["six"]

[tool.hatch.version]
source = "vcs"
""",
        "src/clock/__init__.py": "",
        "tests/test_clock.py": """\
from importlib.metadata import version

import clock
import six


def test_version():
    assert version("clock").startswith("2.5.")
""",
        CONTRACT: only("tests"),
    }
    repo = pull_request(tmp_path, project, {"src/clock/__init__.py": "HOURS = 24\n"})
    git(repo, "tag", "v2.5.0", "main")
    report = check_repository(repo)

    assert (report.verdict, summary_of(report, "tests").summary) == ("PASS", "1 passed")


def test_a_plain_pip_install_is_done_by_uv_and_any_other_by_pip(tmp_path):
    contract = """\
setup: pip install six && pip install --upgrade iniconfig
criteria: [{id: log, run: 'cat /env/venv/lib/*/site-packages/{six,iniconfig}-*/INSTALLER', output: '(?s).+'}]
"""
    assert installs_seen(check(tmp_path, {"a.txt": ""}, {"a.txt": "x"}, contract=contract)) == ["uvpip"]
