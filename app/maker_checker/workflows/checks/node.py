"""The checks of a JavaScript or TypeScript project."""

from dataclasses import replace
from functools import partial

from maker_checker.core.checks import node_uses
from maker_checker.core.checks.node_uses import Tried
from maker_checker.core.contract.model import Mode
from maker_checker.core.languages.node import criteria
from maker_checker.core.languages.node.test_habits import NODE_HABITS
from maker_checker.core.languages.node.uses import Uses, touched_packages, uses_in_repository, uses_of_tarballs
from maker_checker.core.results import CheckResult, skipped
from maker_checker.sandbox.runner import Step
from maker_checker.workflows.checks.support import Support
from maker_checker.workflows.checks.tampering import check_tampering
from maker_checker.workflows.checks.tests import check_tests
from maker_checker.workflows.checks.types import check_node_types
from maker_checker.workflows.side import Side
from maker_checker.workflows.trial import Trial, confirming


def check_entry_points(trial: Trial) -> CheckResult:
    uses = uses_in_repository(trial.head.tree, trial.project)
    if not uses.by_label:
        return skipped("the project has no entry point that Node loads")

    def look(attempt: int) -> CheckResult:
        head = _load(trial.head, attempt)
        base = _load(trial.base, attempt) if trial.base and head.failing else None
        return node_uses.judge("imports", uses, head, base)

    return confirming(look)


def check_tarballs(trial: Trial) -> CheckResult:
    names = touched_packages(trial.change, trial.project)
    uses = uses_of_tarballs(trial.head.tree, trial.project, names)
    base_uses = uses_of_tarballs(trial.base.tree, trial.base.project, names) if trial.base else Uses()
    gone = node_uses.withdrawn(uses, base_uses)
    if not uses.by_label and not gone:
        return skipped("no published package has changed")

    def look(attempt: int) -> CheckResult:
        head = _pack(trial.head, uses, attempt)
        base = _pack(trial.base, base_uses, attempt) if trial.base and (gone or head.failing) else None
        result = node_uses.judge("package", uses, head, base, _blocked_by_imports(trial, head))
        removed = node_uses.withdrawals(gone, base, trial.change) if base else ()
        return replace(result, findings=(*result.findings, *removed))

    return confirming(look)


def _load(side: Side, attempt: int) -> Tried:
    step = Step("node.imports", uses_in_repository(side.tree, side.project).request)
    return side.observe(step, Tried, attempt=attempt)


def _pack(side: Side, uses: Uses, attempt: int) -> Tried:
    if not uses.by_label:
        return Tried(failures={})
    return side.observe(Step("node.package", uses.request, downloads=True), Tried, attempt=attempt)


def _blocked_by_imports(trial: Trial, packed: Tried) -> set[str]:
    """An entry point that is broken in the repository too is one defect, and not two."""
    if not packed.failing or trial.rules.settings.mode("imports") is not Mode.ON:
        return set()
    blocked = {finding.subject for finding in check_entry_points(trial).findings if finding.blocking}
    return set(_load(trial.head, 0).failing) if blocked else set()


NODE = Support(
    {
        "tests": check_tests,
        "package": check_tarballs,
        "types": check_node_types,
        "tampering": partial(check_tampering, habits=NODE_HABITS),
        "imports": check_entry_points,
    },
    criteria.lookup_facts,
)
