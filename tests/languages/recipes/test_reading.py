"""What is taken from a repository's workflows and task runners, before anything is run."""

import sys
from textwrap import indent

import pytest

from checker_runner.command import run_shell
from maker_checker.contract.model import ProjectSettings, Settings
from maker_checker.evidence import error_line
from maker_checker.languages.project import Project, listed_commands
from maker_checker.languages.recipes.expressions import substituted
from maker_checker.languages.recipes.servers import POSTGRESQL, REDIS, Server, with_local_hosts
from maker_checker.languages.recipes.shell import SECRET, UNKNOWN
from maker_checker.languages.recipes.sources import Sources
from maker_checker.pipeline.init import detected_projects, first_contract
from maker_checker.pipeline.plan import plan_projects
from maker_checker.pipeline.validate import parse_contract
from tests.support.repos import MemoryTree, memory_change

CI = ".github/workflows/ci.yml"
PYTEST = "python -m pytest"
CODE = {
    "pyproject.toml": '[build-system]\nrequires = ["hatchling"]\n[project]\nname = "cart"\n',
    "requirements.txt": "",
    "cart/__init__.py": "",
    "tests/test_cart.py": "def test_empty(): pass\n",
}
OURS = f"3.{sys.version_info.minor}"


def job(*steps, top="", name="test"):
    """A step is a script, or a mapping in YAML's flow style."""
    lines = [step if step.startswith("{") else f"run: |\n{indent(step, '    ')}" for step in steps]
    return indent(f"{name}:\n{indent(top, '  ')}\n  steps:\n" + "".join(indent(f"- {x}\n", "  ") for x in lines), "  ")


def workflow(*steps, top="", file=CI):
    return {file: f"on: [pull_request]\njobs:\n{job(*steps, top=top)}"}


def recipe(*files, language="python", path="."):
    return Sources(MemoryTree(CODE, *files)).recipe_for(Project(language, path), ProjectSettings())


def commands(found):
    return [step.command or "DETECTED" for step in found.steps], listed_commands(found.tests or "DETECTED")


@pytest.mark.parametrize(
    ("script", "setup", "tests"),
    [
        ("python -m pip install -U pip tox coveralls\npip3 install .[a] 'x>1'\npytest -vv --cov cart -n auto | tee log",
         ["pip install -e '.[a]' 'x>1'"], [PYTEST]),
        ("if [ -f requirements.txt ]; then pip install -rrequirements.txt; fi\n[ -f no.txt ] && pip install no\n"
         "flake8 .\ncoverage run --source cart -m pytest -m 'not slow' -x\ncoverage report\nmkdir late",
         ["pip install -r requirements.txt"], [f"{PYTEST} -m 'not slow'"]),
        ("python -m build\npip install dist/*.whl\n.venv/bin/pytest", ["pip install -e ."], [PYTEST]),
        ("uv run --frozen --extra a --with b pytest", ["uv sync --inexact --extra a", "uv pip install b"], [PYTEST]),
        ("uv sync --locked --no-dev\nuv run ruff check\nuv run -m pytest", ["uv sync --inexact --no-dev"], [PYTEST]),
        ("poetry install -E fast\npoetry run pytest", ["DETECTED", "uv pip install -e '.[fast]'"], [PYTEST]),
        ("for part in a b; do pytest tests/$part; done", [], [f"{PYTEST} tests/a", f"{PYTEST} tests/b"]),
        ("pytest\nPURE=1 pytest", [], [PYTEST, f"PURE=1 {PYTEST}"]),
        ("pytest a\nPORT=1 pytest b", [], [f"{PYTEST} a", f"{PYTEST} b"]),
        ("cd tests && python3 -m unittest discover", [], ["(cd tests && python -m unittest discover)"]),
        ("cat > .env <<EOF\nA=1\nEOF\nsudo apt-get install x\ncurl y | sh\npytest", ["echo A=1 > .env"], [PYTEST]),
        ("python manage.py test --parallel 4", [], ["python manage.py test --noinput"]),
        ("just test", [], ["DETECTED"]),
    ],
)  # fmt: skip
def test_a_script_gives_the_commands_that_the_tests_need(script, setup, tests):
    assert commands(recipe(workflow(script, top="env: {A: b}"))) == (setup, tests)


TOX = """\
[tox]
envlist = lint, py3{9-20}-django{4,5}
[shared]
deps = mock
[testenv]
deps =
    {[shared]deps}
    django4: django<5
    django{5,6}: django>={env:FLOOR:5}
commands = {envpython} -m pytest {posargs:tests} --basetemp={envtmpdir}
[testenv:lint]
commands = ruff check
"""
NOX = """\
NEEDS = ["mock"]
@nox.session(name="tests", python=["3.11"])
def run_all(session):
    session.install("-e.", *NEEDS)
    session.run("pytest", *(session.posargs or ["tests"]))
"""
MAKE = """\
RUN ?= python -m
ifdef VERBOSE
RUN = broken
endif
install:
\t@$(RUN) pip install \\
\t  -e . mock
lint:
\truff check
test: lint install
\t$(RUN) pytest tests $(ARGS)
"""
HATCH = '[tool.hatch.envs.test]\ndependencies = ["mock"]\nscripts = {all = "pytest {args:tests}"}\n'


@pytest.mark.parametrize(
    ("files", "step", "setup"),
    [
        ({"tox.ini": TOX}, None, ["pip install -e . mock 'django>=5'"]),
        ({"tox.ini": TOX}, "pipx run tox -e lint,py-django4", ["pip install -e . mock 'django<5'"]),
        ({"tox.toml": '[env_run_base]\ndeps = ["mock"]\ncommands = [["pytest", {replace = "posargs"}]]'},
         "uv run tox run -- tests", ["pip install -e . mock"]),
        ({"noxfile.py": NOX}, None, ["pip install -e . mock"]),
        ({"noxfile.py": NOX}, "nox -s tests-${{ matrix.python }}3.12", ["pip install -e . mock"]),
        ({"Makefile": MAKE}, None, ["pip install -e . mock"]),
        ({"Makefile": MAKE.replace("\n", "\r\n")}, "make lint test", ["pip install -e . mock"]),
        ({"pyproject.toml": CODE["pyproject.toml"] + HATCH}, "hatch run test:all", ["DETECTED", "pip install mock"]),
        ({"bin/ci": '#!/bin/sh\ncd "$(dirname "$0")/.."\n[ -z "$CI" ] || pip install mock\npytest "$@"'},
         "bin/ci tests", ["pip install mock"]),
    ],
)  # fmt: skip
def test_task_runners_are_followed_with_or_without_a_workflow(files, step, setup):
    found = recipe(files, workflow(step) if step else {})
    assert commands(found) == (setup, [f"{PYTEST} tests"])
    assert found.sources["tests"] == ", ".join([CI, *files] if step else files)


def test_one_combination_of_the_matrix_is_chosen_and_its_expressions_are_filled_in():
    top = f"""\
runs-on: ${{{{ matrix.os }}}}
strategy:
  matrix:
    os: [windows-latest, ubuntu-latest]
    python: [3.9, '{OURS}', 3.30, pypy3.10]
    django: [4.2, 5.1, 5.2]
    exclude: [{{django: 5.2}}]
    include: [{{os: ubuntu-latest, extra: fast}}]
env:
  PYTHONPATH: ${{{{ github.workspace }}}}/lib
  TOKEN: ${{{{ secrets.TOKEN }}}}
  KEY: ${{{{ secrets.KEY || 'local' }}}}
  UV_PYTHON: 3.9
"""
    action = "runs:\n  steps:\n    - run: pip install '.[${{ inputs.extra }}]' django~=${{ matrix.django }}"
    files = workflow(
        "{uses: actions/setup-python@v5, with: {python-version: '${{ matrix.python }}'}}",
        "{uses: ./.github/install, with: {extra: '${{ matrix.extra }}'}}",
        "{if: runner.os == 'Windows', run: pip install colorama}",
        'echo "PYTHON=${{ matrix.python }}" >> "$GITHUB_ENV"',
        "pytest",
        top=top,
    )
    found = recipe(files, {".github/install/action.yml": action})
    assert commands(found)[0] == ["pip install -e '.[fast]' 'django~=5.1'"]
    assert found.env == {"PYTHONPATH": "./lib", "KEY": "local", "PYTHON": OURS}
    assert found.python == ">=3.9,<3.31"


def test_of_older_pythons_the_one_whose_steps_were_read_is_used():
    top = "strategy: {matrix: {include: [{python: '3.9', django: '4.2'}, {python: '3.10', django: '5.0'}]}}"
    setup = "{uses: actions/setup-python@v5, with: {python-version: '${{ matrix.python }}'}}"
    found = recipe(workflow(setup, "pip install django~=${{ matrix.django }}", "pytest", top=top))
    assert (found.python, commands(found)[0]) == ("3.10", ["pip install 'django~=5.0'"])


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("matrix.none || format('py{0}', matrix.v)", "py3.10"),
        ("matrix.v == '3.10' && 'a' || 'b'", "a"),
        ("!contains(fromJSON('[\"x\", \"3.10\"]'), matrix['v'])", "false"),
        ("secrets.A != ''", "false"),
        ("steps.a.outputs.b", UNKNOWN),
        ("hashFiles((", UNKNOWN),
    ],
)
def test_expressions(expression, value):
    assert substituted(f"${{{{ {expression} }}}}", {"matrix": {"v": "3.10"}, "secrets": {"*": SECRET}}) == value


def test_nothing_that_publishes_or_needs_a_secret_is_taken():
    files = workflow(
        "{name: Deploy a preview, run: python bin/a.py}",
        "{run: python bin/a.py, env: {KEY: '${{ secrets.KEY }}'}}",
        "python bin/a.py ${{ secrets.KEY }}",
        "python bin/a.py\ntwine upload dist/*",
        "python bin/b.py",
        "make ship",
        "{run: pytest tests/live, env: {KEY: '${{ secrets.KEY }}'}}",
        "pytest tests/unit",
    )
    scripts = {"bin/a.py": "", "bin/b.py": 'run(["git", "push"])', "Makefile": "ship:\n\tmkdir x\n\tuv publish"}
    assert commands(recipe(files, scripts)) == ([], [f"{PYTEST} tests/unit"])


def test_the_job_for_a_project_is_its_ordinary_test_run():
    jobs = [
        job("pytest -k a", name="test-pypy"),
        job("pytest -k b", name="test-b", top="runs-on: macos-14"),
        job("pytest -k c", name="test-c", top="if: github.event_name == 'schedule'"),
        job("pytest -k ours", name="test-python"),
        job("npm ci\nnpm run build\nnpm run lint\nnpm run e2e\nnpm run check", name="web",
            top="defaults: {run: {working-directory: web}}"),
        job("go vet ./...\ngo test -v -race -coverprofile c.out ./...", name="go"),
    ]  # fmt: skip
    files = {
        CI: "on: pull_request\njobs:\n  all: {uses: ./.github/workflows/shared.yml}",
        ".github/workflows/shared.yml": "on: workflow_call\njobs:\n" + "".join(jobs),
        "web/package.json": '{"scripts": {"build": "tsc", "lint": "eslint", "e2e": "jest e2e", "check": "vitest"}}',
    }
    files |= {".github/workflows/a.yml": "on: {push: {tags: [v*]}}\njobs:\n" + job("pytest -k tags")}
    assert recipe(files).tests == f"{PYTEST} -k ours"
    assert commands(recipe(files, language="node", path="web")) == (["DETECTED", "npm run build"], ["npm run check"])
    assert recipe(files, language="go").tests == "go test -race ./..."
    assert recipe(files, language="rust") is None


COMPOSE = """\
x-db: &db {POSTGRES_USER: cart, POSTGRES_PASSWORD: "${PASSWORD:-plain}"}
services:
  db: {image: "postgres:17", environment: {<<: *db, POSTGRES_DB: "${NAME}"}, ports: ["127.0.0.1:5433:5432"]}
  cache: {image: "redis:7", command: redis-server --requirepass pw}
  admin: {image: dpage/pgadmin4}
  web: {build: ., environment: ["DATABASE_URL=postgres://cart:plain@db:5432/shop", DEBUG=1]}
"""
DB = Server(POSTGRESQL, 5433, "db", "cart", "plain", "shop")


def test_servers_come_from_a_compose_file_if_the_code_uses_them():
    files = {"compose.yaml": COMPOSE, ".env.example": "NAME='shop'\r\n"}
    found = recipe(files, {"cart/db.py": "import psycopg"})
    assert (found.servers, found.env) == ((DB,), {"DATABASE_URL": "postgres://cart:plain@127.0.0.1:5433/shop"})
    assert recipe(files) is None
    found = recipe(files, workflow("docker compose up -d cache\nalembic upgrade head\nmkdir a\npytest"))
    assert found.servers == (Server(REDIS, 6379, "cache", password="pw"),)
    assert (commands(found)[0], found.after_servers) == (["mkdir a"], ("alembic upgrade head",))


@pytest.mark.parametrize(
    ("step", "kind", "port"),
    [
        ("{uses: supercharge/redis-github-action@v1, with: {redis-port: 6380}}", "Redis", 6380),
        ("sudo systemctl start mysql.service", "MySQL", 3306),
        ("docker run -d -p 5544:5432 -e POSTGRES_PASSWORD=a postgis/postgis:16", "PostgreSQL", 5544),
    ],
)
def test_a_step_may_start_a_server(step, kind, port):
    assert [(server.kind, server.port) for server in recipe(workflow(step, "pytest")).servers] == [(kind, port)]


def test_a_missing_server_is_named_with_its_package():
    done = run_shell(Server(REDIS, 6379).script, 60, env={"PATH": "/nowhere"})
    assert done.exit_code and "Redis is not installed. Add the Debian package redis-server" in error_line(done.output)


def test_tox_settings_that_refer_to_themselves_are_read_once():
    found = recipe({"tox.ini": "[testenv]\ncommands = pytest\ndeps =\n mock" + "\n {[testenv]deps}" * 100})
    assert set(commands(found)[0][0].split()) == {"pip", "install", "-e", ".", "mock"}


def test_only_a_host_is_replaced_in_a_variable():
    env = {"URL": "db://db:db@db/db", "USER": "db", "DB_HOST": "db", "DB_PORT": "5432", "OTHER": "http://db.example"}
    changed = {"URL": "db://db:db@127.0.0.1:5433/db", "DB_HOST": "127.0.0.1", "DB_PORT": "5433"}
    assert with_local_hosts(env, [DB]) == env | changed


def test_a_dev_container_gives_an_install_and_variables():
    text = '{\n\t// why\n\t"containerEnv": {"URL": "http://a"},\n\t"postCreateCommand": "pip install mock && zsh",\n}'
    found = recipe({".devcontainer/devcontainer.json": text})
    assert (commands(found), found.env) == ((["pip install mock"], ["DETECTED"]), {"URL": "http://a"})


@pytest.mark.parametrize(
    "text",
    [
        "test: [",
        "- test",
        "on: push\njobs: {test: {steps: [1, {run: [a]}, {run: 'if [ ; ((( \"'}], strategy: {matrix: [a]}, env: 1}}",
        "on: push\njobs: {test: {services: {a: [], b: {image: {}, ports: {a: b}}}, steps: {uses: ./}}}",
        "on: push\njobs: &all {test: {steps: *all}}",
        "on: push\njobs: {test: {uses: ./.github/workflows/ci.yml}}",
        "on: push\njobs: {test: {steps: [{run: make test; sh loop.sh; uv; uv run; npm run; docker compose run}]}}",
    ],
)
def test_broken_and_endless_files_give_no_test_command(text):
    found = recipe(
        {CI: text, "Makefile": "A = $(A)$(A)\nall: all\n\tmake all $(A)", "loop.sh": ". loop.sh\nsh loop.sh"}
    )
    assert found is None or found.tests in (None, "make test")


def test_a_change_may_alter_the_install_and_variables_but_not_which_tests_run():
    base = workflow("pip install a\npytest tests", top="env: {MODE: all, REGION: eu}")
    top = "env: {MODE: few, REGION: us, NEW: b, PYTEST_ADDOPTS: -k none}"
    head = workflow("pip install a b\nmkdir out\nmv tests/test_cart.py x\npytest -k none", top=top)
    change = memory_change(CODE | base | {"tests/conftest.py": "environ['MODE']"}, head)
    project = plan_projects(change, Settings()).projects[0].alternatives[0].head
    assert (project.setups, project.tests) == (("pip install a b && { mkdir out || true; }",), f"{PYTEST} tests")
    assert project.env == {"MODE": "all", "REGION": "us", "NEW": "b"}


def test_a_change_that_removes_the_recipe_is_installed_as_detected_too():
    change = memory_change(CODE | workflow("pip install -r ci.txt\npytest"), {CI: None})
    plan = plan_projects(change, Settings()).projects[0]
    assert plan.alternatives[0].head.setups == (f"{plan.head.setups[0]} && {{ pip install -r ci.txt || true; }}",)


def test_the_contract_comes_before_the_recipe():
    change = memory_change(CODE | workflow("pip install a\npytest tests", top="env: {A: a, B: b}"), {})

    def alternatives(contract):
        return plan_projects(change, parse_contract(contract, "contract.yml").settings).projects[0].alternatives

    project = alternatives("tests: ours\nenv: {A: ours}")[0].head
    assert (project.setups, project.tests, project.env) == (("pip install a",), "ours", {"A": "ours", "B": "b"})
    assert not alternatives("tests: ours\nsetup: ours")


def test_a_first_contract_names_the_source_of_each_part_and_sets_none():
    tree = MemoryTree(CODE, workflow("pip install a\npytest", top="services: {db: {image: redis}}"))
    text = first_contract(detected_projects(tree), tree)
    assert f"# From {CI}:\n# setup: pip install a\n" in text
    assert f"# Detected:\n# tests: {PYTEST}\n" in text
    assert parse_contract(text, "contract.yml").settings == Settings()
