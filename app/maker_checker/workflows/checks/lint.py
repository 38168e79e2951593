from maker_checker.core.checks import lint
from maker_checker.core.checks.diagnostics import base_settings
from maker_checker.core.checks.lint import Lint
from maker_checker.core.results import CheckResult, skipped
from maker_checker.sandbox.runner import Step
from maker_checker.workflows.side import Side
from maker_checker.workflows.trial import Trial


def check_lint(trial: Trial) -> CheckResult:
    old_files, new_files = lint.files_to_lint(trial.change, trial.project)
    if not new_files:
        return skipped("no Python file has changed")
    head = _lint(trial.head, new_files, base_settings(trial.change, lint.SETTINGS_FILES) if trial.base else {})
    base = _lint(trial.base, old_files, {}) if head.diagnostics and old_files and trial.base else Lint(diagnostics=())
    return lint.judge(head, base, trial.change)


def _lint(side: Side, paths: list[str], settings: dict[str, bytes | None]) -> Lint:
    step = Step("python.lint", {"paths": paths, "options": lint.OPTIONS}, files=settings, services=False)
    return side.observe(step, Lint, installed=False)
