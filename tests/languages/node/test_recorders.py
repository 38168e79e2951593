"""Each test's own result, from the real runners."""

import json
import subprocess

import pytest

from checker_runner.tests import run_tests
from tests.support.repos import write

pytestmark = pytest.mark.system

SUITE = """\
describe("sums", () => {
  it("adds (a + b)", () => assert.equal(1 + 1, 2));
  it("subtracts", () => assert.equal(3 - 1, 1));
  it.skip("divides", () => {});
});
"""
COMMON_JS = 'const assert = require("node:assert");\n'
RUNNERS = {
    "node:test": ("node --test --test-reporter=spec", 'const {describe, it} = require("node:test"); ' + COMMON_JS),
    "jest": ("NODE_OPTIONS=--experimental-vm-modules jest --watch --bail --reporters=summary", COMMON_JS),
    "vitest": ("vitest --watch --bail=1", 'import {describe, it, assert} from "vitest";\n'),
    "mocha": ("mocha --bail sums.test.js", COMMON_JS),
}


@pytest.fixture
def run(with_tools, enter, request):
    def run(script, files, only=()):
        folder = with_tools / request.node.name.replace(":", "").replace("[", "-").replace("]", "")
        write(folder, {"package.json": json.dumps({"scripts": {"test": script}}), **files})
        return run_tests("npm test", enter(folder), only)

    return run


def outcomes(evidence):
    return {result["id"]: result["outcome"] for result in evidence["results"]}


@pytest.mark.parametrize("runner", RUNNERS)
def test_results_come_with_their_place_and_a_command_that_fails_again(run, runner):
    script, imports = RUNNERS[runner]
    evidence = run(script, {"sums.test.js": imports + SUITE, "lost.test.js": 'require("./lost.js");'})

    assert (evidence["runner"], evidence["finished"]) == (runner, True)
    assert outcomes(evidence) == {
        "sums.test.js::sums > adds (a + b)": "passed",
        "sums.test.js::sums > subtracts": "failed",
        "sums.test.js::sums > divides": "skipped",
        **({} if runner == "mocha" else {"lost.test.js": "error"}),
    }
    [failure] = [result for result in evidence["results"] if result["outcome"] == "failed"]
    assert (failure["path"], failure["line"], failure["exception"]) == ("sums.test.js", 4, "AssertionError")
    again = subprocess.run(failure["rerun"], shell=True, capture_output=True, text=True)
    assert again.returncode and "subtracts" in again.stdout + again.stderr


@pytest.mark.parametrize("runner", ["node:test", "jest", "vitest"])
def test_a_rerun_keeps_to_the_files_in_question(run, runner):
    script, imports = RUNNERS[runner]
    files = dict.fromkeys(["sums.test.js", "other.test.js"], imports + SUITE)
    evidence = run(script, files, only=["sums.test.js::sums > subtracts"])
    assert {result["path"] for result in evidence["results"]} == {"sums.test.js"}


@pytest.mark.parametrize(("only", "tests_run"), [([], False), (["sums.test.js::sums > subtracts"], True)])
@pytest.mark.parametrize("linter", ["eslint", "tsc --noEmit"])
def test_only_a_whole_run_waits_for_the_linter(run, linter, only, tests_run):
    script, imports = RUNNERS["mocha"]
    evidence = run(f"{linter} --no-such-option && {script}", {"sums.test.js": imports + SUITE}, only=only)
    assert bool(evidence["results"]) is tests_run


def test_a_file_that_leaves_early_has_not_passed(run):
    leaving = 'const test = require("node:test"); test("a", () => process.exit(0)); test("b", () => {});'
    assert outcomes(run("node --test", {"a.test.js": leaving})) == {"a.test.js": "error"}


@pytest.mark.parametrize("script", ["node --test", "jest --passWithNoTests", "vitest --passWithNoTests"])
def test_a_run_with_no_tests_is_known_to_have_none(run, script):
    evidence = run(script, {})
    assert evidence["runner"] and (evidence["exit_code"], evidence["finished"], evidence["results"]) == (0, True, [])


@pytest.mark.parametrize("runner", RUNNERS)
def test_the_network_and_markers_are_seen_for_their_own_test(run, runner):
    script, imports = RUNNERS[runner]
    net = 'import net from "node:net";' if runner == "vitest" else 'const net = require("node:net");'
    # The socket's own `lookup` never answers, so nothing is sent.
    suite = """
describe("shop", () => {
  it("waits", () => {});
  it("calls", () => {
    net.connect({ host: "shop.invalid", port: 80, lookup() {} }).destroy();
    throw new Error("no");
  });
  it("marks", () => { eval("globalThis.process?.makerCheckerMarker?.('one')"); });
  it("marks again", () => { eval("globalThis.process?.makerCheckerMarker?.('one')"); });
  it("only says so", () => { throw new Error("ENOTFOUND"); });
});
"""
    results = run(script, {"sums.test.js": imports + net + suite})["results"]

    assert [result.get("seen") for result in results if "shop > " in result["id"]] == [
        None,
        ["network"],
        ["one"],
        ["one"],
        None,
    ]
    assert results[1]["raised_at"] == {"path": "sums.test.js", "line": 7}


TAP_AND_AVA = {
    "ava": ("ava --fail-fast", 'const test = require("ava");', "async (t) => t.is"),
    "tape": ("tape '*/sums.test.js' | cat", 'const test = require("tape");', "async (t) => t.equal"),
}


@pytest.mark.parametrize("runner", TAP_AND_AVA)
def test_ava_and_tap_give_each_result_behind_a_linter(run, runner):
    script, imports, body = TAP_AND_AVA[runner]
    file = "(a) [b]/sums.test.js" if runner == "ava" else "a (b)/sums.test.js"
    tests = f'{imports}\ntest("subtracts", {body}(3 - 1, 1));\ntest("adds", {body}(1 + 1, 2));\n'
    evidence = run(f"node --version && {script}", {file: tests})

    assert evidence["finished"]
    assert outcomes(evidence) == {f"{file}::subtracts": "failed", f"{file}::adds": "passed"}
    [failure] = [result for result in evidence["results"] if result["outcome"] == "failed"]
    assert failure["raised_at"] == {"path": file, "line": 2}
