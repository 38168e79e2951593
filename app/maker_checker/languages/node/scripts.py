"""Build the test command from the scripts in `package.json`."""

import re
import shlex
from collections.abc import Sequence

from maker_checker.languages.node.managers import Manager
from maker_checker.languages.node.manifest import Package
from maker_checker.languages.project import as_one_command

_TEST_SCRIPTS = ("test", "test:unit", "test:ci", "test:run")
_DOES_NOTHING = re.compile(r"""(echo\b("[^"]*"|'[^']*'|[^;&|"'])*+|exit( \d+)?|true|:|[\s;&|])*+""")
_WATCH = re.compile(r" --watch(All)?(?= |$)")
_RUNS_ALL_MEMBERS = re.compile(
    r"(?=.* (-r|--recursive|-ws|--workspaces|workspaces|--filter[ =]['\"]\*['\"]) )(npm|pnpm|yarn|bun)"
    r"( (workspaces|foreach|run|-r|--recursive|-ws|--workspaces|--if-present|--all|-[Apvti]+|--parallel|--stream"
    r"|--topological(-dev)?|--verbose|--filter[ =]['\"]\*['\"]|(?P<script>test[\w:-]*)))+ "
)
"""A script, followed by a space, that does nothing but run one script in every member."""
_STEP = re.compile(r"""((?:"[^"]*"|'[^']*'|(?!&&)[^"'])+)(?:&&)?""")
_RUNS_SCRIPT = re.compile(r"(?:npm|pnpm|yarn|bun)(?: run)? ([\w:.-]+)")


def script_command(packages: Sequence[Package], manager: Manager) -> str | None:
    """Each member has a command of its own, so that one that fails neither stops nor hides the next."""
    root, *members = packages
    for script in _TEST_SCRIPTS:
        has_hooks = bool({f"pre{script}", f"post{script}"} & root.scripts.keys())
        fans_out = None if has_hooks else _RUNS_ALL_MEMBERS.fullmatch(f"{root.scripts.get(script, '')} ")
        inner = fans_out and fans_out["script"]
        tested = [member for member in members if _has_script(member, inner or script)]
        if _has_script(root, script) and not (inner and tested):
            return _run_once(root, script, manager)
        if tested:
            return as_one_command([manager.run_in([member], inner or script) for member in tested])
    return None


def with_base_scripts(base: Sequence[Package], head: Sequence[Package]) -> Sequence[Package]:
    """Give the head's packages the base's test scripts, so that a change cannot drop tests by removing a script.

    A script may move, though: from the root to the members or back, or to a member that is split off.
    """
    old, new = (
        {(p.path, name): p.scripts[name] for p in packages for name in _TEST_SCRIPTS if _has_script(p, name)}
        for packages in (base, head)
    )
    paths = {package.path for package in head}
    removed = [path for path, _ in old.keys() - new.keys() if path in paths]
    if removed and len(head) > 1 and new.items() - old.items():
        return head
    tested = {".", *(path for path, _ in old)}
    return [next((p for p in base if p.path == package.path and p.path in tested), package) for package in head]


def _run_once(package: Package, script: str, manager: Manager) -> str:
    once = _WATCH.sub("", package.scripts[script])
    # Jest and Vitest are kept from watching by their recorders, wherever they are started.
    watches = once != package.scripts[script] and not re.search(r"\b(jest|vitest|react-scripts)\b", once)
    return f"npx --call {shlex.quote(once)}" if watches else manager.run(script)


def _has_script(package: Package, script: str) -> bool:
    return not _DOES_NOTHING.fullmatch(package.scripts.get(script, ""))


def script_steps(command: str, package: Package) -> str | None:
    """For a command that runs a script such as `lint && test`, return one that runs every step."""
    named = _RUNS_SCRIPT.fullmatch(command)
    if not named or command == "bun test":
        return None
    script = " && ".join(filter(None, (package.scripts.get(name) for name in (f"pre{named[1]}", named[1]))))
    steps = [part for step in _STEP.findall(script) for part in _parts(step.strip(), package)]
    if len(steps) < 2 or re.search(r"\|\||[(){};#\n]", re.sub(r""""[^"]*"|'[^']*'""", "", script)):
        return None
    return as_one_command(['export PATH="$PWD/node_modules/.bin:$PATH"', *steps])


def _parts(step: str, package: Package) -> list[str]:
    """npm-run-all also stops at the first script that fails."""
    program, *words = step.split() or [""]
    names = [word for word in words if not word.startswith("-")]
    lists_scripts = program in ("npm-run-all", "run-s", "run-p") and names and set(names) <= package.scripts.keys()
    return [f"npm run {shlex.quote(name)}" for name in names] if lists_scripts else [step]
