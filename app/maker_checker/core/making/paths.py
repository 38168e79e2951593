"""Which paths the Maker may write, and how a new one is made to work on every system."""

import re
import unicodedata
from collections.abc import Collection

from maker_checker.core.contract.model import CONTRACT_FOLDER
from maker_checker.core.languages.node import layout as node
from maker_checker.core.languages.others import ECOSYSTEMS
from maker_checker.core.languages.python import layout as python

_GIT = re.compile(r"(^|/)(\.git|git~1)(/|$)|(^|/)\.gitmodules$", re.IGNORECASE)
_CONTRACTS = re.compile(rf"{re.escape(CONTRACT_FOLDER)}(/|$)", re.IGNORECASE)
_WORKFLOWS = re.compile(
    r"(\.github/(workflows|actions)|\.circleci|\.gitlab-ci\.yml|((\.github|docs)/)?CODEOWNERS)(/|$)", re.IGNORECASE
)
_TEST_FOLDER = re.compile(
    r"(^|/)((unit_?|integration_?)?tests?|test_?data|__(tests|mocks|snapshots)__)/", re.IGNORECASE
)
_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)\d)(\.|$)", re.IGNORECASE)
_NOT_ON_WINDOWS = '<>:"\\|?*'


def off_limits(path: str) -> str | None:
    """Why the Maker may not touch this path."""
    if _GIT.search(path):
        return "git's own files are not the Maker's to change"
    if _CONTRACTS.match(path):
        return "the contracts are frozen"
    if _WORKFLOWS.match(path):
        return "workflows and code owners are not the Maker's to change"
    return "the Maker writes code, not tests" if _is_test(path) else None


def portable(path: str, folders: Collection[str] = ()) -> str:
    """The path as Windows and macOS can check it out too. The `folders` that exist already keep their names."""
    cleaned: list[str] = []
    for name in path.split("/"):
        cleaned.append(name if "/".join([*cleaned, name]) in folders else _portable_name(name))
    return "/".join(cleaned)


def _portable_name(name: str) -> str:
    letters = ("_" if c in _NOT_ON_WINDOWS or unicodedata.category(c) in ("Cc", "Cf", "Cs") else c for c in name)
    name = "".join(letters).lstrip(" ").rstrip(" .") or "_"
    return f"_{name}" if _DEVICE.match(name) else name


def _is_test(path: str) -> bool:
    """Each language's names count for its own files alone: `spec.js` is a test, and `spec.py` is not."""
    suffix = path.rpartition(".")[2]
    return (
        bool(_TEST_FOLDER.search(path))
        or python.is_test_code(path)
        or ((node.is_source(path) or suffix == "snap") and node.is_test_code(path))
        or any(suffix in other.suffixes.split(",") and re.search(other.test_files, path) for other in ECOSYSTEMS)
    )
