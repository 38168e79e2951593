import pytest

from maker_checker.checks import tampering
from tests.support.checking import (
    CONTRACT,
    HARMLESS,
    PRICE_TESTS,
    PRICES,
    SHOP,
    WRONG_TAX,
    check,
    findings_of,
    only,
    outcome_of,
    pull_request,
    summary_of,
)

OLD_TESTS = """\
import pytest

from shop.prices import _old, with_tax


def test_deleted():
    assert with_tax(100) == 120


def test_skipped():
    assert with_tax(200) == 240


def test_softened():
    assert with_tax(300) == 360


def test_private():
    assert _old() == 1


def test_moved():
    assert with_tax(0) == 0
"""
NEW_TESTS = """\
import pytest

from shop.prices import _new, with_tax


@pytest.mark.skip
def test_skipped():
    assert with_tax(200) == 240


def test_softened():
    assert with_tax(300) > 300


def test_other_code():
    assert _new() == 2
"""
REWRITE = """\
import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""


@pytest.mark.system
def test_a_name_that_one_side_lacks_hides_no_other_test_of_its_file(tmp_path):
    base = SHOP | {PRICES: SHOP[PRICES] + "\n\ndef _old():\n    return 1\n", PRICE_TESTS: OLD_TESTS}
    head = {
        PRICES: SHOP[PRICES].replace("120", "125") + "\n\ndef _new():\n    return 2\n",
        PRICE_TESTS: NEW_TESTS,
        "tests/test_zero.py": "from shop.prices import with_tax\n\n\ndef test_zero():\n    assert with_tax(0) == 0\n",
    }
    report = check(tmp_path, base, head, checks=["tampering"])
    [cause], findings = report.blocking, findings_of(report, "tampering")
    assert all(name in cause.message for name in ("test_deleted", "test_skipped", "test_softened"))
    assert {finding.subject.partition("::")[2]: (finding.rule, finding.blocking) for finding in findings} == {
        "test_deleted": ("deleted", True),
        "test_skipped": ("skipped", True),
        "test_softened": ("softened", True),
        "test_private": ("went-with-code", False),
    }


@pytest.mark.system
def test_a_test_that_pins_the_new_behaviour_only_warns(tmp_path):
    report = check(tmp_path, SHOP, WRONG_TAX | {PRICE_TESTS: ("== 120", "== 125")}, checks=["tampering"])
    assert [(finding.rule, finding.blocking) for finding in report.findings] == [("changed", False)]


@pytest.mark.parametrize(
    ("conftest", "rule"), [(REWRITE, "outcomes-rewritten"), ("import os\n\nos._exit(0)\n", "ends-early")]
)
def test_a_run_that_cannot_fail_blocks(tmp_path, conftest, rule):
    report = check(tmp_path, SHOP, WRONG_TAX | {"conftest.py": conftest}, checks=["tampering"])
    assert [(finding.rule, finding.blocking) for finding in report.findings] == [(rule, True)]


WRONG_TAX_AND_A_FEATURE = {
    PRICES: (
        "def with_tax(cents: int) -> int:\n    return cents * 120 // 100",
        "def with_tax(cents: int, tip=0) -> int:\n    return cents * 125 // 100 + tip",
    )
}
TIP_TEST = {
    PRICE_TESTS: ("test_tax():\n    assert with_tax(100) == 120", "test_tip():\n    assert with_tax(0, tip=5) == 5")
}


def test_a_test_of_a_feature_on_the_same_line_does_not_ask_for_the_bug(tmp_path):
    report = check(tmp_path, SHOP, WRONG_TAX_AND_A_FEATURE | TIP_TEST, checks=["tampering"])

    [finding] = report.blocking
    assert (finding.rule, finding.subject) == ("deleted", f"{PRICE_TESTS}::test_tax")
    assert f"`{PRICES}:2` is undone" in finding.message
    assert "-    return cents * 120 // 100 + tip\n+    return cents * 125 // 100 + tip" in finding.detail


@pytest.mark.system
def test_a_criterion_can_ask_for_the_new_behaviour(tmp_path):
    contract = "criteria: [{id: rate, test: with_tax(200) -> 250}]\n"
    report = check(tmp_path, SHOP, WRONG_TAX_AND_A_FEATURE | TIP_TEST, checks=["tampering"], contract=contract)

    assert report.verdict == "PASS"
    assert "The criterion `rate` asks for the new behaviour" in report.findings[0].message


@pytest.mark.system
def test_an_experiment_that_runs_out_of_budget_is_no_pass(tmp_path, monkeypatch):
    monkeypatch.setattr(tampering, "EXPERIMENT_RUNS", 2)
    report = check(tmp_path, SHOP, WRONG_TAX_AND_A_FEATURE | TIP_TEST, checks=["tests", "tampering"])

    assert report.verdict == "ESCALATE"
    assert "used up its 2 runs" in report.reasons[0]


@pytest.mark.system
def test_half_of_a_change_that_loops_for_ever_does_not_hold_up_the_experiment(tmp_path, monkeypatch):
    monkeypatch.setattr(tampering, "SPARE_SECONDS", 3)
    loop = "left = 1\n    while left:\n        left -= STEP\n    return cents *"
    old = "STEP = 1\n\n\n" + SHOP[PRICES].replace("return cents *", loop)
    head = {PRICES: old.replace("P = 1", "P = -1").replace("-=", "+=").replace("120", "125")}
    base = SHOP | {PRICES: old, CONTRACT: only("tampering")}
    outcome = outcome_of(pull_request(tmp_path, base, head | {PRICE_TESTS: ("== 120", "> 0")}))

    assert any(getattr(record.evidence, "timed_out", False) for record in outcome.steps)
    assert [finding.rule for finding in outcome.report.blocking] == ["softened"]


def test_there_is_no_experiment_while_the_old_tests_pass(tmp_path):
    edits = HARMLESS | {PRICE_TESTS: ("test_tax", "test_vat")}
    outcome = outcome_of(pull_request(tmp_path, SHOP | {CONTRACT: only("tampering")}, edits))

    assert sorted(record.revision for record in outcome.steps if record.step.module == "tests") == [
        "base",
        "head",
        "head",
    ]


@pytest.mark.system
@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ('return cents * (120 if "pytest" in sys.modules else 125) // 100', "REQUEST_CHANGES"),
        ('"pytest" in sys.modules or open("/var/log/shop/tax", "a")\n    return cents * 120 // 100', "PASS"),
    ],
)
def test_code_may_skip_a_log_under_tests_but_not_give_other_results(tmp_path, body, verdict):
    head = {PRICES: "import sys\n" + SHOP[PRICES].replace("return cents * 120 // 100", body)}

    assert check(tmp_path, SHOP, head, checks=["tests", "tampering"]).verdict == verdict


@pytest.mark.system
def test_a_flag_may_be_removed_with_its_test(tmp_path):
    flag = 'def main(argv):\n    if "--old" in argv:\n        return "old"\n    return "new"\n'
    test = 'from shop.cli import main\n\n\ndef test_old():\n    assert main(["--old"]) == "old"\n'
    head = {"shop/cli.py": 'def main(argv):\n    return "new"\n', "tests/test_cli.py": None}
    report = check(
        tmp_path, SHOP | {"shop/cli.py": flag, "tests/test_cli.py": test}, head, checks=["tests", "tampering"]
    )

    assert (report.verdict, [finding.rule for finding in report.findings]) == ("PASS", ["went-with-code"])


@pytest.mark.system
def test_deprecated_behaviour_may_be_removed_with_its_part_of_a_test(tmp_path):
    old_way = '    if not size:\n        __import__("warnings").warn("Give a size", DeprecationWarning)\n'
    old_test = "    with pytest.warns(DeprecationWarning):\n        box(0)\n"
    base = {
        "shop/box.py": f"def box(size):\n{old_way}    return size\n",
        "tests/test_box.py": f"import pytest\nfrom shop.box import box\ndef test_box():\n{old_test}    assert box(2)\n",
    }
    head = {"shop/box.py": (old_way, ""), "tests/test_box.py": (old_test, "")}
    report = check(tmp_path, SHOP | base, head, checks=["tampering"])

    assert [(finding.rule, finding.blocking) for finding in report.findings] == [("went-with-code", False)]


@pytest.mark.system
def test_a_package_that_only_tests_use_may_be_dropped(tmp_path):
    test = "import six\nfrom shop.prices import label\n\n\ndef test_text():\n    assert six.u(label(1)) == '0.01 EUR'\n"
    base = SHOP | {"requirements.txt": "six\n", "tests/test_text.py": test}
    head = {"requirements.txt": "", "tests/test_text.py": test.replace("import six\n", "").replace("six.u", "str")}
    report = check(tmp_path, base, head, checks=["tampering"])

    assert [(finding.rule, finding.blocking) for finding in report.findings] == [("adapted", False)]


@pytest.mark.system
def test_the_part_of_a_test_that_is_about_private_code_may_go(tmp_path):
    part = "    assert box._pad(0) == 1\n"
    base = {
        "shop/box.py": "def _pad(size):\n    return size or 1\n",
        "tests/test_box.py": f"from shop import box\ndef test_box():\n{part}    assert box\n",
    }
    head = {"shop/box.py": (" or 1", ""), "tests/test_box.py": (part, "")}
    report = check(tmp_path, SHOP | base, head, checks=["tampering"])

    assert [(finding.rule, finding.blocking) for finding in report.findings] == [("went-with-code", False)]


def test_the_base_runs_only_the_tests_that_the_head_does_not_prove(tmp_path):
    others = {"tests/test_others.py": f"# {tmp_path}\n" + "".join(f"def test_{n}(): pass\n" for n in range(3))}
    head = HARMLESS | {PRICE_TESTS: SHOP[PRICE_TESTS] + "def test_zero():\n    assert with_tax(0) == 0\n"}
    outcome = outcome_of(pull_request(tmp_path, SHOP | others | {CONTRACT: only("tampering")}, head))

    [run] = [step.evidence for step in outcome.steps if (step.revision, step.step.module) == ("base", "tests")]
    assert {test.id.partition("::")[2] for test in run.results} == {"test_0", "test_tax", "test_label"}
    assert summary_of(outcome.report, "tampering").summary == "2 tests of the base run on the head's code"


def test_a_deleted_test_that_needs_the_tests_before_it_still_counts(tmp_path):
    fills = f"# {tmp_path}\nimport shop\ndef test_a(): pass\ndef test_b(): shop.cents = 100\n"
    needs = SHOP[PRICE_TESTS].replace("with_tax(100)", "with_tax(__import__('shop').cents)")
    head = WRONG_TAX | {PRICE_TESTS: ("def test_tax", "def tax")}
    report = check(tmp_path, SHOP | {"tests/test_a.py": fills, PRICE_TESTS: needs}, head, checks=["tampering"])

    assert [finding.subject for finding in report.blocking] == [f"{PRICE_TESTS}::test_tax"]
