"""What the pipeline and the checks need to know about a programming language. Each language has a folder here."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from maker_checker.change import Change, Tree
from maker_checker.contract.model import Criterion
from maker_checker.evidence import Step
from maker_checker.languages.deployment import Deployment
from maker_checker.languages.instrumentation import Instrumentation
from maker_checker.languages.project import Folder, Project
from maker_checker.languages.results import TestResult, TypeRun
from maker_checker.verdict.observations import Observations


@dataclass(frozen=True)
class InlineTests:
    """How to split a file that holds both code and its tests."""

    tests: Callable[[str], str]
    code: Callable[[str], str]
    """The text without its tests, with every other line in its place."""

    def combine(self, code_from: str, tests_from: str) -> str:
        tests = self.tests(tests_from)
        return code_from if tests == self.tests(code_from) else f"{self.code(code_from)}\n{tests}"


@dataclass(frozen=True)
class TestSyntax:
    """How to read and edit the source of tests, without running it."""

    is_source: Callable[[str], bool]
    """Whether a path holds code of this language."""
    is_support: Callable[[str], bool]
    """Whether a path serves the tests: helpers, fixtures, data. A file that holds a test is known by its results."""
    configures_tests: Callable[[str, str, str], bool]
    """Given a path with its old and new text, whether the edit may alter which tests run, or how."""
    source_of: Callable[[str, TestResult], str]
    """Given the text of a test's file, the test's own source; empty if it cannot be found."""
    definitions: Callable[[str], Mapping[str, str]]
    """Given a file's text, the source of each function, class and constant, by its plain name."""
    missing_name: Callable[[TestResult], str | None]
    """The name or module that a failure says does not exist."""
    runner_signs: re.Pattern[str]
    """Finds the names and strings by which code can tell that a test runner is present."""
    parses: Callable[[str], bool]
    with_trap: Callable[[str, int], str | None]
    """Given a file's text and a line, the text in which reaching that line's statement fails the test."""
    with_optional_imports: Callable[[str], str] = str
    """A test file's text, changed so that it still loads when a name that it imports is gone."""
    with_canary: Callable[[str, TestResult], tuple[str, str] | None] = lambda _text, _test: None
    """Given a test file's text and a test in it, the text with a test that must fail, and that test's id."""
    test_file_name: re.Pattern[str] = re.compile(r"(?i)test|spec|check")
    """Finds a sign in a file's name that it is for tests, and not code with examples in it."""
    without_items: Callable[[str, Collection[int]], str] | None = None
    """For a compiled language: a file's text without the functions and imports that cover some lines."""
    inline_tests: InlineTests | None = None


@dataclass(frozen=True)
class TypeCheck:
    """How one revision of a project is type-checked."""

    command: str
    configured: bool
    """False if the project is only annotated, and may never have been meant to satisfy this checker."""
    settings_files: Collection[str]
    finds_settings: bool = True
    """False if the checker reads only the files that it is pointed to, so that a new one cannot loosen anything."""


class CriterionTest(TypedDict):
    test: str
    imports: Sequence[str]
    trace: bool


def tests_of(criteria: Sequence[Criterion]) -> list[CriterionTest]:
    """`test:` criteria as the runner takes them."""
    return [{"test": c.statement, "imports": c.imports, "trace": c.traced} for c in criteria]


class RunTypeCheck(Step[TypeRun], module="command"):
    command: str


@dataclass(frozen=True)
class TypeChecker:
    find: Callable[[Tree, Tree, Project], TypeCheck | None]
    """Given the tree whose settings apply, and the tree to check. None if the project has no type check."""
    why_none: str
    step: Callable[[str], Step[TypeRun]] = RunTypeCheck


def compiler(command: str) -> TypeChecker:
    """The type check of a compiled language, which is to compile it."""
    return TypeChecker(lambda _settings, _tree, project: TypeCheck(project.types or command, True, ()), "")


@dataclass(frozen=True, kw_only=True)
class Language:
    name: str
    has_manifest: Callable[[Tree], bool]
    """Whether a file at the top of the folder declares a project."""
    has_sources: Callable[[Tree], bool]
    """Whether the folder is a project of this language even with no manifest."""
    detect: Callable[[Folder], Project]
    """The project's defaults, with paths from the folder."""
    type_checker: TypeChecker
    programs: re.Pattern[str] | None = None
    """Finds this language's tools in a contract's commands."""
    tests_on_head: Callable[[Project, Project, Change], str | None] = lambda base, _head, _change: base.tests
    """Given the base and the head, the base's test command as it applies to the head."""
    tests_step_by_step: Callable[[Project, Tree], str | None] = lambda _project, _tree: None
    """The test command as a list of its steps, if it runs a script that has several."""
    test_syntax: TestSyntax | None = None
    """None if its test runners give no result for each test."""
    instrumentation: Instrumentation | None = None
    """How to see which changed lines the tests run, and how to mutate them."""
    criteria_step: Callable[[Sequence[Criterion], Tree, Project, Change], Step[Observations]] | None = None
    """The step that evaluates `test:` criteria, if the language has one."""
    deployment: Callable[[Folder, Project], Deployment] = lambda _folder, _project: Deployment()
    """How the project is built and started, if it is an application."""
    virtual_env: bool = True
    """Whether a project gets a Python virtual environment, into which its commands may install."""
    compiles: bool = False
    """Whether its install compiles the project, so that the base's install can never serve the head."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Set for an installed project. `{home}` stands for a folder that lasts from the install to the later steps."""
    registry_hosts: tuple[str, ...] = ()
    """What an install may reach besides the operator's registries, which the sandbox reads from pip, uv and npm."""
    download_caches: Mapping[str, str] = field(default_factory=dict)
    """For each variable that tells an installer where to keep its downloads, a folder's name."""
    tool_caches: Mapping[str, str] = field(default_factory=dict)
    """The same for tools whose cache is kept from one push of a change to the next."""
