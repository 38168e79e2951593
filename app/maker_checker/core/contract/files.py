"""Where contracts live in a repository."""

import re
from collections.abc import Iterable

from maker_checker.core.contract.model import CONTRACT_FOLDER

STANDING_PATH = f"{CONTRACT_FOLDER}/contract.yml"
SPRINT_FOLDER = f"{CONTRACT_FOLDER}/sprints"

_CONTRACT_FILE = re.compile(rf"({re.escape(CONTRACT_FOLDER)}/(?:contract|sprints/[^/]+))\.ya?ml")


def canonical(path: str) -> str | None:
    """A contract file's path with the ending `.yml`; None for any other file."""
    found = _CONTRACT_FILE.fullmatch(path)
    return f"{found[1]}.yml" if found else None


def spellings(path: str) -> tuple[str, str]:
    stem = path.rpartition(".")[0]
    return f"{stem}.yml", f"{stem}.yaml"


def sprint_paths(paths: Iterable[str]) -> list[str]:
    return sorted({found for path in paths if (found := canonical(path)) and found != STANDING_PATH})


def sprint_name(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]


def misplaced(paths: Iterable[str]) -> list[str]:
    """Files that look meant as contracts, and would silently bind nothing."""
    looks_meant = re.compile(r"\.maker[-_]?checker(/(sprints?/)?[^/]+)?\.ya?ml(\.txt)?", re.IGNORECASE)
    return sorted(path for path in paths if looks_meant.fullmatch(path) and not canonical(path))
