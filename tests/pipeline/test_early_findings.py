"""A prepared base, and findings that are shown before the check ends."""

import threading
import uuid

import pytest

from maker_checker.errors import CancelledError
from maker_checker.git.repository import Repository
from maker_checker.pipeline.prepare import prepare_base
from maker_checker.pipeline.request import CheckRequest, Scope
from maker_checker.render.check_run import render_running
from tests.pipeline.test_recipes import workflow
from tests.support.checking import (
    CONTRACT,
    HARMLESS,
    PRICES,
    SHOP,
    WRONG_TAX,
    only,
    outcome_of,
    pull_request,
    shared_resources,
)
from tests.support.repos import git

OTHERS = {"tests/test_others.py": "".join(f"def test_{number}(): pass\n" for number in range(10))}


def test_the_likeliest_tests_of_a_prepared_base_run_first_and_their_failure_is_shown(tmp_path, monkeypatch):
    monkeypatch.setattr("maker_checker.checks.tests.preview.LONG_SUITE_SECONDS", 0)
    repo = pull_request(tmp_path, SHOP | OTHERS | {CONTRACT: only("tests")}, WRONG_TAX)
    base, scope, found = git(repo, "rev-parse", "main"), Scope("tests", "main", uuid.uuid4().hex), []
    prepare_base(CheckRequest(Repository(repo / ".git"), base, base, scope), shared_resources())

    outcome = outcome_of(repo, scope=scope, on_finding=found.append)

    ran = [step for step in outcome.steps if not step.cached and not step.rerun]
    assert {(step.revision, tuple(step.step.only)) for step in ran} == {
        ("head", ()),
        ("head", ("tests/test_prices.py::test_tax", "tests/test_prices.py::test_label")),
    }
    assert [finding.id for finding in found] == [finding.id for finding in outcome.report.blocking]
    title, summary = render_running("tests", found)
    assert title == "1 problem found so far. Still running: tests"
    assert "passed on the base and now fails" in summary


def test_a_dismissed_finding_is_not_shown_early(tmp_path):
    repo, found = pull_request(tmp_path, SHOP | {CONTRACT: only("tests")}, WRONG_TAX), []
    outcome_of(repo, on_finding=found.append)
    outcome_of(repo, on_finding=found.append, dismissed={found[0].id: "the tax has changed"})

    assert len(found) == 1


@pytest.mark.parametrize("recipe", [{}, workflow("pytest")], ids=["detected", "recipe"])
def test_a_failure_is_confirmed_and_shown_while_the_suite_still_runs(tmp_path, recipe):
    endless = {"tests/test_zz.py": "import time\ndef test_endless(): time.sleep(3600)\n"}
    repo = pull_request(tmp_path, SHOP | recipe | {CONTRACT: only("tests", "coverage")}, WRONG_TAX | endless)
    found, cancel = [], threading.Event()

    with pytest.raises(CancelledError):
        outcome_of(repo, on_finding=lambda finding: (found.append(finding), cancel.set()), cancel=cancel)

    assert [finding.subject for finding in found] == ["tests/test_prices.py::test_tax"]


@pytest.mark.parametrize("claim", ["False", f"'_maker' not in open({PRICES!r}).read()"], ids=["old", "due to markers"])
def test_a_failure_that_does_not_count_is_not_shown(tmp_path, claim):
    base = SHOP | {"tests/test_a.py": f"def test_a(): assert {claim}\n", CONTRACT: only("tests", "coverage")}
    repo, found = pull_request(tmp_path, base, HARMLESS), []
    outcome = outcome_of(repo, on_finding=found.append)

    assert (outcome.report.verdict, found) == ("PASS", [])
