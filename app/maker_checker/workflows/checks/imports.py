from maker_checker.core.checks import imports
from maker_checker.core.checks.imports import Imports
from maker_checker.core.languages.python.dependents import dependents
from maker_checker.core.languages.python.layout import layout_of
from maker_checker.core.results import CheckResult, skipped
from maker_checker.sandbox.runner import Step
from maker_checker.workflows.trial import Trial, confirming


def check_imports(trial: Trial) -> CheckResult:
    change, project = trial.change, trial.project
    layout, base_layout = layout_of(change.head, project), layout_of(change.base, project)
    modules = imports.changed_modules(change, layout) + dependents(change, base_layout, layout)
    if not modules:
        return skipped("no module has changed")

    def look(attempt: int) -> CheckResult:
        step = Step("python.imports", {"modules": modules, "roots": layout.roots})
        head = trial.head.observe(step, Imports, attempt=attempt)
        failing = [module for module in modules if head.modules.get(module)]
        before = imports.counterparts(failing, layout, base_layout, change)
        step = Step("python.imports", {"modules": sorted(set(before.values())), "roots": base_layout.roots})
        base = trial.observe_base(step, Imports, attempt=attempt) if before else None
        on_base = {module: base.modules.get(name) for module, name in before.items()} if base else {}
        return imports.judge(modules, head, on_base, project, change)

    return confirming(look)
