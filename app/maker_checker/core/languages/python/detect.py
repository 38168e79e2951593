"""A Python project's install and test commands, from the files that it already has."""

import posixpath
import re
import shlex
from collections.abc import Mapping

from maker_checker.core.change import Tree, text_of
from maker_checker.core.languages.python.interpreter import wanted_python
from maker_checker.core.languages.python.layout import has_manifest, is_own_code, manage_script, source_roots
from maker_checker.core.languages.python.metadata import Metadata, normalise, requirement_name
from maker_checker.core.languages.python.needs import Needs, file_for_running, lines_of, needs_of
from maker_checker.core.languages.python.optional import extra_providing
from maker_checker.core.languages.python.pytest_settings import helpers_for, imported_by, plugins_for
from maker_checker.core.languages.python.setups import Setups, is_installed
from maker_checker.core.languages.python.suite import Suite
from maker_checker.core.languages.python.workspace import used_paths, workspace_of
from maker_checker.core.project import Folder, Project

__all__ = ["detect", "has_manifest", "has_sources"]

_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_OTHER_INPUTS = re.compile(
    r"(.*/)?([^/]*(requirements|constraints)[^/]*(/[^/]+)?\.(txt|in|pip)|uv\.(lock|toml)|(poetry|Pipfile)\.lock)"
)
_VERSION_FROM_GIT = re.compile(
    r"""["'`]git\b|scm|vcs|versioneer|versioningit|\bpbr\b|dynamic.versioning|dunamai|git.vers"""
)
_BUILDS_RUST = re.compile(r"maturin|setuptools.rust")
_SET_BY_SANDBOX = ("PATH", "HOME", "VIRTUAL_ENV", "COVERAGE_FILE", "COVERAGE_PROCESS_START")


def has_sources(folder: Tree) -> bool:
    return any(path.endswith(".py") and not path.startswith(".") and is_own_code(path) for path in folder.paths)


def detect(folder: Folder) -> Project:
    metadata, workspace = Metadata(folder), workspace_of(folder)
    suite = Suite(metadata)
    needs = needs_of(metadata, suite.tox)
    running = file_for_running(metadata)
    lines = [*metadata.dependencies, *(lines_of(metadata, running) if running else ())]
    declared = needs.names | set(map(requirement_name, lines))
    tests = suite.command(declared)
    runner = ["pytest", *(name for name in _unlisted(metadata, suite, needs, tests) if name not in declared)]
    inputs = [path for path in folder.paths if path in _BUILD_FILES or _OTHER_INPUTS.fullmatch(path)]
    used = used_paths(folder, workspace)
    elsewhere = [*used, *(f"{path}/pyproject.toml" for path in [*used, *(workspace.members if workspace else ())])]
    builds = "\n".join(text_of(folder, name) for name in _BUILD_FILES)
    setups = Setups(metadata, needs, runner, in_workspace=workspace is not None).commands()
    return Project(
        language="python",
        setups=(*_with_static_files(setups[0], folder), *setups),
        tests=tests,
        has_tests=tests is not None,
        env=_variables(metadata, suite, tests),
        preload=_django_preload(suite.django_settings) if suite.django_settings else None,
        python=wanted_python(metadata),
        dependency_files=(*inputs, *(folder.from_tree(path) for path in elsewhere if _is_input(path, folder))),
        needs_history=bool(_VERSION_FROM_GIT.search(builds)),
        uses=tuple(used),
        watched=() if has_manifest(folder) else ("**/*.py",),
        builds_rust=bool(_BUILDS_RUST.search(builds)),
    )


def _is_input(path: str, folder: Folder) -> bool:
    return posixpath.normpath(path) in folder.tree.paths and not path.endswith((".md", ".rst", ".py"))


def _unlisted(metadata: Metadata, suite: Suite, needs: Needs, tests: str | None) -> list[str]:
    """What the tests need beyond the project's lists. Their imports count only if there is no list to keep right."""
    found = plugins_for(suite.settings or {})
    if suite.django_settings and "pytest" in (tests or ""):
        found.append("pytest-django")
    if not needs.names and tests:
        own = {part.removesuffix(".py") for path in metadata.folder.paths for part in path.split("/")[:2]}
        extras = {extra_providing(module, metadata) for module in imported_by(suite.code) - own}
        found += [line for extra in sorted(filter(None, extras)) for line in metadata.extras[extra]]
        # A library could stand in for a dependency that the change drops; only for a package does `package` see that.
        found += helpers_for(suite.code, own, libraries=is_installed(metadata))
    return [name for name in dict.fromkeys(found) if requirement_name(name) != normalise(metadata.name)]


def _variables(metadata: Metadata, suite: Suite, tests: str | None) -> Mapping[str, str]:
    env = {name: value for name, value in suite.tox.env.items() if name not in _SET_BY_SANDBOX}
    if suite.django_settings and "pytest" in (tests or "") and "django_settings_module" not in (suite.settings or {}):
        env["DJANGO_SETTINGS_MODULE"] = suite.django_settings
    roots = [root for root in source_roots(metadata) if root != "."]
    by_manage = manage_script(metadata.folder) and "manage.py" in (tests or "")
    if roots and not is_installed(metadata) and not by_manage:
        env.setdefault("PYTHONPATH", ":".join(roots))
    return env


def _with_static_files(setup: str, folder: Folder) -> list[str]:
    """With a manifest of static files, a Django site renders no page until they are collected."""
    manage = manage_script(folder)
    settings = (path for path in folder.paths if re.search(r"(^|/)settings(/\w+)?\.py$", path))
    if manage and any("ManifestStaticFilesStorage" in text_of(folder, path) for path in settings):
        return [f"{setup} && python {shlex.quote(manage)} collectstatic --noinput"]
    return []


def _django_preload(settings: str) -> str:
    return f"import os, django; os.environ.setdefault('DJANGO_SETTINGS_MODULE', {settings!r}); django.setup()"
