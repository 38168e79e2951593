"""The base's install serves the head if it opened none of the changed files."""

import pytest

from tests.support.checking import CONTRACT, PRICES, SHOP, WRONG_TAX, only, outcome_of, pull_request

FILES = {"src/a.txt": "old", "src/b.txt": "b", "notes/a.txt": "old", "version": "1"}
SHOW = "criteria: [{id: show, run: 'cat built notes/*; git status --short notes', output: '(?s).+'}]\n"


def has_installed(outcome):
    return any(step.revision == "head" and step.step.module == "install" and not step.cached for step in outcome.steps)


@pytest.mark.parametrize(
    ("setup", "head", "installs", "shown"),
    [
        ("cat src/* > built", {"notes/a.txt": "new"}, False, "oldbnew"),
        ("cat src/* > built", {"notes/b.txt": "+"}, False, "oldbold+"),
        ("cat src/* > built", {"src/a.txt": "new"}, True, "newbold"),
        ("cat src/* > built", {"src/c.txt": "+"}, True, "oldb+old"),
        ("cat *.cfg version > built || true", {"new.cfg": "+"}, True, "+1old"),
        ("cat src/* > built", {"src/b.txt": None}, True, "oldold"),
        ("cat src/* > built", {"notes/a.txt": None, "notes/b.txt": "+"}, True, "oldb+"),
        ("cat notes/* > built", {"src/b.txt": None}, False, "oldold"),
        ("ln src/a.txt built", {"src/a.txt": "new"}, True, "newold"),
        ("mv src gone && cat gone/* > built", {"src/a.txt": "new"}, True, "newbold"),
    ],
)
def test_the_head_is_installed_only_if_that_could_give_another_result(tmp_path, setup, head, installs, shown):
    outcome = outcome_of(pull_request(tmp_path, FILES | {CONTRACT: f"setup: {setup}\n{SHOW}{only()}"}, head))

    assert (has_installed(outcome), outcome.report.criteria[0].actual.strip()) == (installs, shown)


def test_a_deleted_module_is_gone_although_the_base_has_compiled_it(tmp_path):
    base = SHOP | {CONTRACT: only("tests"), "requirements.txt": f"# {tmp_path}\n"}
    outcome = outcome_of(pull_request(tmp_path, base, {PRICES: None}))

    assert not has_installed(outcome)
    assert "No module named 'shop.prices'" in outcome.report.blocking[0].message


def test_nothing_that_the_base_compiled_or_wrote_hides_an_edit(tmp_path):
    saves_its_answer = """
import os
from shop.prices import with_tax
if not os.path.exists("tax"):
    open("tax", "w").write(str(with_tax(100)))
def test_saved():
    assert open("tax").read() == "120"
"""
    base = SHOP | {"tests/test_saved.py": saves_its_answer, CONTRACT: only("tests")}
    base["requirements.txt"] = f"# {tmp_path}\n"  # a new environment, in which the tests are collected
    outcome = outcome_of(pull_request(tmp_path, base, WRONG_TAX))

    assert not has_installed(outcome)
    assert {finding.subject.rpartition(":")[2] for finding in outcome.report.all_findings} == {"test_tax", "test_saved"}
    assert len(SHOP[PRICES]) == len(SHOP[PRICES].replace(*WRONG_TAX[PRICES]))
