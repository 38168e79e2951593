"""Run all checks of a change side by side. Each waits only for the evidence that it needs, and for a free slot."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import partial

from maker_checker.checks import CheckSpec
from maker_checker.contract.model import Mode, Settings
from maker_checker.evidence import NoEvidenceError
from maker_checker.execution.context import CheckContext
from maker_checker.execution.slots import OWNER, Owner
from maker_checker.pipeline.registry import CHECKS
from maker_checker.pipeline.request import CheckRequest
from maker_checker.report import Finding
from maker_checker.value import Value
from maker_checker.verdict.results import CheckResult, skipped, switched_off, without_evidence

CHECKS_AT_ONCE = 32
"""Most of them only wait. `execution/slots.py` limits what runs."""


class Costs(Value):
    seconds: dict[str, float]
    """How long the steps of each check ran last time."""


def run_checks(
    contexts: Sequence[CheckContext],
    request: CheckRequest,
    on_blocked: Callable[[CheckResult], None] = lambda _result: None,
) -> list[CheckResult]:
    """First the prerequisites, then the checks of the whole repository and those of each project that installs.

    `on_blocked` is given each result that has blocking findings, as soon as it is known.
    """
    cache = (contexts[0].base or contexts[0].head).environment.storage.cache
    costs = cache.load("costs", Costs) or Costs(seconds={})
    scheduler = _Scheduler(contexts[0].rules.settings, request.progress, on_blocked, costs)
    specs = sorted(
        (spec for spec in CHECKS.values() if spec.is_wanted(scheduler.settings)), key=lambda spec: -spec.cost
    )
    wanted = [
        (spec, context)
        for context in contexts
        for spec in specs
        if context.touched and spec.for_language(context.project.language)
    ]
    pool = ThreadPoolExecutor(CHECKS_AT_ONCE)
    try:
        first = [pool.submit(scheduler.on_project, spec, context) for spec, context in wanted if spec.prerequisite]
        results = [future.result() for future in first]
        wanted = [(s, c) for s, c in wanted if not s.prerequisite and c.head.environment.install().succeeded]
        previews = [pool.submit(scheduler.preview, spec, context) for spec, context in wanted if spec.preview]
        of_repository = [
            pool.submit(scheduler.timed, s, ".", partial(s.run_once, contexts)) for s in specs if s.run_once
        ]
        of_projects = [pool.submit(scheduler.on_project, spec, context) for spec, context in wanted]
        results += [future.result() for future in (*of_repository, *of_projects)]
        for future in previews:
            future.result()
    except KeyboardInterrupt:
        request.cancel.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
    cache.store("costs", Costs(seconds=costs.seconds | scheduler.seconds), request.cancel, anew=True)
    return results


@dataclass(frozen=True)
class _Scheduler:
    settings: Settings
    progress: Callable[[str], None]
    on_blocked: Callable[[CheckResult], None]
    costs: Costs
    seconds: dict[str, float] = field(default_factory=dict)

    def on_project(self, spec: CheckSpec, context: CheckContext) -> CheckResult:
        """A check runs once: when its turn comes, or earlier if another needs its findings."""

        def check() -> CheckResult:
            run = spec.for_language(context.project.language)
            assert run
            why = spec.skip(context)
            return skipped(why) if why else run(replace(context, blocked=self._blocked(spec, context)))

        return context.memo.get(f"check {spec.name}", lambda: self.timed(spec, context.project.path, check))

    def preview(self, spec: CheckSpec, context: CheckContext) -> None:
        if spec.preview and self.settings.mode(spec.name) is Mode.ON:
            with suppress(NoEvidenceError):
                if (result := _run_for(Owner(math.inf), partial(spec.preview, context))).blocks:
                    self.on_blocked(replace(result, name=spec.name, project=context.project.path))

    def _blocked(self, spec: CheckSpec, context: CheckContext) -> tuple[Finding, ...]:
        earlier = (CHECKS[name] for name in spec.after if self.settings.mode(name) is Mode.ON)
        results = (self.on_project(other, context) for other in earlier if other.for_language(context.project.language))
        return tuple(finding for result in results for finding in result.findings if finding.blocking)

    def timed(self, spec: CheckSpec, project: str, check: Callable[[], CheckResult]) -> CheckResult:
        started, label = time.monotonic(), spec.name if project == "." else f"{spec.name} in {project}"
        priority = math.inf if spec.runs_first else self.costs.seconds.get(spec.name, spec.cost)
        owner = Owner(priority, partial(self.progress, label))
        if self.settings.mode(spec.name) is Mode.OFF and not spec.prerequisite:
            result = switched_off(spec.name)
        else:
            self.progress(label)
            try:
                result = _run_for(owner, check)
            except NoEvidenceError as error:
                result = without_evidence(spec.name, error, CHECKS)
        if owner.seconds:
            self.seconds[spec.name] = max(owner.seconds, self.seconds.get(spec.name, 0))
        result = replace(result, name=spec.name, project=project, seconds=time.monotonic() - started)
        if result.blocks:
            self.on_blocked(result)
        return result


def _run_for(owner: Owner, work: Callable[[], CheckResult]) -> CheckResult:
    context = copy_context()
    context.run(OWNER.set, owner)
    return context.run(work)
