"""The `tests` check, through the real sandbox."""

import pytest

from maker_checker.evidence import NoEvidenceError
from maker_checker.execution.revision import Revision
from tests.support.checking import (
    CONTRACT,
    HARMLESS,
    PRICE_TESTS,
    SHOP,
    WRONG_TAX,
    check,
    findings_of,
    only,
    outcome_of,
    pull_request,
    summary_of,
)

UNITTEST = """\
import unittest

from shop.prices import with_tax


class Tax(unittest.TestCase):
    def test_rates(self):
        for cents, expected in [(0, 0), (100, 120)]:
            with self.subTest(cents):
                self.assertEqual(with_tax(cents), expected)
"""


def test_a_broken_test_blocks_and_an_old_failure_does_not_hide_it(tmp_path):
    old_trouble = {
        "pytest.ini": "[pytest]\naddopts = -x\n",
        "tests/test_a_failing.py": "def test_old():\n    assert 1 == 2\n",
        "tests/test_b_unloadable.py": "import no_such_module\n",
    }
    report = check(tmp_path, [SHOP, old_trouble], WRONG_TAX, checks=["tests"])

    assert report.verdict == "REQUEST_CHANGES"
    assert (report.scores.correctness, report.scores.bug_detected) == (3, True)
    new, old = findings_of(report, "tests")
    assert (new.blocking, new.path, new.line) == (True, PRICE_TESTS, 4)
    assert new.message == "`tests/test_prices.py::test_tax` passed on the base and now fails: assert 125 == 120"
    assert new.reproduce == "python -m pytest tests/test_prices.py::test_tax"
    assert not old.blocking
    assert "test_old" in old.message


@pytest.mark.system
def test_a_failure_that_needs_the_tests_before_it_is_not_taken_for_flaky(tmp_path):
    ordered = """\
from shop.prices import with_tax

seen = []


def test_first():
    seen.append(with_tax(100))


def test_second():
    assert 125 not in seen
"""
    report = check(tmp_path, [SHOP, {PRICE_TESTS: ordered}], WRONG_TAX, checks=["tests"])

    assert [finding.subject for finding in report.blocking] == ["tests/test_prices.py::test_second"]


def test_unittest_gives_each_result_even_under_a_command_that_sets_its_own_path(tmp_path):
    contract = "tests: PYTHONPATH=. python -m unittest discover -s tests\n"
    report = check(tmp_path, [SHOP, {PRICE_TESTS: UNITTEST}], WRONG_TAX, checks=["tests"], contract=contract)

    [finding] = report.blocking
    assert (finding.subject, finding.path, finding.line) == ("test_prices.Tax.test_rates", PRICE_TESTS, 7)
    assert "125 != 120" in finding.message


def test_unittest_reruns_only_what_failed(tmp_path):
    other = "import unittest\n\n\nclass Other(unittest.TestCase):\n    def test_other(self): ...\n"
    base = [SHOP, {PRICE_TESTS: UNITTEST, "tests/test_other.py": other}]
    contract = "tests: python -m unittest discover -s tests\n"
    outcome = outcome_of(pull_request(tmp_path, [*base, {CONTRACT: contract + only("tests")}], WRONG_TAX))

    assert outcome.report.verdict == "REQUEST_CHANGES"
    assert [{test.id for test in record.evidence.results} for record in outcome.steps if record.rerun] == [
        {"test_prices.Tax.test_rates"}
    ] * 4


def test_a_run_that_exits_zero_before_its_tests_is_no_pass(tmp_path):
    report = check(tmp_path, SHOP, {"tests/conftest.py": "import os\n\nos._exit(0)\n"}, checks=["tests"])

    [finding] = report.blocking
    assert "before all tests had run" in finding.message


def test_tests_that_cannot_start_on_either_side_go_to_a_person(tmp_path):
    needs_database = "import pytest\n\n\n@pytest.fixture(autouse=True)\ndef database():\n    raise OSError('no db')\n"
    report = check(tmp_path, [SHOP, {"tests/conftest.py": needs_database}], HARMLESS, checks=["tests"])

    assert report.verdict == "ESCALATE"
    assert "no db" in report.reasons[0]
    assert report.scores.correctness is None


def test_any_language_works_through_setup_and_tests(tmp_path):
    project = {"greet.sh": "echo hello\n"}
    contract = 'setup: cp greet.sh ~/greet\ntests: test "$(sh ~/greet)" = hello\n'
    sound = check(tmp_path / "sound", project, {"greet.sh": "echo 'hello'\n"}, contract=contract)
    broken = check(tmp_path / "broken", project, {"greet.sh": "echo bye\n"}, contract=contract)

    assert (sound.verdict, summary_of(sound, "tests").status) == ("PASS", "passed")
    assert (broken.verdict, summary_of(broken, "tests").status) == ("REQUEST_CHANGES", "failed")


@pytest.mark.parametrize(
    ("contract", "subject"),
    [("", "tests/test_prices.py::test_tax"), ("tests: grep 120 shop/prices.py\n", "the test command")],
)
def test_reruns_that_give_no_evidence_clear_no_failure(tmp_path, monkeypatch, contract, subject):
    run = Revision.run

    def losing_reruns(revision, step, *, rerun=0, **options):
        if rerun:
            raise NoEvidenceError("it hit a limit")
        return run(revision, step, **options)

    monkeypatch.setattr(Revision, "run", losing_reruns)
    report = check(tmp_path, SHOP, WRONG_TAX, checks=["tests"], contract=contract)

    assert [finding.subject for finding in report.blocking] == [subject]


NEEDS_A_PACKAGE = {
    PRICE_TESTS: "from shop.prices import label\n\n\ndef test_label():\n    assert label(150) == '1.50 EUR'\n",
    "tests/test_tax.py": "import no_such_module\nfrom shop.prices import with_tax\n",
}


def test_code_whose_only_tests_cannot_start_goes_to_a_person(tmp_path):
    report = check(tmp_path, [SHOP, NEEDS_A_PACKAGE], WRONG_TAX, checks=["tests", "coverage"])

    assert report.verdict == "ESCALATE"
    assert "No passing test runs the changed code in `shop/prices.py`" in report.reasons[0]
    assert report.scores.correctness is None
    assert report.scores.reasons["correctness"] == ("no test runs the changed code",)


@pytest.mark.system
def test_untested_code_passes_beside_a_failing_test_of_other_code(tmp_path):
    other = {"shop/mail.py": "import no_such_module\n", "tests/test_tax.py": "import shop.mail\n"}
    report = check(tmp_path, [SHOP, NEEDS_A_PACKAGE | other], HARMLESS, checks=["tests"])

    assert report.verdict == "PASS"


@pytest.mark.system
def test_a_failure_by_chance_on_the_base_exempts_nothing(tmp_path, monkeypatch):
    run = Revision.run

    def failing_once(revision, step, *, rerun=0, **options):
        if revision.name == "base" and not rerun:
            options |= {"files": {"shop/prices.py": SHOP["shop/prices.py"].replace("120", "0").encode()}}
        return run(revision, step, rerun=rerun, **options)

    monkeypatch.setattr(Revision, "run", failing_once)
    report = check(tmp_path, SHOP, WRONG_TAX, checks=["tests"])

    assert [finding.subject for finding in report.blocking] == ["tests/test_prices.py::test_tax"]


@pytest.mark.system
@pytest.mark.parametrize(
    ("tests", "verdict"), [("[node --test, sh more.sh]", "REQUEST_CHANGES"), ("npm test", "ESCALATE")]
)
def test_an_old_failure_does_not_hide_the_next_command(tmp_path, tests, verdict):
    project = {
        "package.json": '{"name": "sums", "scripts": {"test": "node --test && sh more.sh"}}',
        "sums.js": "exports.one = () => {\n  return 1;\n};\nexports.two = () => {\n  return 2;\n};\n",
        "sums.test.js": 'const test = require("node:test");\ntest("one", () => { require("./sums.js").one(); });\n'
        'test("old", () => require("node:assert").fail());\n',
        "more.sh": """test "$(node -p 'require("./sums.js").two()')" = 2\n""",
    }
    report = check(tmp_path, project, {"sums.js": ("2", "3")}, checks=["tests"], contract=f"tests: {tests}\n")

    assert report.verdict == verdict
    assert "sh more.sh" in (report.blocking[0].message if report.blocking else " ".join(report.not_checked))


@pytest.mark.system
def test_lowering_a_coverage_floor_that_the_change_falls_below_blocks(tmp_path):
    floor = {"requirements.txt": "pytest-cov\n", "pytest.ini": "[pytest]\naddopts = --cov=shop --cov-fail-under=100\n"}
    head = {"pytest.ini": ("100", "50"), "shop/more.py": "def more():\n    return 1\n"}
    [finding] = check(tmp_path, [SHOP, floor], head, checks=["tests"]).blocking

    assert (finding.rule, finding.path) == ("coverage-floor-lowered", "pytest.ini")


def test_tests_that_cannot_start_for_one_reason_are_one_finding(tmp_path):
    reads = "import pytest\n@pytest.fixture(autouse=True)\ndef rates():\n    open('rates.txt').close()\n"
    report = check(tmp_path, SHOP | {"conftest.py": reads, "rates.txt": ""}, {"rates.txt": None}, checks=["tests"])

    assert [len(finding.symptoms) for finding in report.blocking] == [1]
