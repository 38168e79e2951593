"""Advice on a contract, and on the lack of one."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from maker_checker.core.change import Change
from maker_checker.core.contract.files import SPRINT_FOLDER, STANDING_PATH
from maker_checker.core.contract.model import CONTRACT_FOLDER, Contract, Kind, Settings, SprintPolicy
from maker_checker.core.contract.task import LARGE_TASK, SMALL_TASK, task_size
from maker_checker.core.globs import matches

MANY_CRITERIA = 15

_DEPENDENCY_FILES = (
    *("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "environment.y*ml", "pylock*.toml"),
    *("*requirements*.txt", "*requirements*.in", "constraints*.txt", "*.lock", "*.lockb", "*.lockfile"),
    *("package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml"),
    *("go.mod", "go.sum", "Cargo.toml", "Gemfile", "composer.json", "pom.xml", "build.gradle*"),
)


def sprint_demand(change: Change, settings: Settings) -> SprintPolicy:
    """How much this change needs a sprint contract."""
    size = task_size(change.task)
    if size <= SMALL_TASK or all(_needs_no_contract(path, settings) for path in change.paths):
        return SprintPolicy.OFF
    if settings.sprint_contract is SprintPolicy.REQUIRED and size < LARGE_TASK:
        return SprintPolicy.ADVISED
    return settings.sprint_contract


def missing_sprint(demand: SprintPolicy) -> str:
    how = f"add `{SPRINT_FOLDER}/NAME.yml` with a few criteria, or name one with `Contract: NAME` in the description"
    if demand is SprintPolicy.REQUIRED:
        return f"This repository requires a sprint contract for a task of this size: {how}."
    return f"A sprint contract would say what done means for this task: {how}."


def advice_on(contract: Contract, path: str) -> Iterator[str]:
    count = len(contract.criteria)
    prose = sum(criterion.kind is Kind.PROSE for criterion in contract.criteria)
    if count > MANY_CRITERIA:
        yield (
            f"`{path}` has {count} criteria, and reads like a requirements document. "
            f"Keep the {MANY_CRITERIA} or fewer that decide whether the work is done, and move the rest into tests."
        )
    if prose * 2 > count:
        yield (
            f"`{path}` is mostly prose ({prose} of {count}), which cannot be run. "
            "Where you can, give an example instead: `test: f(input) -> expected`."
        )
    if contract.settings != Settings() and "/sprints/" in f"/{path}":
        yield f"The settings in `{path}` have no effect: only `{STANDING_PATH}` can hold settings."


def _needs_no_contract(path: str, settings: Settings) -> bool:
    folder, _, name = path.rpartition("/")
    return (
        any(fnmatchcase(name, pattern) for pattern in _DEPENDENCY_FILES)
        or (folder.rpartition("/")[2] == "requirements" and name.endswith((".txt", ".in")))
        or path.startswith(f"{CONTRACT_FOLDER}/")
        or matches(path, settings.ignore)
    )
