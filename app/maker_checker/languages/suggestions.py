"""Suggest contract settings for commands and tests that fail because something is missing or misspelt."""

import difflib
import re
import shlex
from collections.abc import Mapping, Sequence

from maker_checker.contract.document import dump_yaml
from maker_checker.languages.project import Project, listed_commands
from maker_checker.languages.python.suite import KNOWN_PACKAGES
from maker_checker.util.text import code_span
from maker_checker.verdict.results import listed

POSTGRESQL = (
    'PATH="$PATH:$(ls -d /usr/lib/postgresql/*/bin | tail -1)"',
    "initdb -D /tmp/postgres -U postgres --auth=trust --encoding=UTF8 --no-sync",
    "pg_ctl -D /tmp/postgres -l /tmp/postgres.log -o '-k /tmp -F' --wait start",
)
REDIS = ("redis-server --daemonize yes --dir /tmp --save ''", "until redis-cli ping; do sleep 0.1; done")
_REFUSED = re.compile(
    r"refused|ECONNREFUSED|could not (connect|translate host)|Connect call failed|connection (to server|failed)",
    re.IGNORECASE,
)
_SERVERS = {"PostgreSQL": (r"\b5432\b|psycopg|asyncpg", POSTGRESQL), "Redis": (r"\b6379\b|redis", REDIS)}
_MISSING_MODULE = re.compile(r"No module named '?(\w+)'?(?![.\w])")
_MISSING_VARIABLE = re.compile(
    r"KeyError: '([A-Z][A-Z0-9_]+)'|Set the (\w+) environment variable|\b([A-Z][A-Z0-9_]+) not found\. Declare"
    r"|^(?:E\s+)?([A-Z][A-Z0-9_]+)\n(?:E)?\s+[Ff]ield required",
    re.MULTILINE,
)
_MISSING_PROGRAM = re.compile(r"([\w.+-]+): (?:command )?not found|Failed to spawn: `([\w.+-]+)`")
_PYTHON_PROGRAMS = ("pytest", "coverage", "tox", "nox", "poetry", "pipenv", "hatch", "pdm")
_PROGRAMS = (
    *_PYTHON_PROGRAMS,
    "python",
    "pip",
    "uv",
    "npm",
    "npx",
    "pnpm",
    "yarn",
    "bun",
    "node",
    "make",
    "go",
    "cargo",
)
_NOT_BUILT = re.compile(r"Cannot find module '[^']*/(dist|build|out)/")
_OTHER_VERSION = {
    "node": re.compile(
        r"(?:requires (?:at least )?Node(?:\.js)?(?: version)?|Expected version:?|required: \{ node:)\D{1,8}(\d+)"
        r"|ERR_UNKNOWN_BUILTIN_MODULE|node: bad option"
    ),
    "python": re.compile(
        r"(?i)(?:requires|depends on|does not satisfy)[ -]python ?>= ?(3\.\d+)|requires a different Python"
    ),
}
_NO_BROWSER = re.compile(r"browserType\.launch: Executable|Could not find Chrome|Cypress binary is missing|CHROME_BIN")
_SYSTEM_FILE = re.compile(
    r"fatal error: (\S+\.h): No such|(lib\S+\.so\S*): cannot open|(\w+[_-]config)(?: executable|:)? not found"
)

Setting = str | Sequence[str] | Mapping[str, str]


def for_failures(text: str, project: Project) -> tuple[str, str]:
    """Given the output of failed tests, return a sentence on what is missing and YAML to add. Both may be empty."""
    missing: list[str] = []
    settings: dict[str, Setting] = {}
    modules = sorted(set(_MISSING_MODULE.findall(text)))
    if modules and project.language == "python":
        missing.append(f"the {'module' if len(modules) == 1 else 'modules'} {listed(modules)}")
        # Anyone can register a name, so an unknown module gets a placeholder instead of a guess.
        packages = [KNOWN_PACKAGES.get(module, f"PACKAGE-OF-{module}") for module in modules[:10]]
        settings["setup"] = [*project.setups[:1], shlex.join(["uv", "pip", "install", *packages])]
    if variables := sorted({"".join(groups) for groups in _MISSING_VARIABLE.findall(text)})[:10]:
        missing.append(f"the {'variable' if len(variables) == 1 else 'variables'} {listed(variables)}")
        settings["env"] = dict.fromkeys(variables, "VALUE")
    if _REFUSED.search(text) and not project.services:
        servers = {name: "\n".join(script) for name, (pattern, script) in _SERVERS.items() if re.search(pattern, text)}
        missing.append(f"a running {' and '.join(servers) or 'server'}")
        settings["services"] = list(servers.values()) or ["COMMAND-THAT-STARTS-IT-IN-THE-BACKGROUND"]
    return (f"They seem to need {', and '.join(missing)}.", contract_lines(settings, project)) if missing else ("", "")


def for_command(key: str, command: str, output: str, project: Project) -> tuple[str, str]:
    """Like `for_failures`, for a `setup` or `tests` command that fails as a whole. It never suggests that command."""
    sentence, settings = (
        _for_missing_program(key, command, output, project)
        or _for_the_machine(output)
        or _for_the_command(key, command, output, project)
    )
    return sentence, contract_lines(settings, project)


_Advice = tuple[str, dict[str, Setting]]


def _for_missing_program(key: str, command: str, output: str, project: Project) -> _Advice | None:
    if not (found := _MISSING_PROGRAM.search(output)) or _SYSTEM_FILE.search(output):
        return None
    name = found[1] or found[2]
    alike = [known for known in _PROGRAMS if sorted(known) == sorted(name)]
    meant = next(iter(alike or difflib.get_close_matches(name, _PROGRAMS, cutoff=0.8)), name)
    if meant != name and (fixed := re.sub(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", meant, command)) != command:
        return f"There is no program {code_span(name)}; it may be a typo for `{meant}`.", {key: as_setting(fixed)}
    missing = f"The sandbox has no program {code_span(name)}."
    if name in _PYTHON_PROGRAMS:
        return missing, {"setup": [f"uv pip install {name}", *project.setups[:1]]}
    if key == "tests" and project.detected.get("setup") not in (None, *project.setups):
        return f"{missing} The contract's `setup` may leave it out.", {"setup": project.detected["setup"]}
    advice = f"{missing} Install it in `setup`, or put it on the machine or in an image."
    return advice, {"setup": [f"COMMAND-THAT-INSTALLS-{name}", *project.setups[:1]]}


def _for_the_machine(output: str) -> _Advice | None:
    if _NO_BROWSER.search(output):
        why = "They need a browser, which the sandbox lacks. Leave them to your CI, and name its check run."
        return why, {"ci": ["NAME-OF-THE-CHECK-RUN"], "checks": {"tests": "off"}}
    for key, pattern in _OTHER_VERSION.items():
        if found := pattern.search(output):
            name = "Node.js" if key == "node" else "Python"
            return f"It seems to need another version of {name}.", {key: found[1] or "VERSION"}
    if found := _SYSTEM_FILE.search(output):
        file = code_span("".join(filter(None, found.groups())))
        return f"It seems to need the system package with {file}, on the machine or in an image.", {"image": "IMAGE"}
    return None


def _for_the_command(key: str, command: str, output: str, project: Project) -> _Advice:
    if key == "tests" and _NOT_BUILT.search(output):
        return "It seems to need a build first.", {"setup": [*project.setups[:1], "COMMAND-THAT-BUILDS-IT"]}
    if project.detected.get(key, command) != command:
        return f"Try the `{key}` that is detected.", {key: as_setting(project.detected[key])}
    work = "INSTALLS-THE-PROJECT" if key == "setup" else "RUNS-THE-TESTS"
    return f"Set `{key}` in the contract to what works in a fresh clone.", {key: f"COMMAND-THAT-{work}"}


def as_setting(command: str) -> Setting:
    return commands if len(commands := listed_commands(command)) > 1 else command


def contract_lines(settings: Mapping[str, Setting], project: Project) -> str:
    """Write a project's settings as YAML. A `projects:` list replaces detection, so it names the other projects too."""
    if (project.path == "." and not project.neighbours) or "ci" in settings:  # `ci` is for the whole repository
        return dump_yaml(settings)
    return dump_yaml({"projects": [{"path": project.path, **settings}, *({"path": p} for p in project.neighbours)]})
