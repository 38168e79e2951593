"""Recording each test's result."""

import json
import shlex
import sys

import pytest

from maker_checker import parse_contract
from tests.runner.conftest import Project

PYTEST_SUITE = """\
import pytest
def test_adds(): assert 1 + 1 == 3
def test_works(): pass
@pytest.mark.skip
def test_waits(): pass
@pytest.mark.xfail
def test_known(): assert False
def test_needs(absent_fixture): pass
"""
UNITTEST_SUITE = """\
import unittest
class Cart(unittest.TestCase):
    def test_adds(self): self.assertEqual(2, 3)
    def test_works(self): pass
"""


def outcomes(run):
    return {result["id"].rpartition("test_")[2]: result["outcome"] for result in run["results"]}


def summary_of(project, *events, tail=""):
    project.write({"events": "".join(json.dumps(event) + "\n" for event in events)})
    command = f"(cat events; printf %s {shlex.quote(tail)}) >> $MAKER_CHECKER_TEST_EVENTS"
    return project.observe("tests", {"command": command, "only": []})


def test_pytest_is_recorded_past_its_first_failure(project):
    project.write({"test_cart.py": PYTEST_SUITE})
    run = project.observe("tests", {"command": "python -m pytest -x", "only": []})
    assert (run["runner"], run["finished"], run["exit_code"], run["never_ran"]) == ("pytest", True, 1, 0)
    expected = {"adds": "failed", "works": "passed", "waits": "skipped", "known": "xfailed", "needs": "error"}
    assert outcomes(run) == expected
    failure = run["results"][0]
    assert (failure["path"], failure["line"], failure["exception"]) == ("test_cart.py", 2, "AssertionError")


def test_unittest_is_recorded_and_can_run_a_selection(project):
    project.write({"test_cart.py": UNITTEST_SUITE})
    run = project.observe("tests", {"command": "python -m unittest --failfast", "only": []})
    assert (run["runner"], outcomes(run)) == ("unittest", {"adds": "failed", "works": "passed"})
    assert run["results"][0]["message"] == "AssertionError: 2 != 3"
    run = project.observe("tests", {"command": "python -m unittest", "only": ["test_cart.Cart.test_works"]})
    assert outcomes(run) == {"works": "passed"}


def test_the_worst_result_of_a_test_counts(project):
    results = [{"event": "result", "id": "test_a", "outcome": outcome} for outcome in ("passed", "failed", "skipped")]
    run = summary_of(project, {"event": "start", "runner": "pytest"}, *results, {"event": "finish"})
    assert (run["finished"], outcomes(run)) == (True, {"a": "failed"})


def test_a_run_that_was_cut_short_fails_the_running_test_and_counts_the_rest(project):
    run = summary_of(
        project,
        {"event": "start", "runner": "pytest"},
        {"event": "collected", "ids": ["test_a", "test_b", "test_c"]},
        {"event": "running", "id": "test_a", "file": "/outside.py"},
        tail='{"event": "res',
    )
    assert (run["finished"], run["never_ran"]) == (False, 2)
    message = "the run ended while this test was running"
    assert run["results"] == [{"id": "test_a", "path": None, "outcome": "failed", "message": message}]


def test_an_attempt_to_reach_the_network_is_seen_for_its_own_test(project):
    # With this flag, the name is refused without any lookup.
    suite = """\
import socket
def look_up(host): socket.getaddrinfo(host, 80, flags=socket.AI_NUMERICHOST)
def test_remote(): look_up("shop.invalid")
def test_local(): look_up("127.0.0.1")
def test_wording(): raise OSError("Network is unreachable")
"""
    project.write({"test_cart.py": suite})
    run = project.observe("tests", {"command": "python -m pytest", "only": []})
    assert [result.get("seen") for result in run["results"]] == [["network"], None, None]
    assert run["results"][0]["raised_at"] == {"path": "test_cart.py", "line": 2}


def test_every_command_of_a_list_runs_in_one_shell(project):
    project.write({"inner/test_cart.py": UNITTEST_SUITE})
    commands = ["cd inner; export WORD=hi", "python -m unittest", "echo $WORD; false", "exit 3", "true"]
    command = parse_contract(f"tests: {json.dumps(commands)}", "contract.yml").settings.defaults.tests
    run = project.observe("tests", {"command": command, "only": []})
    assert [each["exit_code"] for each in run["commands"]] == [0, 1, 1, 3, None]
    assert [each["has_failing_tests"] for each in run["commands"]] == [False, True, False, False, False]
    assert (run["exit_code"], run["commands"][2]["output"].strip()) == (1, "hi")
    assert run["results"][0]["raised_at"] == {"path": "inner/test_cart.py", "line": 3}


def test_tests_see_no_color_only_if_the_project_sets_it_and_colours_are_not_kept(project):
    command = r"""printf '\033[31m%s\033[0m' "${NO_COLOR-unset}" """

    assert project.observe("tests", {"command": command})["output"] == "unset"
    assert project.observe("tests", {"command": command}, env={"NO_COLOR": "yes"})["output"] == "yes"


def test_a_selection_also_holds_under_pytest_xdist(tmp_path):
    project = Project(tmp_path, sys.executable)
    project.write({"test_it.py": PYTEST_SUITE})
    request = {"command": "python -m pytest -p xdist -n 2", "only": ["test_it.py::test_works"]}
    assert outcomes(project.observe("tests", request)) == {"works": "passed"}


def test_a_file_with_no_chosen_test_is_not_imported(project):
    project.write({"test_it.py": "def test_works():\n    pass\n", "test_other.py": "raise ImportError\n"})
    run = project.observe("tests", {"command": "python -m pytest", "only": ["test_it.py::test_works"]})
    assert [(result["id"], result["outcome"]) for result in run["results"]] == [("test_it.py::test_works", "passed")]


@pytest.mark.parametrize(
    ("command", "name"),
    [("python -m pytest", "test_cart.py::Cart::test_{}"), ("python -m unittest", "test_cart.Cart.test_{}")],
)
def test_the_tests_of_a_mutant_end_at_their_first_failure_but_not_at_an_old_error(project, command, name):
    suite = UNITTEST_SUITE.replace("pass", "open('went-on', 'w')").replace("2, 3", "2, 2")
    project.write({"test_cart.py": suite, "test_broken.py": "import absent\n"})

    def goes_on(text):
        edit = {"files": {"test_cart.py": text}, "only": [name.format("adds"), name.format("works")]}
        request = {"command": command, "edits": [edit], "marker": "", "seconds": 200, "most_survivors": 5}
        [outcome] = project.observe("mutation", request)["outcomes"]
        return outcome["noticed"], (project.root / "went-on").exists()

    assert goes_on(suite.replace("2, 2", "2, 3")) == (True, False)
    assert goes_on(suite + "\n") == (False, True)
