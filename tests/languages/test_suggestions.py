import pytest

from maker_checker.evidence import error_line, excerpt
from maker_checker.languages.project import Project
from maker_checker.languages.suggestions import POSTGRESQL, REDIS, contract_lines, for_command, for_failures
from maker_checker.pipeline.validate import parse_contract

PROJECT = Project("python", setups=("uv pip install -e '.[test]'",))


@pytest.mark.parametrize(
    ("failure", "key", "part"),
    [
        ("ModuleNotFoundError: No module named 'yaml'", "setup", "uv pip install pyyaml"),
        ("ModuleNotFoundError: No module named 'odd'", "setup", "PACKAGE-OF-odd"),
        ("KeyError: 'API_TOKEN'", "env", "API_TOKEN"),
        ("E   SECRET_KEY\nE     Field required [type=missing]", "env", "SECRET_KEY"),
        ('connection to server at "localhost", port 5432 failed', "services", "initdb"),
        ("Error 111 connecting to localhost:6379. Connection refused.", "services", REDIS[0][:12]),
    ],
)
def test_failures_give_lines_that_load(failure, key, part):
    lack, lines = for_failures(failure, PROJECT)
    assert lack.startswith("They seem to need")
    assert part in str(getattr(parse_contract(lines, "contract.yml").settings.defaults, key))


def test_an_ordinary_failure_gives_none():
    assert for_failures("KeyError: 'price'\nassert 1 == 2", PROJECT) == ("", "")


@pytest.mark.parametrize("command", ["a: b", "a #b", "'quoted' word", "*", "null", "é\\n", "\n".join(POSTGRESQL)])
def test_a_command_is_read_back_as_it_was(command):
    lines = contract_lines({"setup": command, "services": [command]}, Project("python", path="my: app"))
    [project] = parse_contract(lines, "contract.yml").settings.projects
    assert (project.path, project.setup, project.services) == ("my: app", command, (command,))


NODE = Project("node", setups=("npm ci",), detected={"tests": "npm test"})
CRASH = """\
node:internal/modules/cjs/loader:1210
  throw err;
  ^

Error: Cannot find module '/checkout/dist/index.js'
    at Module._load (node:internal/modules/cjs/loader:1038:27) {
  code: 'MODULE_NOT_FOUND'
}

Node.js v20.20.2
"""
NO_BROWSER = """\
web test: Error: browserType.launch: Executable doesn't exist at /env/home/chrome
web test: Exited with code 1
error: script "test" exited with code 1
"""


@pytest.mark.parametrize(
    ("command", "output", "cause", "advice"),
    [
        ("nmp test", "bash: line 1: nmp: command not found", "nmp: command not found", "tests: npm test"),
        ("tox", "bash: line 1: tox: command not found", "tox: command not found", "uv pip install tox"),
        ("npm run tset", 'npm error Missing script: "tset"\nnpm error\nnpm error Did you', "tset", "tests: npm test"),
        ("npm test", CRASH, "Error: Cannot find module", "COMMAND-THAT-BUILDS-IT"),
        ("npm test", "ERROR: This version requires at least Node.js v22.13\nSee the docs", "v22.13", "node: '22'"),
        ("make", "a.c:1: fatal error: zlib.h: No such file\nmake: *** [all] Error 1", "zlib.h", "image: IMAGE"),
        ("bun run test", NO_BROWSER, "Executable doesn't exist", "NAME-OF-THE-CHECK-RUN"),
        ("npm test", "it broke", "it broke", "tests: COMMAND-THAT-RUNS-THE-TESTS"),
    ],
)
def test_a_command_that_fails_gives_its_cause_and_another_setting(command, output, cause, advice):
    assert cause in error_line(output)
    sentence, lines = for_command("tests", command, output, NODE)
    assert sentence and advice in lines
    assert parse_contract(lines, "contract.yml").settings.defaults.tests != command


def test_an_excerpt_keeps_an_error_that_long_output_follows():
    assert "Error: Cannot find module" in excerpt(CRASH + "cleaning up\n" * 1000)
