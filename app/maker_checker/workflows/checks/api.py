from maker_checker.core.checks.api import scope
from maker_checker.core.checks.api.differences import Sides
from maker_checker.core.checks.api.evidence import Api, Reference, References, Resolved
from maker_checker.core.checks.api.judge import judge, relevant
from maker_checker.core.contract.model import Mode
from maker_checker.core.languages.python.layout import Layout, layout_of
from maker_checker.core.languages.python.metadata import Metadata
from maker_checker.core.languages.python.published import is_published
from maker_checker.core.project import Folder
from maker_checker.core.results import CheckResult, skipped
from maker_checker.sandbox.runner import Step
from maker_checker.workflows.checks.broken_base import unless_base_is_broken
from maker_checker.workflows.side import Side
from maker_checker.workflows.trial import Trial, confirming


def check_api(trial: Trial) -> CheckResult:
    change, project, base_side = trial.change, trial.project, trial.base
    if not base_side:
        return skipped("the project is new")
    base_layout, head_layout = layout_of(change.base, project), layout_of(change.head, project)
    library = is_published(Metadata(Folder(change.base, project.path)))
    modules = scope.modules_to_compare(change, base_layout, library=library)
    if not modules:
        return skipped("no name or signature has changed")

    def look(attempt: int) -> CheckResult:
        step = Step("python.api", {"modules": modules, "roots": base_layout.roots, "with_docs": library})
        base = base_side.observe(step, Api, attempt=attempt)
        names = {module: list(surface.members) for module, surface in base.modules.items()}
        step = Step("python.api", {"modules": modules, "roots": head_layout.roots, "names": names})
        head = trial.head.observe(step, Api, attempt=attempt)
        sides = Sides(base, head, base_layout, head_layout, change, project, library)
        references = _references(trial.head, sides)
        on_head = _resolve(trial.head, sorted({reference.target for reference in references}), head_layout, attempt)
        on_base = _resolve(base_side, sorted(on_head.missing), base_layout, attempt)
        return judge(sides, modules, references, on_head, on_base)

    return unless_base_is_broken(trial, "api", lambda: confirming(look))


def broken_promises(trial: Trial) -> list[str]:
    """The dotted names over which this check blocks."""
    findings = check_api(trial).findings if trial.rules.settings.mode("api") is Mode.ON else ()
    return [finding.subject for finding in findings if finding.blocking]


def _references(head: Side, sides: Sides) -> list[Reference]:
    if not (words := sides.gone_words()):
        return []
    files = scope.files_that_may_refer(sides.change, sides.project, sides.head_layout)
    step = Step("python.references", {"words": words, "files": files}, services=False)
    return relevant(head.observe(step, References).references, sides)


def _resolve(side: Side, names: list[str], layout: Layout, attempt: int) -> Resolved:
    step = Step("python.resolve", {"names": names, "roots": layout.roots})
    return side.observe(step, Resolved, attempt=attempt) if names else Resolved(missing={})
