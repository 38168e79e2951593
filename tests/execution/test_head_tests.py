"""One run of the head's tests gives their results and their coverage."""

import pytest

from maker_checker.execution.tests import RunTests, RunTestsWithMarkers
from tests.support.checking import (
    CONTRACT,
    HARMLESS,
    PRICE_TESTS,
    PRICES,
    SHOP,
    WRONG_TAX,
    findings_of,
    only,
    outcome_of,
    pull_request,
    summary_of,
)

THREE_TESTS = {
    "tests/test_prices.py": """\
import unittest

from shop import prices


class Prices(unittest.TestCase):
    def test_label(self):
        assert prices.label(150) == "1.50 EUR"

    def test_nothing(self):
        assert prices

    def test_tax(self):
        assert prices.with_tax(100) == 120
"""
}
NEW_CRASH = {PRICES: ('    return f"', '    if cents < 0:\n        return "-"[1]\n    return f"')}
READS_THE_SOURCE = """
def test_style():
    assert "markers" not in open("shop/prices.py").read()
"""


def checked(folder, base, head, *checks, contract=""):
    outcome = outcome_of(pull_request(folder, [*base, {CONTRACT: contract + only(*checks)}], head))
    return outcome.report, [record.step for record in outcome.steps if not record.cached]


def runs_of_tests(steps):
    return [type(step) for step in steps if step.module == "tests"]


@pytest.mark.parametrize("runner", ["pytest", "unittest discover -s tests"])
def test_the_suite_runs_once_and_calls_are_recorded_only_near_the_change(tmp_path, runner):
    contract = f"tests: python -m {runner}\n"
    checks = "tests", "coverage", "edge_inputs"
    report, steps = checked(tmp_path, [SHOP | THREE_TESTS], NEW_CRASH, *checks, contract=contract)

    assert runs_of_tests(steps) == [RunTestsWithMarkers]
    assert [[test[-12:] for test in step.spared] for step in steps if hasattr(step, "spared")] == [["test_nothing"]]
    assert summary_of(report, "tests").summary == "3 passed"
    assert "IndexError" in report.blocking[0].message
    assert "at line 7" in findings_of(report, "coverage")[0].message


def test_all_tests_are_recorded_when_one_needs_another_that_was_left_out(tmp_path):
    dependent = {PRICE_TESTS: ("assert prices\n", "prices.READY = True\n")}
    needing = {PRICE_TESTS: ("assert prices.with_tax", "assert prices.READY and prices.with_tax")}
    report, steps = checked(tmp_path, [SHOP | THREE_TESTS, dependent, needing], HARMLESS, "coverage", "edge_inputs")

    assert [bool(step.spared) for step in steps if hasattr(step, "spared")] == [True, False]
    assert not report.blocking


def test_a_test_that_fails_only_with_markers_does_not_count(tmp_path):
    base = SHOP | {PRICE_TESTS: SHOP[PRICE_TESTS] + READS_THE_SOURCE}
    report, steps = checked(tmp_path, [base], HARMLESS, "tests", "coverage")

    assert (report.verdict, report.findings) == ("PASS", ())
    assert summary_of(report, "tests").summary == "3 passed"
    assert runs_of_tests(step for step in steps if not getattr(step, "only", ())) == [RunTestsWithMarkers, RunTests]


def test_a_failure_is_shown_as_it_is_without_markers(tmp_path):
    report, _ = checked(tmp_path, [SHOP], {PRICES: ("120 // 100", "120 // 0")}, "tests", "coverage")

    assert "    return cents * 120 // 0" in report.blocking[0].detail
    assert "_maker_checker" not in report.model_dump_json()


def test_a_project_that_is_installed_as_a_copy_is_measured(tmp_path):
    contract = "setup: pip install pytest && cp -r shop /env/venv/lib/*/site-packages\ntests: pytest\n"
    report, _ = checked(tmp_path, [SHOP], WRONG_TAX, "tests", "coverage", contract=contract)

    assert [finding.check for finding in report.blocking] == ["tests"]
    assert summary_of(report, "coverage").summary == "the tests run 1 of 1 changed statement"
