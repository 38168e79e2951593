"""Try a project's recipe on the base, and keep as much of it as works. No test that detection runs is dropped."""

import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Literal

from maker_checker.contract.model import Mode
from maker_checker.evidence import NoEvidenceError, error_line
from maker_checker.execution.context import CheckContext, in_parallel
from maker_checker.execution.head_tests import head_tests
from maker_checker.execution.revision import Revision
from maker_checker.execution.slots import before_others
from maker_checker.execution.tests import RUNNERS_THAT_SKIP, RunTests
from maker_checker.languages.project import Project, as_one_command, listed_commands
from maker_checker.languages.results import TestResult, TestRun
from maker_checker.pipeline.plan import ProjectPlan
from maker_checker.sandbox.folders import digest
from maker_checker.sandbox.interface import SandboxError
from maker_checker.util.text import code_span
from maker_checker.value import Value
from maker_checker.verdict.results import counted, listed

Tests = Literal["recipe", "detected", "both"]
_STRICTER = re.compile(r"(?<!\S)(-W|-X|-bb|-race|--strict|--typeguard|--detectOpenHandles)")
_PYTEST_FILE = re.compile(r"(^|/)test_[^/]*\.py$|_test\.py$")
_PARTS = {
    "python": "the Python version",
    "node": "the Node.js version",
    "setup": "the install command",
    "env": "the variables",
    "services": "the services",
    "tests": "the test command",
}


class _Choice(Value):
    """What the trials on one commit have shown."""

    number: int | None = None
    """Which of the plan's alternatives. None stands for detection alone."""
    tests: Tests = "detected"
    notes: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Trial:
    choice: _Choice
    problem: str = ""
    """Why it cannot be used."""
    runs: tuple[TestRun, ...] = ()
    """Empty if it does not install, or if no tests are to run."""
    timed_out: bool = False
    may_be_narrow: bool = False
    """The detected test command does not work in it, so what that would run is not known."""

    @property
    def passed(self) -> set[str]:
        return {_name(test) for run in self.runs for test in run.passed}

    @property
    def rank(self) -> tuple[bool, int, int]:
        started = sum(test.outcome == "failed" for run in self.runs for test in run.results)
        return not self.problem, len(self.passed), started if self.problem else 0

    @property
    def is_complete(self) -> bool:
        """Whether detection could do no better: nothing fails, and no file of tests is skipped whole."""
        results = [test for run in self.runs for test in run.results]
        skipped = {test.path for test in results} - {test.path for test in results if test.outcome != "skipped"}
        return not (self.problem or self.may_be_narrow or skipped or any(run.failures for run in self.runs))


def with_best_recipe(
    plan: ProjectPlan,
    open_context: Callable[[ProjectPlan], CheckContext],
    cancel: threading.Event,
    on_likely: Callable[[CheckContext], None],
) -> CheckContext:
    """The context in which to check a project. The base decides, so that a change cannot pick its own tests.

    `on_likely` is given a context that installs, and that will be chosen unless its tests do badly.
    """
    if not plan.recipe or not plan.touched:
        return open_context(plan)
    return before_others(lambda: _Trials(plan, open_context, on_likely).best_context(cancel))


def origins(plan: ProjectPlan, chosen: ProjectPlan) -> dict[str, str]:
    """For each of the contract's keys whose value is the recipe's, the files that it comes from."""
    detected, used = _settings(plan.base or plan.head), _settings(chosen.base or chosen.head)
    return {key: plan.recipe.sources[key] for key in _PARTS if plan.recipe and used[key] != detected[key]}


def say_origins(found: Mapping[str, str]) -> Iterator[str]:
    for files in dict.fromkeys(found.values()):
        *first, last = (_PARTS[key] for key in found if found[key] == files)
        yield f"From {listed(files.split(', '))}: {', '.join(first)}{' and ' if first else ''}{last}."


def _settings(project: Project) -> dict[str, object]:
    return {key: getattr(project, "setups" if key == "setup" else key) for key in _PARTS}


class _Trials:
    def __init__(
        self,
        plan: ProjectPlan,
        open_context: Callable[[ProjectPlan], CheckContext],
        on_likely: Callable[[CheckContext], None],
    ) -> None:
        assert plan.recipe
        self._plan, self._recipe, self._open_context, self._on_likely = plan, plan.recipe, open_context, on_likely
        self._contexts: dict[str, CheckContext] = {}
        self._alternatives = list(plan.alternatives)
        self._runs_tests = self._context(plan).rules.settings.mode("tests") is not Mode.OFF

    def best_context(self, cancel: threading.Event) -> CheckContext:
        notes = list(self._drop_missing_python())
        choice = self._cached_choice(cancel) if self._alternatives else _Choice()
        chosen = self._plan_for(choice)
        if sentences := list(say_origins(origins(self._plan, chosen))):
            notes += [" ".join([*sentences, "The rest was detected, or is set in the contract."])]
        gaps = list(choice.not_checked)
        if others := self._recipe.other_services:
            gaps += [f"The sandbox cannot start these services of the workflow: {listed(others)}."]
        where = "" if chosen.head.path == "." else f"In {code_span(chosen.head.path)}: "
        return replace(
            self._context(chosen),
            notes=tuple(where + note for note in (*notes, *choice.notes)),
            not_checked=tuple(where + gap for gap in gaps),
        )

    def _context(self, plan: ProjectPlan) -> CheckContext:
        if (key := digest(plan.base, plan.head)) not in self._contexts:
            self._contexts[key] = self._open_context(plan)
        return self._contexts[key]

    def _revision(self, plan: ProjectPlan) -> Revision:
        """The base, or the head of a project that is new."""
        context = self._context(plan)
        return context.base or context.head

    def _drop_missing_python(self) -> Iterator[str]:
        if not self._alternatives or "python" not in origins(self._plan, first := self._alternatives[0]):
            return
        context = self._context(first)
        for revision in filter(None, (context.base, context.head)):
            try:
                _ = revision.environment.runner.toolchain
            except SandboxError:
                self._alternatives = [_with(each, "python", self._plan) for each in self._alternatives]
                wanted = code_span(revision.project.python or "")
                yield f"The workflow's Python, {wanted}, could not be had, so the detected version was used."
                return

    def _cached_choice(self, cancel: threading.Event) -> _Choice:
        revision = self._revision(self._plan)
        storage = revision.environment.storage
        projects = [each.base or each.head for each in (self._plan, *self._alternatives)]
        key = digest("recipe choice", revision.tree.commit, projects, self._runs_tests)
        own = self._context(self._plan).head.environment.storage.cache
        if not storage.fresh and (known := storage.cache.load(key, _Choice) or own.load(key, _Choice)):
            return known
        if choice := self._nothing_to_choose():
            own.store(key, choice, cancel)
            return choice
        trial = self._best_trial()
        if not trial.problem:  # or else a registry may only be down
            storage.cache.store(key, trial.choice, cancel, anew=storage.fresh)
        return trial.choice

    def _nothing_to_choose(self) -> _Choice | None:
        """If the recipe has the detected test command, and the head passes all of it, the base need not be tested."""
        choice = _Choice(number=0)
        context, own = self._context(self._plan_for(choice)), self._alternatives[0].base
        if not (self._runs_tests and own and context.base and context.change.paths):
            return None
        usual, command = context.base.project.tests, own.tests or ""
        paths = _added_paths(usual, command)
        if not usual or not (usual == command or paths):
            return None
        try:
            if not all(in_parallel(context.base_installs, lambda: context.head.environment.install().succeeded)):
                return None
        except SandboxError:
            return None
        self._on_likely(context)
        run = head_tests(context)
        works = _judged(choice, run, usual).is_complete and (not paths or _runs_all_in(paths, run, context.head))
        return choice if works else None

    def _best_trial(self) -> _Trial:
        trials: list[_Trial] = []
        broken = []
        for number, alternative in enumerate(self._alternatives):
            setups = (alternative.base or alternative.head).setups
            if setups in broken:
                continue
            trials.append(trial := self._try(number))
            broken += [setups] if trial.problem and not trial.runs else []
            if not trial.problem or trial.timed_out:
                break
        best = recipe = max(trials, key=lambda trial: trial.rank)
        if not best.is_complete and self._detection_may_add_to(best):
            # After a timeout, another trial would only double the wait.
            detected = _Trial(_Choice(), "it was not tried") if trials[-1].timed_out else self._try(None)
            best = max((detected, recipe) if recipe.problem else (recipe, detected), key=lambda trial: trial.rank)
            if lost := sorted(detected.passed - best.passed):
                gap = f"Tests that pass without the recipe, and fail or do not run with it: {listed(lost)}."
                best = replace(best, choice=best.choice.but(not_checked=(*best.choice.not_checked, gap)))
        if best.choice.number == 0:
            return best
        files = listed(sorted({source.partition(", ")[0] for source in self._recipe.sources.values() if source}))
        why = trials[0].problem or "fewer tests pass with it"
        part = "was not used" if best.choice.number is None else "was used only in part"
        note = f"The recipe in {files} {part}, because on the base {why.rstrip('.')}."
        return replace(best, choice=best.choice.but(notes=(note, *best.choice.notes)))

    def _detection_may_add_to(self, trial: _Trial) -> bool:
        """False if the tests that do not pass with the recipe, run by themselves, do not pass without it either."""
        revision, runners = self._revision(self._plan), [run.runner for run in trial.runs]
        is_same_command = revision.project.tests == self._revision(self._plan_for(trial.choice)).project.tests
        if trial.problem or not is_same_command or len(runners) != 1 or runners[0] not in RUNNERS_THAT_SKIP:
            return True
        try:
            rest = revision.run(RunTests(revision.project.tests, (), skip=[test.id for test in trial.runs[0].passed]))
        except (NoEvidenceError, SandboxError):
            return True
        return bool(rest.passed) or not rest.finished or rest.runner != runners[0]

    def _plan_for(self, choice: _Choice) -> ProjectPlan:
        if choice.number is None:
            return self._plan
        plan = self._alternatives[choice.number]
        if choice.tests != "both":
            return plan if choice.tests == "recipe" else _with(plan, "tests", self._plan)

        def both(own: Project, detected: Project) -> Project:
            commands = [each for project in (own, detected) for each in listed_commands(project.tests or "")]
            return replace(own, tests=as_one_command(list(dict.fromkeys(commands))))

        base = both(plan.base, self._plan.base) if plan.base and self._plan.base else None
        return replace(plan, base=base, head=both(plan.head, self._plan.head))

    def _try(self, number: int | None) -> _Trial:
        """Install, and run the recipe's test command beside the detected one."""
        detected, own = _Choice(number=number), _Choice(number=number, tests="recipe")
        usual_command, command = ((p.base or p.head).tests for p in map(self._plan_for, (detected, own)))
        revision = self._revision(self._plan_for(detected if usual_command else own))
        try:
            installation = revision.environment.install()
        except SandboxError as error:
            return _Trial(detected, str(error))
        if not installation.succeeded:
            failed = installation.attempts[0]
            problem = f"{code_span(failed.command)} {failed.ending}: {error_line(failed.output)}"
            return _Trial(detected, problem.removesuffix(": "), timed_out=failed.timed_out)
        if not self._runs_tests or not command:
            return _Trial(detected if usual_command else own)
        if usual_command in (None, command):
            return _tested(detected if usual_command else own, revision, command)
        if paths := _added_paths(usual_command, command):
            usual = _tested(detected, revision, usual_command or "")
            if usual.is_complete and _runs_all_in(paths, usual.runs[0], revision):
                return usual
        theirs, ours = in_parallel(
            lambda: _tested(own, revision, command), lambda: _tested(detected, revision, usual_command or "")
        )
        return _combined(theirs, ours, command, usual_command or "")


def _with(plan: ProjectPlan, field: Literal["python", "tests"], source: ProjectPlan) -> ProjectPlan:
    base = replace(plan.base, **{field: getattr(source.base, field)}) if plan.base and source.base else None
    return replace(plan, base=base, head=replace(plan.head, **{field: getattr(source.head, field)}))


def _tested(choice: _Choice, revision: Revision, command: str) -> _Trial:
    try:
        run = revision.run(RunTests(command, ()))
    except NoEvidenceError as error:
        run = TestRun.lost(error)
    return _judged(choice, run, command)


def _judged(choice: _Choice, run: TestRun, command: str) -> _Trial:
    stopped = run.timed_out or run.is_lost or not run.finished
    if run.has_a_pass and not stopped and not (run.runner and run.mostly_cannot_start):
        return _Trial(choice, runs=(run,))
    cause = (run.command_failure or next(iter(run.failures), None) or TestResult(id="", outcome="error")).message
    problem = f"{listed(listed_commands(command))} does not work: {cause or 'no test passes'}"
    return _Trial(choice, problem, (run,), run.timed_out)


def _added_paths(usual_command: str | None, command: str) -> list[str]:
    """If a command is the usual one with only some paths after it, those paths."""
    paths = re.fullmatch(rf"{re.escape(usual_command or '')}((?: \w[\w./-]*| \.)+)", command)
    return paths[1].split() if paths else []


def _runs_all_in(paths: Sequence[str], run: TestRun, revision: Revision) -> bool:
    """Whether a run of pytest had every test file in these paths, so that naming them could add nothing."""
    named = {revision.project.in_repository(path) for path in paths}
    files = [path for path in revision.tree.paths if _PYTEST_FILE.search(path) or path in named]
    wanted = {path for path in files if named & {path, *map(str, PurePosixPath(path).parents)}}
    return run.runner == "pytest" and bool(wanted) and wanted <= {test.path for test in run.results}


def _combined(own: _Trial, detected: _Trial, command: str, usual_command: str) -> _Trial:
    """Choose between the recipe's test command and the detected one, or take both if each has tests of its own."""
    if own.problem and detected.problem:
        return max(detected, own, key=lambda trial: trial.rank)
    if own.problem:
        note = f"The detected test command was used, because on the base {own.problem.rstrip('.')}."
        return replace(detected, choice=detected.choice.but(notes=(note,)))
    [own_run], [usual_run] = own.runs, detected.runs
    left_out = _ran(usual_run) - _ran(own_run)
    if detected.problem:
        gap = f"The recipe leaves out {counted(len(left_out), 'test')} that {code_span(usual_command)} finds."
        return replace(own, choice=own.choice.but(not_checked=(gap,) if left_out else ()), may_be_narrow=True)
    # Without a result for each test, two commands are not known to overlap.
    unnamed = not own_run.runner or own_run.runs < len(own_run.commands)
    adds = unnamed or bool(own.passed - detected.passed or _STRICTER.search(command))
    if left_out or not usual_run.runner:
        return _Trial(own.choice.but(tests="both"), runs=(own_run, usual_run)) if adds else detected
    # The detected command also finds the tests that a change adds elsewhere.
    return own if adds or len(usual_run.failures) > len(own_run.failures) else detected


def _ran(run: TestRun) -> set[str]:
    return {_name(test) for test in run.results if test.outcome != "skipped"}


def _name(test: TestResult) -> str:
    """The same for one test under two commands, whose ids may start from different folders or be another runner's."""
    if not (test.path or "").endswith(".py"):
        return test.function
    parts = re.split(r"::|[./]", test.function)
    return "::".join([test.path or "", *(part for part in parts[-2:-1] if part[:1].isupper()), parts[-1]])
