"""A recipe is tried on the base, and used as far as it works."""

import pytest

from maker_checker.report import Verdict
from tests.support.checking import HARMLESS, SHOP, WRONG_TAX, check, only, outcome_of, pull_request, summary_of

CI = ".github/workflows/ci.yml"
REGION = {"tests/test_region.py": "import os\n\n\ndef test_region():\n    assert os.environ['REGION'] == 'eu'\n"}


def workflow(*scripts, top=""):
    steps = "".join(f"      - run: {script}\n" for script in scripts)
    return {CI: f"on: pull_request\njobs:\n  test:\n    env: {{REGION: eu}}\n{top}    steps:\n{steps}"}


def failing(report):
    return {finding.subject.partition("::")[2] for finding in report.blocking}


def test_a_recipe_that_runs_fewer_tests_gives_its_variables_and_hides_no_failure(tmp_path):
    base = SHOP | REGION | workflow("pytest tests/test_region.py") | {".maker-checker/contract.yml": only("tests")}
    first = outcome_of(pull_request(tmp_path, base, WRONG_TAX))
    report = first.report
    assert not any("test_region.py" in str(getattr(record.step, "command", "")) for record in first.steps)
    assert (failing(report), summary_of(report, "tests").summary) == ({"test_tax"}, "2 passed, 1 failed")
    assert report.notes[0].startswith(f"From `{CI}`: the variables.")
    again = [record for record in outcome_of(tmp_path).steps if record.revision == "base" and not record.rerun]
    assert all(record.cached for record in again)


@pytest.mark.system
def test_what_fails_on_the_base_is_left_out_and_tests_of_both_commands_run(tmp_path):
    examples = {"shop/about.py": '"""\n>>> 1 + 1\n2\n"""\n'}
    base = SHOP | REGION | examples | workflow("pip install -r gone.txt", "pytest --doctest-modules shop")
    report = check(tmp_path, base, HARMLESS, checks=["tests"])
    assert (report.verdict, summary_of(report, "tests").summary) == (Verdict.PASS, "4 passed")
    assert "used only in part, because on the base `pip install -r gone.txt` exited with" in report.notes[1]


SERVICES = """\
    services:
      db: {image: "postgres:17", ports: ["5544:5432"], env: {POSTGRES_USER: a, POSTGRES_PASSWORD: b, POSTGRES_DB: c}}
      old: {image: "mysql:8", ports: ["3307:3306"], env: {MYSQL_USER: a, MYSQL_PASSWORD: "b'", MYSQL_DATABASE: c}}
      cache: {image: "redis:7", ports: [6379/tcp]}
      search: {image: "solr:9"}
"""
USES_SERVERS = """\
from subprocess import getoutput


def test_servers():
    answers = [
        getoutput("psql postgresql://a:b@localhost:5544/c -Atc 'select total from prices'"),
        getoutput("mariadb --no-defaults -h 127.0.0.1 -P 3307 -u a -pb\\\\' c -Ne 'select 120'"),
        getoutput("redis-cli incrby total 120"),
    ]
    assert answers == ["120"] * 3
"""


@pytest.mark.system
def test_the_servers_of_a_workflow_start_and_are_migrated(tmp_path):
    migration = "psql postgresql://a:b@localhost:5544/c -c 'create table prices as select 120 total'"
    base = SHOP | {"tests/test_servers.py": USES_SERVERS} | workflow(migration, "pytest", top=SERVICES)
    report = check(tmp_path, base, HARMLESS, checks=["tests"])
    assert (report.verdict, summary_of(report, "tests").summary) == (Verdict.PASS, "3 passed")
    assert any("cannot start" in gap and "`solr:9`" in gap for gap in report.not_checked)


@pytest.mark.system
def test_a_change_may_leave_pytest_for_unittest(tmp_path):
    test = "import unittest\n\n\nclass Sums(unittest.TestCase):\n    def test_sum(self):\n        assert 1 + 1 == 2\n"
    base = SHOP | {"tests/test_prices.py": test} | workflow("pip install pytest six", "python -m pytest")
    head = workflow("pip install six", "python -m unittest discover tests")
    assert check(tmp_path, base, head, checks=["tests"]).verdict is Verdict.PASS


@pytest.mark.parametrize(("claim", "is_used"), [("False", True), ("'REGION' not in os.environ", False)])
def test_only_what_fails_with_the_recipe_is_tried_without_it_at_first(tmp_path, claim, is_used):
    odd = {"tests/test_odd.py": f"# {tmp_path}\nimport os\ndef test_odd(): assert {claim}\n"}
    base = SHOP | odd | workflow("pytest") | {".maker-checker/contract.yml": only("tests", "imports")}
    outcome = outcome_of(pull_request(tmp_path, base, HARMLESS))

    runs = [step.evidence for step in outcome.steps if (step.revision, step.step.module) == ("base", "tests")]
    assert sum(len(run.results) == 3 for run in runs if run) == (1 if is_used else 2)
    assert summary_of(outcome.report, "tests").summary == ("2 passed, 1 failed" if is_used else "3 passed")
    assert [check.name for check in outcome.report.checks].count("imports") == 1
