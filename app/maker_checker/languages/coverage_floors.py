"""Find the least coverage that a project's own settings demand."""

import re
from collections import Counter
from collections.abc import Iterable

from maker_checker.change import Tree, text_of
from maker_checker.languages.project import Project

SETTINGS_FILE = re.compile(r"(\.(toml|cfg|ini|json|ya?ml|sh)|rc|Makefile|\.config\.[cm]?[jt]s)$")
FLOOR = re.compile(r"""(under|lines|statements|branches|functions)["']?[ =:]+["']?(\d+(?:\.\d+)?)""")
_HAS_FLOOR = re.compile(r"(?i)fail[-_]under|threshold|check-?coverage")
_LOCK_FILE = re.compile(r"-lock\.\w+$")


def floors_in(texts: Iterable[str]) -> Counter[tuple[str, float]]:
    return Counter((kind, float(n)) for text in texts if _HAS_FLOOR.search(text) for kind, n in FLOOR.findall(text))


def has_floor(tree: Tree, project: Project) -> bool:
    paths = (path for path in tree.paths if project.holds(path) and SETTINGS_FILE.search(path))
    texts = (text_of(tree, path) for path in paths if not _LOCK_FILE.search(path))
    return bool(floors_in([project.tests or "", *texts]))
