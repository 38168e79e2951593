"""A recipe: how a repository's own automation installs and tests a project. It is read, and nothing is run."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from packaging.specifiers import SpecifierSet

from maker_checker.change import Tree, text_of
from maker_checker.languages.project import Project, as_one_command
from maker_checker.languages.recipes.actions import Action, Purpose
from maker_checker.languages.recipes.servers import Server, distinct, with_local_hosts
from maker_checker.languages.recipes.shell import Command, is_known, plain
from maker_checker.languages.recipes.workflow import Job

_SET_BY_THE_SANDBOX = re.compile(
    r"(?i)PATH|HOME|CI|TMPDIR|VIRTUAL_ENV|\w*_PROXY|\w*COLORS?|\w*CACHE_(DIR|FOLDER)|GO(PROXY|PATH|BIN|ROOT|\w*CACHE)"
    r"|(UV|PIP|PIPX|POETRY|PDM|HATCH|COVERAGE|CODECOV|GITHUB|RUNNER|NPM_CONFIG|YARN|COREPACK|RUSTUP)_\w+|[TN]OX\w*"
    r"|CARGO_(HOME|TARGET_DIR|NET_\w+|REGISTR\w+)|RUSTC_WRAPPER|GOTOOLCHAIN|CIBW_\w+|PYTHONDONTWRITEBYTECODE"
)
_STEERS_A_RUNNER = re.compile(r"PYTEST_|PYTHON(?!PATH)|NODE_OPTIONS|JEST_|VITEST|MOCHA_|GOFLAGS|RUST\w*FLAGS|BASH_ENV")
_ABOUT_TESTS = re.compile(r"(?i)test|spec\b")
_WRITES_FILES = re.compile(
    r"(mkdir|cp|mv|ln|touch|chmod|sed|echo|printf|cat|git|openssl) |.*(build|compile|generate|codegen|collectstatic)"
)
_OLDEST_MINOR, _OLDEST_NODE = 9, 18


@dataclass(frozen=True)
class SetupStep:
    command: str
    """Empty for the detected install."""
    installs: bool


@dataclass(frozen=True)
class Recipe:
    steps: tuple[SetupStep, ...] = ()
    tests: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    servers: tuple[Server, ...] = ()
    after_servers: tuple[str, ...] = ()
    """Commands such as migrations, which run each time that the servers start."""
    python: str | None = None
    node: str | None = None
    sources: Mapping[str, str] = field(default_factory=dict)
    """For each of the contract's keys, the files that its value would come from."""
    other_services: tuple[str, ...] = ()
    """The images of the services that cannot be started."""

    def applied_to(self, found: Project) -> Project:
        """The detected project, with the parts that the recipe has in place of its own."""
        steps = self.steps if any(step.installs for step in self.steps) else (SetupStep("", True), *self.steps)
        commands = (step.command or "".join(found.setups[:1]) for step in steps)
        parts = dict.fromkeys(filter(None, commands))
        # The detected install may end in a build already.
        setup = " && ".join(part for part in parts if not any(other.endswith(f"&& {part}") for other in parts))
        is_detected = not setup or setup in found.setups
        return replace(
            found,
            setups=found.setups if is_detected else (setup,),
            tests=self.tests or found.tests,
            has_tests=found.has_tests or bool(self.tests),
            env={**found.env, **self.env},
            services=(*(server.script for server in self.servers), *self.after_servers),
            python=self.python or found.python,
            node=found.node or self.node,
        )

    def simpler(self) -> list["Recipe"]:
        """Itself, and what to try if it does not work: without its other steps, its servers, or its install."""
        installs = tuple(step for step in self.steps if step.installs)
        lean = replace(self, steps=installs, after_servers=())
        return [self, lean, replace(lean, servers=()), replace(self, steps=())]

    def on_head(self, head: "Recipe | None", base_tree: Tree) -> "Recipe":
        """The base's recipe for a change that may edit it. The head says how to build, but not which tests run."""
        if head is None:  # the files that its commands name may be gone too
            steps = [SetupStep(_may_fail(step.command), step.installs) for step in self.steps if step.command]
            return replace(self, steps=(SetupStep("", True), *steps), python=None)
        changed = {name: value for name, value in head.env.items() if self.env.get(name) != value}
        tests = (text_of(base_tree, path) for path in base_tree.paths if _ABOUT_TESTS.search(path) and path[0] != ".")
        in_tests = {word for text in tests for word in re.findall(r"\w+", text)} if changed else set()
        new = {name: v for name, v in changed.items() if name not in in_tests and not _STEERS_A_RUNNER.match(name)}
        known = {*(step.command for step in self.steps), *self.after_servers}

        def allowed(command: str) -> str:
            """A new step was not tried on the base, so it may fail."""
            return command if command in known else "" if _ABOUT_TESTS.search(command) else _may_fail(command)

        steps = [step if step.installs else replace(step, command=allowed(step.command)) for step in head.steps]
        return replace(
            head,
            steps=tuple(step for step in steps if step.installs or step.command),
            env={**self.env, **new},
            servers=tuple(distinct([*head.servers, *self.servers])),
            after_servers=tuple(filter(None, map(allowed, head.after_servers))),
        )


def recipe_from(found: Sequence[Action], job: Job, project: Project) -> Recipe | None:
    serving = [action for action in found if action.servers]
    servers = distinct(server for action in serving for server in action.servers)
    actions = [replace(action, command=_usable(action.command, servers)) for action in found]
    tests = [action for action in actions if action.purpose is Purpose.TEST]
    # Without a workflow, a Compose file or a dev container gives the variables.
    given = [] if job.file else [action for action in actions if action.purpose is Purpose.SERVE]
    env = {name: value for action in given for name, value in action.command.env.items()} | _shared_variables(tests)
    setup = _setup_actions(actions)
    late = [action for action in setup if servers and _needs_servers(action)]

    def texts(some: Iterable[Action]) -> list[str]:
        return list(dict.fromkeys(a.command.as_text(project.path, env) if a.command.words else "" for a in some))

    steps = (SetupStep(texts([a])[0], a.purpose is Purpose.INSTALL) for a in setup if a not in late)
    recipe = Recipe(
        steps=tuple(dict.fromkeys(steps)),
        tests=as_one_command([text for text in texts(tests) if text]) or None,
        env={name: plain(value, project.path) for name, value in env.items()},
        servers=tuple(servers),
        after_servers=tuple(texts(late)),
        python=_python_range(job.versions.get("python", ()), project.python) if project.language == "python" else None,
        node=_node_range(job.versions.get("node", ())) if project.language == "node" else None,
        other_services=tuple(job.other_services),
    )
    parts = {"setup": setup, "tests": tests, "env": [*(a for a in given if a.command.env), *tests], "services": serving}
    sources = {key: _files_of(some) for key, some in parts.items()} | dict.fromkeys(("python", "node"), job.file)
    return None if recipe == Recipe() else replace(recipe, sources=sources)


def _may_fail(command: str) -> str:
    return f"{{ {command} || true; }}"


def _usable(command: Command, servers: Sequence[Server]) -> Command:
    """With only its plain variables. If a word is not known, it stands for the detected command."""
    env = {
        name: value
        for name, value in command.env.items()
        if is_known(value) and re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and not _SET_BY_THE_SANDBOX.fullmatch(name)
    }
    known = is_known(*command.words, *command.redirect, command.folder) and "\0" not in "".join(command.words)
    env = with_local_hosts({name: value for name, value in env.items() if "\0" not in value}, servers)
    return replace(command, words=command.words if known else (), env=env)


def _shared_variables(tests: Sequence[Action]) -> dict[str, str]:
    """Those on which the test runners agree. They also apply wherever else the project's code runs."""
    runners = [action.command for action in tests if action.language and action.command.words]
    commands = runners or [action.command for action in tests]
    # One command may run twice, with and without a variable.
    repeats = len({command.words for command in commands}) < len(commands)
    return {
        name: value
        for command in commands
        for name, value in command.env.items()
        if all(other.env.get(name, None if repeats else value) == value for other in commands)
    }


def _setup_actions(actions: Sequence[Action]) -> list[Action]:
    explicit = any(action.command.words[:2] == ("uv", "sync") and not action.implied for action in actions)
    installs = (a for a in actions if a.purpose is Purpose.INSTALL and not (a.implied and explicit))
    wanted = [*installs, *(a for a in actions if a.purpose is Purpose.PREPARE and a.command.words)]
    return [action for action in actions if action in wanted]


def _needs_servers(action: Action) -> bool:
    return action.purpose is Purpose.PREPARE and not _WRITES_FILES.match(" ".join(action.command.words))


def _files_of(actions: Iterable[Action]) -> str:
    return ", ".join(list(dict.fromkeys(file for action in actions for file in action.read_from if file))[:3])


def _python_range(versions: Sequence[str], detected: str | None) -> str | None:
    """A version that the project pins comes first. Of its range, only what CI tests is left."""
    if detected and detected[0].isdigit():
        return None
    found = (re.fullmatch(r"3\.(\d{1,2})(\.(\d+|x))?", version.strip()) for version in versions)
    allowed = SpecifierSet(detected or "") & f">=3.{_OLDEST_MINOR}"
    minors = sorted({int(match[1]) for match in found if match and allowed.contains(f"3.{match[1]}.0")})
    if minors and (len(minors) == 1 or minors[-1] < sys.version_info.minor):
        return f"3.{minors[-1]}"  # the steps are read for the version that is nearest to ours
    return f">=3.{minors[0]},<3.{minors[-1] + 1}" if minors else None


def _node_range(versions: Sequence[str]) -> str | None:
    majors = {int(match[1]) for version in versions if (match := re.fullmatch(r"v?(\d{1,3})(\.[\dx.]+)?", version))}
    return " || ".join(str(major) for major in sorted(majors) if major >= _OLDEST_NODE) or None
