"""The `endpoints` check: what a web application answers now, to its tests' requests and to variations of them."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from maker_checker.checks import CheckSpec
from maker_checker.checks.endpoints.comparison import Comparison
from maker_checker.checks.endpoints.evidence import Key, Traffic
from maker_checker.checks.endpoints.intent import Intent
from maker_checker.checks.endpoints.judging import judge
from maker_checker.checks.endpoints.rules import NEEDS_SERVICE, Difference, differences
from maker_checker.checks.endpoints.scope import application_files, has_application
from maker_checker.contract.replays import parse_replay
from maker_checker.evidence import NoEvidenceError, Step
from maker_checker.execution.context import CheckContext, in_parallel, unless_base_is_broken
from maker_checker.execution.head_tests import head_tests
from maker_checker.execution.revision import Revision
from maker_checker.execution.runner import Files
from maker_checker.languages.results import TestResult, rerun_command
from maker_checker.report import CheckStatus
from maker_checker.verdict.policy import Guidance
from maker_checker.verdict.results import CheckResult

_NO_REQUESTS = "no test makes an HTTP request to the application"


class RecordRequests(Step[Traffic], module="endpoints.run"):
    command: str | None
    only: Sequence[str] = ()
    plan: Sequence[Key] = ()
    """The requests to send, if their tests make the request that they go with."""
    probes: Sequence[Key] = ()
    """Requests that once exposed a bug. They are sent besides those that the run chooses."""
    routes: Sequence[str] = ()
    """The base's."""
    explore: bool = True
    """Whether to choose requests too, for the endpoints that are not in the plan."""


def why_skipped(context: CheckContext) -> str | None:
    if not context.base or not context.base.project.tests or not context.project.tests:
        return "the project is new, or has no tests"
    if not application_files(context.change, context.project):
        return "no application code has changed"
    return None if has_application(context.change, context.project) else "the project has no web application"


def check_endpoints(context: CheckContext) -> CheckResult:
    return unless_base_is_broken(context, "endpoints", lambda: _compare(context))


def _compare(context: CheckContext) -> CheckResult:
    assert context.base
    base = _base_traffic(context, context.base)
    if not base.exchanges:
        unchecked = f"What the application answers was not compared, because {_NO_REQUESTS}."
        return CheckResult(_NO_REQUESTS, CheckStatus.SKIPPED, not_checked=(unchecked,))
    as_on_base = {name: TestResult(id=name, outcome="passed") for name in base.results}
    intent = Intent(context.change, context.project, as_on_base, [each.statement for each in context.rules.criteria])
    if not intent.test_files:  # the head will then have the base's tests, so this need not wait for their list
        with suppress(NoEvidenceError):
            context.head.run(_Runs(context.base, context.head, intent, base).first_step())
    tests = head_tests(context)
    intent = replace(intent, tests=tests.by_id)
    runs = _Runs(context.base, context.head, intent, base)
    comparison = runs.first()
    found, unconfirmed = differences(comparison, intent), list[Difference]()
    if found:
        comparison, found, unconfirmed = runs.confirm(comparison, found)

    def command_for(test: str) -> str:
        result, project = tests.by_id.get(test), replace(context.project, path=".", env={}, services=())
        return rerun_command(result, tests, project) if result else project.tests or ""

    return judge(comparison, found, unconfirmed, intent, command_for)


def _base_traffic(context: CheckContext, base: Revision) -> Traffic:
    """The base chooses the requests, so that its run serves every change to it."""
    return base.run(RecordRequests(base.project.tests, probes=_probes(context)))


def _prepare(context: CheckContext) -> None:
    if context.base and context.base.project.tests and has_application(context.change, context.project):
        _base_traffic(context, context.base)


def _probes(context: CheckContext) -> list[Key]:
    kept = filter(None, (parse_replay(probe.statement) for probe in context.lessons.probes))
    return [Key._make({"source": "test", **options}.get(name, "") for name in Key._fields) for options in kept]


class _Runs:
    def __init__(self, base: Revision, head: Revision, intent: Intent, traffic: Traffic) -> None:
        self._base, self._head, self._intent, self._traffic = base, head, intent, traffic
        paths = [path for file in intent.test_files for path in (file.old_path, file.new_path) if path]
        self._new_tests: Files = {path: intent.change.head.read(path) for path in paths}

    def first_step(self) -> RecordRequests:
        """For the head's tests that make requests, or may do, with the base's choice of variations."""
        base, intent = self._traffic, self._intent
        gone = base.results.keys() - intent.tests.keys()
        edited = [test for test in intent.tests if intent.is_edited(test) or test not in base.results]
        # A rewritten test may make other requests, so the head chooses again what to send with them.
        stale = gone | set(filter(intent.is_rewritten, base.tests.intersection(edited)))
        plan = [key for key in base.by_key if key.test not in stale]
        only = self._selection({*base.tests - gone, *edited})
        return RecordRequests(self._head.project.tests, only, plan, routes=sorted(base.routes))

    def first(self) -> Comparison:
        base = self._traffic
        comparison = Comparison([base], [self._head.run(self.first_step())])
        if self._new_tests and (moved := {key.test for key in comparison.without_counterpart}):
            same_tests = self._repeat(self._base, comparison.head.by_key, moved, 0, self._new_tests)
            return replace(comparison, base_runs=[base, same_tests])
        return comparison

    def confirm(
        self, first: Comparison, found: list[Difference]
    ) -> tuple[Comparison, list[Difference], list[Difference]]:
        """Rerun the tests concerned, at first alone. Gives the differences that hold, and the blockers that do not."""
        suspects = {(each.rule, each.subject): each for each in found}
        for rerun, tests in enumerate(({each.pair.key.test for each in found}, first.head.tests), 1):
            comparison = self._rerun(first, found, tests, rerun)
            held = [each for each in differences(comparison, self._intent) if _is_repeated(each)]
            missed = suspects.keys() - {(each.rule, each.subject) for each in held}
            explained = {each.subject for each in held if each.rule == NEEDS_SERVICE}
            lost = [suspects[name] for name in sorted(missed) if suspects[name].blocking and name[1] not in explained]
            if not lost or tests == first.head.tests or any(each.blocking for each in held):
                break
        return comparison, held, lost

    def _rerun(self, first: Comparison, found: list[Difference], tests: Collection[str], rerun: int) -> Comparison:
        # Requests that only the head got could change its data, so they are left out unless they are in question.
        wanted = {each.pair.key for each in found}
        plan = [key for key in first.head.by_key if key in wanted or first.pair(key).before]
        base, head = in_parallel(
            lambda: self._repeat(self._base, plan, tests, rerun), lambda: self._repeat(self._head, plan, tests, rerun)
        )
        base_runs = [*first.base_runs, base]
        if self._new_tests and any(each.blocking for each in found):  # new fixtures or mocks could be the cause
            base_runs.append(self._repeat(self._base, plan, tests, rerun, self._new_tests))
        return Comparison(base_runs, [first.head, head])

    def _repeat(
        self, revision: Revision, plan: Iterable[Key], tests: Collection[str], rerun: int, files: Files | None = None
    ) -> Traffic:
        keys, routes = [key for key in plan if key.test in tests], sorted(self._traffic.routes)
        step = RecordRequests(revision.project.tests, self._selection(tests), keys, routes=routes, explore=False)
        return revision.run(step, files=files, rerun=rerun, cache=False)

    def _selection(self, tests: Collection[str]) -> list[str]:
        """Nothing, which means all tests, if a request came from outside a known test or file."""
        known = self._intent.tests
        files = {name.partition("::")[0] for name in known}
        if not all(test in known or test.partition("::")[0] in files for test in tests):
            return []
        return sorted({known[test].function if test in known else test for test in tests})


def _is_repeated(difference: Difference) -> bool:
    pair = difference.pair
    return len(pair.after) > 1 and (len(pair.before) != 1 or difference.rule == "route-gone")


CHECK = CheckSpec(
    name="endpoints",
    score="functionality",
    run={"python": check_endpoints, "node": check_endpoints},
    skip=why_skipped,
    cost=8,
    prepare=_prepare,
    one_cause_per_line=True,
    yields_probes=True,
    fixed_in="code",
    guidance=Guidance(
        "Broken endpoints",
        "A request that the tests do not make now crashes, is served to anyone, or gets the wrong fields.",
        "For each endpoint that you touch, test it without credentials, with an unknown id and with fields left out.",
        "Read the removed lines of each handler: sign-in checks, guards for missing rows, and lists of fields.",
    ),
)
