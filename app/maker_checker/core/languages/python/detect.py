"""A Python project's install and test commands, from the files that it already has."""

import re
import shlex
from collections.abc import Mapping

from maker_checker.core.change import Tree, text_of
from maker_checker.core.languages.python.layout import is_test_file
from maker_checker.core.languages.python.metadata import Metadata, normalise, requirement_name
from maker_checker.core.project import Project

_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_REQUIREMENTS = re.compile(r"(requirements/[^/]+|(tests?/)?[^/]*requirements[^/]*)\.txt")
_OTHER_INPUTS = re.compile(
    r"(.*/)?([^/]*(requirements|constraints)[^/]*(/[^/]+)?\.(txt|in)|uv\.(lock|toml)|poetry\.lock)"
)
_FOR_TESTS = re.compile(r"test")
_FOR_DEVELOPMENT = re.compile(r"dev|local|\bci\b")
_FOR_RUNNING = re.compile(r"requirements(/(base|common|main|prod\w*))?\.txt")
_VERSION_FROM_GIT = re.compile(r"\bgit\b|scm|vcs|versioneer|versioningit|\bpbr\b|dynamic.versioning|dunamai")


def has_manifest(folder: Tree) -> bool:
    return any(name in folder.paths for name in _BUILD_FILES) or any(map(_REQUIREMENTS.fullmatch, folder.paths))


def has_sources(folder: Tree) -> bool:
    return any(path.endswith(".py") and (path.count("/") < 2 or path.startswith("src/")) for path in folder.paths)


def detect(folder: Tree) -> Project:
    metadata = Metadata(folder)
    has_tests = any(map(is_test_file, folder.paths))
    return Project(
        language="python",
        setups=_setups(metadata),
        tests="python -m pytest" if has_tests else None,
        has_tests=has_tests,
        python=metadata.requires_python,
        dependency_files=tuple(path for path in folder.paths if path in _BUILD_FILES or _OTHER_INPUTS.fullmatch(path)),
        needs_history=any(_VERSION_FROM_GIT.search(text_of(folder, name)) for name in _BUILD_FILES),
    )


def _setups(metadata: Metadata) -> tuple[str, ...]:
    files = {
        path: text_of(metadata.folder, path).splitlines()
        for path in sorted(metadata.folder.paths)
        if _REQUIREMENTS.fullmatch(path)
    }
    extras = _for_tests(metadata.extras)
    rest = [word for group in _for_tests(metadata.groups) for word in ("--group", group)]
    rest += [
        word for path in files if _FOR_RUNNING.fullmatch(path) or path in _for_tests(files) for word in ("-r", path)
    ]
    ways = [["-e", f".[{','.join(extras)}]" if extras else "."]] if metadata.is_package else []
    if "project" in metadata.pyproject and "build-system" not in metadata.pyproject:
        ways.append(["-r", "pyproject.toml", *(word for extra in extras for word in ("--extra", extra))])
    return tuple(shlex.join(["uv", "pip", "install", *way, *rest, "pytest"]) for way in ways or [[]])


def _for_tests(sets: Mapping[str, list[str]]) -> list[str]:
    """Of some named sets of requirements, those that the tests are likely to need."""
    named = [name for name in sets if _FOR_TESTS.search(normalise(name))]
    with_pytest = [name for name, entries in sets.items() if "pytest" in map(requirement_name, entries)]
    return named or with_pytest[:1] or [name for name in sets if _FOR_DEVELOPMENT.search(normalise(name))]
