"""Calls that need a test's fixtures are varied inside that test."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.checking import check_repository, findings_of, only, pull_request

STORE = """\
def add_user(db, name: str):
    db.execute("INSERT INTO users VALUES (?, ?)", (name, name[:1]))
    return db.execute("SELECT count(*) FROM users").fetchone()[0]


def export(folder, title: str):
    (folder / "out").mkdir()
    (folder / "out" / "report.txt").write_text(title.strip())


def pages(client, count: int):
    return [client.get() for _ in range(min(count, 1))]


class Greeter:
    def name(self, person):
        return person

    def greet(self, person):
        return f"Hello {self.name(person)}"
"""
TESTS = """\
import sqlite3
from unittest.mock import Mock

import pytest

from shop.store import *


@pytest.fixture
def db():
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE users (name, initial)")
    return connection


def test_add(db):
    assert add_user(db, "Ann") == 1


def test_export(tmp_path):
    export(tmp_path, "Sales")
    assert (tmp_path / "out/report.txt").read_text() == "Sales"


def test_pages():
    assert pages(Mock(get=Mock(side_effect=["first"])), 1) == ["first"]


def test_greet():
    assert Greeter().greet("Ann") == "Hello Ann"
"""
EDITS = {
    "name[:1]": "name[0]",
    "title.strip()": "title",
    "min(count, 1)": "count",
    "def name(self, person)": "def name(self, person, formal=False)",
    "self.name(person)": "self.name(person, formal=True)",
}


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    changed = STORE
    for old, new in EDITS.items():
        changed = changed.replace(old, new)
    base = {"requirements.txt": "", "shop/__init__.py": "", "shop/store.py": STORE, "tests/test_store.py": TESTS}
    base[".maker-checker/contract.yml"] = only("tests", "coverage", "edge_inputs")
    repo = pull_request(tmp_path_factory.mktemp("repo"), base, {"shop/store.py": changed})
    findings = findings_of(check_repository(repo), "edge_inputs")
    return repo, {finding.subject.removeprefix("shop.store."): finding for finding in findings}


def test_a_crash_with_the_tests_database_blocks_and_can_be_reproduced(checked):
    repo, findings = checked
    env = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(["bash", "-c", findings["add_user"].reproduce], cwd=repo, env=env, capture_output=True)

    assert [name for name, finding in findings.items() if finding.blocking] == ["add_user"]
    assert "for `add_user(db, name='')` in `tests/test_store.py::test_add`" in findings["add_user"].message
    assert b"IndexError: string index out of range" in done.stdout


def test_another_file_is_shown_side_by_side(checked):
    finding = checked[1]["export"]

    assert (finding.rule, finding.blocking) == ("changed-file", False)
    assert "is now `[' ']`, where the base wrote `['']`" in finding.message


def test_a_mock_that_runs_out_of_answers_is_no_crash(checked):
    assert "pages" not in checked[1] or not checked[1]["pages"].blocking


def test_a_subclass_that_overrides_the_old_method_is_named(checked):
    finding = checked[1]["Greeter.greet"]

    assert (finding.rule, finding.blocking) == ("TypeError", False)
    assert "unexpected keyword argument 'formal'" in finding.message
    assert "only subclasses" in finding.message
