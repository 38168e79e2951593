from collections.abc import Callable

from maker_checker.core.checks import types
from maker_checker.core.checks.diagnostics import base_settings
from maker_checker.core.checks.types import TypeCheck, TypeRun
from maker_checker.core.languages.node import tsc
from maker_checker.core.languages.python import mypy
from maker_checker.core.results import CheckResult, skipped
from maker_checker.sandbox.runner import Step
from maker_checker.workflows.side import Side
from maker_checker.workflows.trial import Trial, confirming


def check_python_types(trial: Trial) -> CheckResult:
    ruling = trial.base or trial.head
    return compare_types(trial, "python.types", lambda side: mypy.type_check(ruling.tree, side.tree, side.project))


def check_node_types(trial: Trial) -> CheckResult:
    ruling = trial.base or trial.head
    if not tsc.type_check(ruling.tree, trial.head.tree, trial.project):
        return skipped("the project has no `tsconfig.json`, or does not depend on TypeScript")
    return compare_types(trial, "command", lambda side: tsc.type_check(ruling.tree, side.tree, side.project))


def check_contract_types(trial: Trial) -> CheckResult:
    command = trial.project.types
    return compare_types(trial, "command", lambda _side: TypeCheck(command, True, ()) if command else None)


def compare_types(trial: Trial, step: str, check_of: Callable[[Side], TypeCheck | None]) -> CheckResult:
    check = check_of(trial.head)
    if check is None:
        return skipped("the project is neither configured for a type checker nor annotated")
    settings = base_settings(trial.change, check.settings_files) if trial.base else {}
    if not check.finds_settings:
        settings = {path: text for path, text in settings.items() if text is not None}
    head_step = Step(step, {"command": check.command}, files=settings, keeps_notes=step == "python.types")

    def look(attempt: int) -> CheckResult:
        head = trial.head.observe(head_step, TypeRun, attempt=attempt)
        base = None
        if not head.succeeded and trial.base and (base_check := check_of(trial.base)):
            base = trial.base.observe(Step(step, {"command": base_check.command}), TypeRun, attempt=attempt)
        return types.judge(head, base, check, trial.project, trial.change)

    return confirming(look)
