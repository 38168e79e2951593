"""A later push reuses what an earlier one found out, and is judged as if it had not."""

import uuid

import pytest

from maker_checker.pipeline.request import Scope
from tests.support.checking import CONTRACT, PRICES, SHOP, WRONG_TAX, check_repository, only, outcome_of, pull_request
from tests.support.repos import commit

pytestmark = pytest.mark.system

RUN = uuid.uuid4().hex
FIRST_PUSH = {PRICES: ("cents * 120 // 100", "cents + cents // 5")}


def scope_of(folder):
    return Scope("tests", "main", f"{RUN} {folder}")


def two_pushes(folder, base, first, second):
    repo, scope = pull_request(folder, base, first), scope_of(folder)
    assert check_repository(repo, scope=scope).verdict == "PASS"
    commit(repo, second)
    outcome = outcome_of(repo, scope=scope)
    return outcome.report, [record.step for record in outcome.steps if not record.cached]


def test_a_type_error_is_found_although_mypy_starts_from_its_cache(tmp_path):
    base = SHOP | {CONTRACT: only("tests", "types"), "requirements.txt": f"# {RUN}\n"}  # mypy has never seen this base
    report, _ = two_pushes(tmp_path, base, FIRST_PUSH, {PRICES: ("// 5", "/  5")})

    assert [finding.check for finding in report.findings] == ["types"]


def test_a_package_is_built_again_only_if_the_push_can_matter_to_it(tmp_path):
    build = '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
    project = build + '[project]\nname = "shop"\nversion = "1"\ndescription = "Prices"\n'
    base = SHOP | {"pyproject.toml": project, CONTRACT: only("tests", "package")}
    _, steps = two_pushes(tmp_path, base, {"shop/__init__.py": "NAME = 'shop'\n"}, FIRST_PUSH)
    builds = [step for step in steps if step.module == "python.package"]

    commit(tmp_path, {"shop/__init__.py": "import pytest\n"})
    report = check_repository(tmp_path, scope=scope_of(tmp_path))

    assert not builds
    assert [finding.check for finding in report.blocking] == ["package"]


def test_calls_are_recorded_from_a_test_that_the_earlier_push_left_out(tmp_path):
    words = {"shop/words.py": "def first(text):\n    return text[:1]\n"}
    words["tests/test_words.py"] = "from shop.words import first\ndef test_first(): assert first('ab') == 'a'\n"
    base = SHOP | words | {CONTRACT: only("tests", "coverage", "edge_inputs")}
    report, _ = two_pushes(tmp_path, base, FIRST_PUSH, {"shop/words.py": ("[:1]", "[0]")})

    assert [(finding.check, finding.rule) for finding in report.blocking] == [("edge_inputs", "IndexError")]


def test_a_run_of_some_tests_leaves_out_the_projects_coverage(tmp_path):
    floor = {"requirements.txt": "pytest-cov\n", "pytest.ini": "[pytest]\naddopts = --cov=shop --cov-fail-under=100\n"}
    outcome = outcome_of(pull_request(tmp_path, SHOP | floor | {CONTRACT: only("tests")}, WRONG_TAX))

    runs = [step for step in outcome.steps if step.step.module == "tests"]
    assert {(bool(run.step.only), "coverage: platform" in run.evidence.output) for run in runs} == {
        (True, False),
        (False, True),
    }
