"""Have a base ready before any change to it is checked: its environment, its recipe and its evidence."""

from contextlib import suppress
from dataclasses import replace

from maker_checker.contract.model import Mode
from maker_checker.evidence import NoEvidenceError
from maker_checker.execution.log import RunLog
from maker_checker.git.comparison import compare
from maker_checker.pipeline.check import open_contexts, resolve_rules
from maker_checker.pipeline.plan import plan_projects
from maker_checker.pipeline.registry import CHECKS
from maker_checker.pipeline.request import CheckRequest, Resources


def prepare_base(request: CheckRequest, resources: Resources) -> None:
    """Fill the cache for the request's base, one step at a time. Raises `UserError` and `CancelledError`."""
    request = replace(request, head=request.base)
    comparison = compare(request.repository, request.base, request.head, request.task)
    rules = resolve_rules(comparison.against_tip, request.agreement, (), request.defaults)
    if rules.settings.mode("tests") is Mode.OFF:
        return  # the suite may be one that cannot run here
    plans = plan_projects(comparison.change, rules.settings).projects
    with open_contexts(request, comparison, rules, plans, resources, RunLog()) as contexts:
        for context in contexts:
            if not (context.touched and context.base_installs()):
                continue
            for spec in CHECKS.values():
                is_on = rules.settings.mode(spec.name) is not Mode.OFF
                if spec.prepare and is_on and spec.for_language(context.project.language):
                    with suppress(NoEvidenceError):
                        spec.prepare(context)
