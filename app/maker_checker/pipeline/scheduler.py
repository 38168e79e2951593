"""Run all checks of a change side by side. Each waits only for the evidence that it needs, and for a free slot."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Self

from maker_checker.checks import CheckSpec
from maker_checker.contract.model import Mode, Settings
from maker_checker.evidence import NoEvidenceError
from maker_checker.execution.cache import CacheFolder
from maker_checker.execution.context import CheckContext
from maker_checker.execution.revision import Revision
from maker_checker.execution.slots import FIRST, Owner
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


class Scheduler:
    """Leaving its block waits for the steps that still run."""

    def __init__(self, settings: Settings, request: CheckRequest, on_blocked: Callable[[CheckResult], None]) -> None:
        """`on_blocked` is given each result that has blocking findings, as soon as it is known."""
        self._settings, self._request, self._on_blocked = settings, request, on_blocked
        self._specs = sorted((s for s in CHECKS.values() if s.is_wanted(settings)), key=lambda spec: -spec.cost)
        self._pool = ThreadPoolExecutor(CHECKS_AT_ONCE)
        self._checks: dict[Revision, list[Future[CheckResult]]] = {}
        self._previews: dict[Revision, list[Future[None]]] = {}
        self._stops: dict[Revision, threading.Event] = defaultdict(threading.Event)
        self._seconds: dict[str, float] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_details: object) -> None:
        if kind is KeyboardInterrupt:
            self._request.cancel.set()
        self._stop_all_but(())
        self._pool.shutdown(cancel_futures=True)

    def start(self, context: CheckContext) -> None:
        """Start the checks of a project that installs. If `run_checks` is not given it, they are dropped."""
        if (head := context.head) not in self._checks:
            specs = [spec for spec in self._specs_for(context) if not spec.prerequisite]
            self._previews[head] = [self._pool.submit(self._preview, spec, context) for spec in specs if spec.preview]
            self._checks[head] = [self._pool.submit(self._on_project, spec, context) for spec in specs]

    def run_checks(self, contexts: Sequence[CheckContext]) -> list[CheckResult]:
        """First the prerequisites, then the checks of the whole repository and those of each project that installs."""
        self._stop_all_but([context.head for context in contexts])
        submit = self._pool.submit
        first = [submit(self._on_project, s, c) for c in contexts for s in self._specs_for(c) if s.prerequisite]
        results = [future.result() for future in first]
        futures = [
            submit(self._timed, s, contexts[0], ".", partial(s.run_once, contexts)) for s in self._specs if s.run_once
        ]
        installed = [
            context for context in contexts if context.touched and context.head.environment.install().succeeded
        ]
        for context in installed:
            self.start(context)
            futures += self._checks[context.head]
        results += [future.result() for future in futures]
        for preview in (preview for context in installed for preview in self._previews[context.head]):
            preview.result()
        costs = Costs(seconds=_costs(contexts[0]) | self._seconds)
        _cache(contexts[0]).store("costs", costs, self._request.cancel, anew=True)
        return results

    def _stop_all_but(self, wanted: Sequence[Revision]) -> None:
        for head in self._checks.keys() - wanted:
            self._stops[head].set()

    def _specs_for(self, context: CheckContext) -> list[CheckSpec]:
        return [spec for spec in self._specs if context.touched and spec.for_language(context.project.language)]

    def _on_project(self, spec: CheckSpec, context: CheckContext) -> CheckResult:
        """A check runs once: when its turn comes, or earlier if another needs its findings."""

        def check() -> CheckResult:
            run = spec.for_language(context.project.language)
            assert run
            why = spec.skip(context)
            return skipped(why) if why else run(replace(context, blocked=self._blocked(spec, context)))

        return context.memo.get(f"check {spec.name}", lambda: self._timed(spec, context, context.project.path, check))

    def _preview(self, spec: CheckSpec, context: CheckContext) -> None:
        def show(result: CheckResult) -> None:
            self._on_blocked(replace(result, name=spec.name, project=context.project.path))

        if spec.preview and self._settings.mode(spec.name) is Mode.ON:
            with suppress(NoEvidenceError):
                Owner(math.inf, stop=self._stops[context.head]).run(partial(spec.preview, context, show))

    def _blocked(self, spec: CheckSpec, context: CheckContext) -> tuple[Finding, ...]:
        earlier = (CHECKS[name] for name in spec.after if self._settings.mode(name) is Mode.ON)
        results = (self._on_project(each, context) for each in earlier if each.for_language(context.project.language))
        return tuple(finding for result in results for finding in result.findings if finding.blocking)

    def _timed(
        self, spec: CheckSpec, context: CheckContext, path: str, check: Callable[[], CheckResult]
    ) -> CheckResult:
        started, label = time.monotonic(), spec.name if path == "." else f"{spec.name} in {path}"
        priority = FIRST if spec.runs_first else _costs(context).get(spec.name, spec.cost)
        owner = Owner(priority, partial(self._request.progress, label), stop=self._stops[context.head])
        if self._settings.mode(spec.name) is Mode.OFF and not spec.prerequisite:
            result = switched_off(spec.name)
        else:
            self._request.progress(label)
            try:
                result = owner.run(check)
            except NoEvidenceError as error:
                result = without_evidence(spec.name, error, CHECKS)
        if owner.seconds:
            self._seconds[spec.name] = max(owner.seconds, self._seconds.get(spec.name, 0))
        result = replace(result, name=spec.name, project=path, seconds=time.monotonic() - started)
        if result.blocks and not owner.stop.is_set():
            self._on_blocked(result)
        return result


def run_checks(contexts: Sequence[CheckContext], request: CheckRequest) -> list[CheckResult]:
    """For callers that start no check early."""
    with Scheduler(contexts[0].rules.settings, request, lambda _result: None) as scheduler:
        return scheduler.run_checks(contexts)


def _cache(context: CheckContext) -> CacheFolder:
    return (context.base or context.head).environment.storage.cache


def _costs(context: CheckContext) -> dict[str, float]:
    return context.memo.get("costs", lambda: _cache(context).load("costs", Costs) or Costs(seconds={})).seconds
