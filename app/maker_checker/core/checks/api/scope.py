"""Which modules and files the comparison has to look at."""

import re

from maker_checker.core.change import Change, FileChange
from maker_checker.core.languages.python.layout import Layout
from maker_checker.core.languages.python.outline import outlines
from maker_checker.core.languages.python.published import is_public_module
from maker_checker.core.project import Project

MOST_MODULES_WHOLE = 200
"""Up to this size all of a library's public modules are compared, since they inherit from those that changed."""

_SETTINGS = re.compile(r"(\.(toml|cfg|ini|ya?ml|sh|service|conf)|(^|/)(Procfile|Dockerfile|Makefile))$")
_INERT = re.compile(r"(^|/)(mkdocs\.ya?ml|\.?mypy\.ini|\.?ruff\.toml|(releasenotes|changelog|news|cassettes)[^/]*/.*)$")


def modules_to_compare(change: Change, base: Layout, *, library: bool) -> list[str]:
    """Empty if no edit can take anything away."""
    by_path = {path: name for name, path in base.modules.items()}
    changed = [by_path[f.old_path] for f in change.files if f.old_path in by_path and _may_take_away(f, change)]
    if not changed:
        return []
    wanted = {name.rsplit(".", depth)[0] for name in changed for depth in range(name.count(".") + 1)}
    if library and len(base.modules) <= MOST_MODULES_WHOLE:
        wanted |= set(filter(is_public_module, base.modules))
    return sorted(wanted & base.modules.keys())


def _may_take_away(file: FileChange, change: Change) -> bool:
    both = outlines(file, change)
    return both is None or both[0] != both[1]


def files_that_may_refer(change: Change, project: Project, layout: Layout) -> dict[str, str]:
    """Each with the package that its relative imports start from."""
    paths = [path for path in sorted(change.head.paths) if project.holds(path) and not _INERT.search(path)]
    paths = [path for path in paths if path.endswith(".py") or _SETTINGS.search(path)]
    return {path: _package(path, project, layout) for path in paths if not path.startswith(".maker-checker/")}


def _package(path: str, project: Project, layout: Layout) -> str:
    folder = path.rpartition("/")[0] + "/"
    roots = [f"{project.in_repository(root)}/" for root in (*layout.roots, ".")]
    inside = next((folder.removeprefix(root) for root in roots if folder.startswith(root)), folder)
    return inside.strip("/").replace("/", ".")
