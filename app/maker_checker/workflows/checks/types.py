from collections.abc import Callable
from dataclasses import replace

from maker_checker.core.checks import types
from maker_checker.core.checks.diagnostics import base_settings
from maker_checker.core.checks.types import TypeCheck, TypeRun
from maker_checker.core.languages.node import tsc
from maker_checker.core.languages.python import mypy
from maker_checker.core.results import CheckResult, skipped
from maker_checker.sandbox.runner import Step
from maker_checker.workflows.checks.broken_base import unless_base_is_broken
from maker_checker.workflows.side import Side
from maker_checker.workflows.trial import Trial, confirming

_PLAIN_COMMAND = Step("command")
_NO_MYPY = "the project is neither configured for a type checker nor annotated"
_NO_TSC = "the project has no `tsconfig.json`, or does not depend on TypeScript"
_NO_COMMAND = "the contract names no `types` command"


def check_python_types(trial: Trial) -> CheckResult:
    ruling = trial.base or trial.head
    step = Step("python.types", keeps_notes=True)
    return compare_types(trial, lambda side: mypy.type_check(ruling.tree, side.tree, side.project), _NO_MYPY, step)


def check_node_types(trial: Trial) -> CheckResult:
    ruling = trial.base or trial.head
    return compare_types(trial, lambda side: tsc.type_check(ruling.tree, side.tree, side.project), _NO_TSC)


def check_contract_types(trial: Trial) -> CheckResult:
    command = trial.project.types
    return compare_types(trial, lambda _side: TypeCheck(command, True, ()) if command else None, _NO_COMMAND)


def compare_types(
    trial: Trial, check_of: Callable[[Side], TypeCheck | None], why_none: str, step: Step = _PLAIN_COMMAND
) -> CheckResult:
    check = check_of(trial.head)
    if check is None:
        return skipped(why_none)
    settings = base_settings(trial.change, check.settings_files) if trial.base else {}
    if not check.finds_settings:
        settings = {path: text for path, text in settings.items() if text is not None}
    head_step = replace(step, request={"command": check.command}, files=settings)

    def look(attempt: int) -> CheckResult:
        head = trial.head.observe(head_step, TypeRun, attempt=attempt)
        base = None
        if not head.succeeded and trial.base and (base_check := check_of(trial.base)):
            base = trial.base.observe(Step(step.name, {"command": base_check.command}), TypeRun, attempt=attempt)
        return types.judge(head, base, check, trial.project, trial.change)

    return unless_base_is_broken(trial, "types", lambda: confirming(look))
