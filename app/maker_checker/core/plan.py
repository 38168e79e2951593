"""Which projects a change touches, and how each side of them is installed and run."""

from dataclasses import dataclass, replace

from maker_checker.core.change import Change, Tree
from maker_checker.core.checks.criteria import result_of
from maker_checker.core.contract.model import CONTRACT_FOLDER, ProjectSettings, Settings
from maker_checker.core.contract.rules import Rules
from maker_checker.core.globs import matches
from maker_checker.core.languages.registry import LANGUAGES, OTHER
from maker_checker.core.project import Folder, Project
from maker_checker.core.report import CheckStatus
from maker_checker.core.results import CheckResult

_PROSE = (".md", ".rst")


@dataclass(frozen=True)
class ProjectPlan:
    base: Project | None
    """None for a project that the change brings."""
    head: Project
    touched: bool = True


def is_ignored(change: Change, settings: Settings) -> bool:
    return bool(change.paths) and not _relevant_paths(change, settings)


def ignored_result(rules: Rules) -> CheckResult:
    """What stands in for all checks when only ignored paths have changed."""
    why = "only ignored paths have changed"
    return CheckResult(
        why,
        CheckStatus.SKIPPED,
        criteria=tuple(result_of(criterion, None).but(evidence=why) for criterion in rules.criteria),
        not_checked=("Nothing was run: every changed path is listed under `ignore:` in the contract.",),
        vouches=True,
        name="criteria",
    )


def plan_projects(change: Change, settings: Settings) -> list[ProjectPlan]:
    plans = [_plan(change, project) for project in settings.projects or (settings.defaults,)]
    paths = _relevant_paths(change, settings)
    touched = [any(map(plan.head.holds, paths)) for plan in plans]
    # A file outside every project may matter to any of them.
    outside = [path for path in paths if not any(plan.head.holds(path) for plan in plans)]
    if not any(touched) or any(not path.endswith(_PROSE) and not _is_contract(path) for path in outside):
        return plans
    return [replace(plan, touched=is_touched) for plan, is_touched in zip(plans, touched, strict=True)]


def _relevant_paths(change: Change, settings: Settings) -> list[str]:
    return [path for path in change.paths if _is_contract(path) or not matches(path, settings.ignore)]


def _is_contract(path: str) -> bool:
    return path.startswith(f"{CONTRACT_FOLDER}/")


def _plan(change: Change, settings: ProjectSettings) -> ProjectPlan:
    old, new = Folder(change.base, settings.path), Folder(change.head, settings.path)
    base_language = _language_of(old)
    language = _language_of(new) if base_language == OTHER else base_language
    head = _project(change.head, language, settings)
    if not old.paths or (language != base_language and not settings.tests):
        return ProjectPlan(None, head)
    base = _project(change.base, language, settings)
    # Each side installs from its own files, but the base says what is run.
    head = replace(head, tests=base.tests or head.tests, has_tests=base.has_tests or head.has_tests)
    return ProjectPlan(base, head)


def _language_of(folder: Tree) -> str:
    declared = (name for name, language in LANGUAGES.items() if language.has_manifest(folder))
    evident = (name for name, language in LANGUAGES.items() if language.has_sources(folder))
    return next(declared, None) or next(evident, OTHER)


def _project(tree: Tree, language: str, settings: ProjectSettings) -> Project:
    folder = Folder(tree, settings.path)
    found = replace(LANGUAGES[language].detect(folder) if language in LANGUAGES else Project(OTHER), path=settings.path)
    named_in_setup = folder.paths & {word.strip("'\"").removeprefix("./") for word in (settings.setup or "").split()}
    return replace(
        found,
        setups=(settings.setup,) if settings.setup else found.setups,
        tests=settings.tests or found.tests,
        has_tests=bool(settings.tests) or found.has_tests,
        types=settings.types,
        env={**found.env, **settings.env},
        services=settings.services,
        preload=settings.preload or found.preload,
        python=settings.python or found.python,
        image=settings.image,
        dependency_files=tuple(sorted(map(found.in_repository, {*found.dependency_files, *named_in_setup}))),
        needs_history=found.needs_history or "git " in f"{settings.setup} {settings.tests}",
    )
