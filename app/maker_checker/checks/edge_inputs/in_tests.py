"""Compare calls that work only inside a test, because they need its fixtures, mocks, files or database."""

import shlex
from collections.abc import Mapping, Sequence

from maker_checker.checks.edge_inputs.evidence import Case, Exploration, Outcome, Pair, Recording, Run
from maker_checker.evidence import Step, StepRunner
from maker_checker.languages.python.changes import ChangedCode, Sources
from maker_checker.languages.results import TestResult, TestRun, rerun_command
from maker_checker.util.text import here_document

_MOST_TESTS = 20
_CPU_SECONDS = 30


class VaryCallsInTests(Step[Exploration], module="python.edges.in_tests"):
    command: str | None
    only: Sequence[str]
    modules: Mapping[str, str]
    changed: Sequence[str]
    tests: Sequence[str]
    words: Sequence[str | int | float] = ()
    plan: Sequence[Mapping[str, object]] = ()
    seed: int = 0
    seconds: int = _CPU_SECONDS


class InTests:
    def __init__(self, code: ChangedCode, base: StepRunner | None, head: StepRunner) -> None:
        self._code, self._base, self._head = code, base, head

    def pairs(self, recording: Recording, explored: Exploration) -> list[Pair]:
        """For the old functions that tests call, and for which none of those calls works outside its test."""
        returned = (run.case for run in explored.runs if run.outcome.ending == "returned")
        working = {case.entry for case in returned if case.origin == "test"}
        old = {function.name for function in self._code.entries if self._code.before(function)}
        callers = [each for each in recording.callers if each.entry in old - working][:_MOST_TESTS]
        if not callers or not self._base:
            return []
        entries, tests = sorted({each.entry for each in callers}), sorted({each.test for each in callers})
        runs = self._head.run(self._step(self._code.head, entries, tests, words=self._code.words)).runs
        runs = tuple(each for run in runs if run.case.site for each in _with_files(run))
        before = self.outcomes([run.case for run in runs], on_base=True)
        return [Pair(run.case, old, run.outcome) for run, old in zip(runs, before, strict=True)]

    def outcomes(self, cases: Sequence[Case], *, on_base: bool, rerun: int = 0) -> list[Outcome]:
        """The base runs the head's tests, so that both have the same set-up."""
        revision, found = self._base if on_base else self._head, {}
        if revision and cases:
            plan = {case.site: case.but(aspect="").model_dump() for case in cases}
            tests = sorted({site.test for site in plan if site})
            sources = self._code.base if on_base else self._code.head
            step = self._step(sources, sorted({case.entry for case in cases}), tests, [*plan.values()], seed=rerun)
            paths = [file.new_path for file in self._code.test_files if file.new_path and on_base]
            files = {path: self._code.change.head.read(path) for path in paths}
            runs = revision.run(step, files=files, rerun=rerun, cache=False).runs
            found = {each.case.key: each.outcome for run in runs for each in _with_files(run)}
        return [found.get(case.key, Outcome(ending="missing")) for case in cases]

    def _step(
        self,
        sources: Sources,
        entries: Sequence[str],
        tests: Sequence[str],
        plan: Sequence[Mapping[str, object]] = (),
        *,
        words: Sequence[str | int | float] = (),
        seed: int = 0,
    ) -> VaryCallsInTests:
        only = sorted({TestResult(id=test, outcome="passed").function for test in tests})
        command = self._code.project.tests
        return VaryCallsInTests(command, only, sources.layout.modules, entries, tests, words, plan, seed)


def _with_files(run: Run) -> list[Run]:
    """The files that a call wrote are compared as a case of their own."""
    if run.outcome.ending != "returned":
        return [run]
    return [run, Run(case=run.case.but(aspect="file"), outcome=Outcome(ending="returned", value=run.outcome.files))]


def reproduction(case: Case, tests: TestRun, code: ChangedCode) -> str:
    """A script that runs the test, and changes the argument as the function starts."""
    assert case.site
    test = tests.by_id.get(case.site.test) or TestResult(id=case.site.test, outcome="passed")
    command, function = rerun_command(test, tests, code.project), code.head.function(case.entry)
    words = shlex.split(command.rpartition("\n")[2].rpartition("&&")[2])
    start = next((number for number, word in enumerate(words) if word.startswith("python")), None)
    if not case.site.parameter or not function or start is None:
        return command
    is_module = words[start + 1] == "-m"
    arguments, where = words[start + 1 + is_module :], (function.module, function.node.name)
    script = (
        "import runpy, sys\n"
        "def vary(frame, event, _):\n"
        f"    if (frame.f_globals.get('__name__'), frame.f_code.co_name) == {where!r}:\n"
        f"        frame.f_locals[{case.site.parameter!r}] = {case.site.value}\n"
        f"sys.argv = {arguments!r}\n"
        "sys.settrace(vary)\n"
        f"runpy.{'run_module' if is_module else 'run_path'}(sys.argv[0], run_name='__main__')"
    )
    return code.project.as_typed(here_document("python -", script))
