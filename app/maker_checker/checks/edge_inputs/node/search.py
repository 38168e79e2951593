"""Collect examples, vary them, replay all on both revisions, and confirm what differs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from maker_checker.change import text_of
from maker_checker.checks.edge_inputs import judging
from maker_checker.checks.edge_inputs.evidence import Kind, Outcome, Pair
from maker_checker.checks.edge_inputs.judging import Gap
from maker_checker.checks.edge_inputs.node import round_trips
from maker_checker.checks.edge_inputs.node.declared import DeclaredTypes
from maker_checker.checks.edge_inputs.node.examples import Call, Input
from maker_checker.checks.edge_inputs.node.modules import Modules
from maker_checker.checks.edge_inputs.node.readme import calls_in
from maker_checker.checks.edge_inputs.node.rewriting import rewritten
from maker_checker.checks.edge_inputs.node.rules import Classifier, Tried, without_doubt
from maker_checker.checks.edge_inputs.node.steps import RecordCalls, ReplayCases, Run, as_cases
from maker_checker.checks.edge_inputs.node.variations import Varier, with_symbol
from maker_checker.checks.edge_inputs.rules import Difference
from maker_checker.evidence import NoEvidenceError, StepRunner
from maker_checker.languages.node.changes import ChangedModules
from maker_checker.languages.node.layout import is_source, is_test_code, modules_of
from maker_checker.report import Finding
from maker_checker.util.text import here_document
from maker_checker.verdict.results import CheckResult

MOST_VARIATIONS = 5000
"""Of the examples that run a changed function. The others get what is left, up to the next number."""
MOST_OTHER_VARIATIONS = 1500
MOST_TYPE_CHECKED = 30
"""For each finding."""
MOST_APART = 6

_MOST_CONSTANTS = 8
_DRIVERS = {"await": "await {}", "list": "await Array.fromAsync({})"}
_README = re.compile(r"(?:(.*)/)?readme\.(?:md|markdown)", re.IGNORECASE)
_CONSTANT = re.compile(r"""'([^'\\\n]{1,20})'|"([^"\\\n]{1,20})"|(?<![\w.$])(\d{1,5})(?![\w.])""")
_OPTION = re.compile(r"""['"]([A-Za-z][\w-]*)['"]|([A-Za-z]\w*):""")


class Search:
    def __init__(self, code: ChangedModules, base: StepRunner | None, head: StepRunner, criteria: str) -> None:
        self.code, self.base, self.head, self.criteria = code, base, head, criteria
        self.modules = Modules(code)
        self.types = DeclaredTypes(self.modules, head)
        self.gaps: set[Gap] = set()
        self.statements: dict[str, str] = {}

    def result(self) -> CheckResult:
        if not (self.code.files or self.code.project.updates_dependencies(self.code.change)):
            return judging.summarised((), (), (), changed=False)
        try:
            examples = self._examples()
        except NoEvidenceError as error:  # modules that need a browser or a bundler are not the change's fault
            result = judging.summarised((), (), self.gaps, changed=True)
            return replace(result, not_checked=(f"No edge inputs were tried, because {error.reason}.",))
        tried = self._compared(examples, self._variations(examples))
        suspects = judging.shortlist(self._differences(tried))
        confirmed = self._confirmed(suspects, tried) if suspects else []
        findings = tuple(self._finding(each, tried[each.pair.case.key].input) for each in judging.to_report(confirmed))
        return judging.summarised([each.pair for each in tried.values()], findings, self.gaps, changed=True)

    def _examples(self) -> list[tuple[Input, Run]]:
        """The calls of the tests and the README, calls from types for what those leave out, and round trips."""
        distinct: dict[object, Input] = {}
        for example in (*self._recorded(), *self._documented()):
            distinct.setdefault(example.case.key, example)
        examples = self._measured(list(distinct.values()))
        reached = {name for _, run in examples if run.outcome.ending == "returned" for name in run.reached}
        unreached = {each.path for each in self.code.functions if each.short_name not in reached}
        examples += self._measured([each for each in self._declared(unreached) if each.case.key not in distinct])
        trips = [each for each in round_trips.candidates(examples) if each.case.key not in distinct]
        return examples + round_trips.of_inverses(self._measured(trips))

    def _recorded(self) -> list[Input]:
        folder, command = self.code.folder, self.code.project.tests
        files: dict[str, bytes | None] = {}
        for path in sorted(folder.paths) if command else ():
            if is_source(path) and is_test_code(path):
                text = rewritten(text_of(folder, path), partial(self.modules.imported_by, path))
                files |= {folder.in_tree(path): text.encode(errors="replace")} if text else {}
        if not command or not any(b'("import", ' in (text or b"") for text in files.values()):
            return []
        recording = self.head.run(RecordCalls(command, self._names), files=files)
        self.gaps |= {Gap.RECORDING} if recording.timed_out else set()
        return [self._input(example.calls, from_test=True) for example in recording.examples]

    def _documented(self) -> list[Input]:
        folder = self.code.folder
        packages = {self.modules.package_of(folder.from_tree(path)).path for path in self.code.files}
        pages = (
            path
            for path in sorted(folder.paths)
            if (found := _README.fullmatch(path)) and (found[1] or ".") in packages
        )
        return [
            self._input(calls)
            for page in pages
            for calls in calls_in(text_of(folder, page), partial(self.modules.imported_by, page))
        ]

    def _declared(self, paths: set[str]) -> list[Input]:
        try:
            examples = self.types.examples([self.code.folder.from_tree(path) for path in sorted(paths)])
        except NoEvidenceError:
            self.gaps.add(Gap.NO_TYPES)
            return []
        return list({each.case.key: each for each in map(self._input, examples)}.values())

    def _input(self, calls: tuple[Call, ...], *, from_test: bool = False) -> Input:
        example = Input(calls, "test" if from_test else "hints", "")
        name = self.modules.package_of(example.root.module).name.rpartition("/")[2]
        return replace(example, package=name, doubt="use" if any(call.has_stand_in for call in calls) else "")

    @property
    def _names(self) -> list[str]:
        return sorted({function.short_name for function in self.code.functions})

    def _measured(self, inputs: Sequence[Input]) -> list[tuple[Input, Run]]:
        return list(
            zip(inputs, self._replay(self.head, inputs, names=self._names, files=sorted(self.code.files)), strict=False)
        )

    def _replay(
        self, revision: StepRunner, inputs: Sequence[Input], *, names: Sequence[str] = (), files: Sequence[str] = ()
    ) -> Sequence[Run]:
        if not inputs:
            return ()
        replay = revision.run(
            ReplayCases(as_cases(inputs), self.modules.built, names=names, files=files), cache=revision is self.head
        )
        self.gaps |= {Gap.TIME} if replay.timed_out else set()
        self.statements = {**replay.imports, **self.statements}
        return replay.runs

    def _variations(self, examples: Sequence[tuple[Input, Run]]) -> list[Input]:
        varier, seen = self._varier(), {example.case.key for example, _ in examples}
        working = [(example, run) for example, run in examples if run.outcome.ending == "returned"]

        def of(*, reached: bool, in_changed_file: bool | None = None) -> Iterator[Input]:
            chosen = (
                each
                for each, run in working
                if bool(run.reached) == reached and in_changed_file in (None, run.in_changed_file)
            )
            for varied in varier.in_turn(list(chosen)):
                if varied.case.key not in seen:
                    seen.add(varied.case.key)
                    yield varied

        found = list(islice(of(reached=True), MOST_VARIATIONS))
        self.gaps |= {Gap.BUDGET} if len(found) == MOST_VARIATIONS else set()
        most = min(len(found) + MOST_OTHER_VARIATIONS, MOST_VARIATIONS)
        for in_changed_file in (True, False):
            found += islice(of(reached=False, in_changed_file=in_changed_file), most - len(found))
        return found

    def _varier(self) -> Varier:
        old = "\n".join(map(self.code.old_text, self.code.files.values()))
        new = "\n".join(text_of(self.code.change.head, path) for path in self.code.files)
        differing = set(_CONSTANT.findall(old)) ^ set(_CONSTANT.findall(new))
        found = dict.fromkeys([*sorted(differing), *_CONSTANT.findall(self.code.added)])
        constants = [int(number) if number else single or double for single, double, number in found]
        sources = (text_of(self.code.folder, module) for module in modules_of(self.code.folder))
        options = {quoted or key for text in sources for quoted, key in _OPTION.findall(text)}
        return Varier(constants[:_MOST_CONSTANTS], options)

    def _compared(self, examples: Sequence[tuple[Input, Run]], variations: Sequence[Input]) -> dict[object, Tried]:
        """Both revisions get the same calls in the same order, since a call may leave state behind."""
        inputs = [*(example for example, _ in examples), *variations]
        after = self._replay(self.head, inputs) if variations else [run for _, run in examples]
        try:
            before = self._replay(self.base, inputs) if self.base else None
        except NoEvidenceError:
            self.base, before = None, None
            self.gaps.add(Gap.NO_BASE)
        before = [Run(outcome=Outcome(ending="missing"))] * len(inputs) if before is None else before
        reached = {example.case.key: run.reached for example, run in examples}
        return {
            each.case.key: Tried(
                each, Pair(each.case, old.outcome, new.outcome), reached[(each.source or each).case.key]
            )
            for each, old, new in zip(inputs, before, after, strict=False)
        }

    def _differences(self, tried: Mapping[object, Tried]) -> list[Difference]:
        """Without the inputs that the declared types exclude."""
        classifier = Classifier(self.modules, tried, self.criteria)
        found = [difference for each in tried.values() for difference in classifier.differences(each)]
        if not any(
            self.types.may_exist(module) for module in {tried[each.pair.case.key].input.root.module for each in found}
        ):
            return found
        chosen = {each.pair.case.key: tried[each.pair.case.key] for each in judging.shortlist(found, MOST_TYPE_CHECKED)}
        inputs = [each.input for each in chosen.values()]
        try:
            excluded = self.types.exclude([*inputs, *map(with_symbol, inputs)])
        except NoEvidenceError:
            self.gaps.add(Gap.NO_TYPES)
            return [
                replace(each, exemption="its types may exclude the input") if each.blocks else each for each in found
            ]
        admitted = (
            without_doubt(each) if is_typed and each.input.doubt != "use" else each
            for each, is_excluded, is_typed in zip(chosen.values(), excluded, excluded[len(inputs) :], strict=False)
            if not is_excluded
        )
        return [difference for each in admitted for difference in classifier.differences(each)]

    def _confirmed(self, suspects: Sequence[Difference], tried: Mapping[object, Tried]) -> list[Difference]:
        """The order base, head, head, base rules out the clock. What blocks must repeat in a process of its own."""
        blocking = [each for each in suspects if each.blocks]
        # The first example of each finding comes before any second one.
        blocking.sort(key=lambda one: [each for each in suspects if each.function == one.function].index(one))
        suspects = [*blocking[:MOST_APART], *(each for each in suspects if not each.blocks)]
        cases = as_cases([tried[each.pair.case.key].input for each in suspects])
        rounds = []
        for revision, rerun in ((self.base, 1), (self.head, 1), (self.head, 2), (self.base, 2)):
            step = ReplayCases(cases, self.modules.built, apart=len(blocking[:MOST_APART]) * (rerun == 1), seed=rerun)
            runs = (
                revision.run(step, rerun=rerun).runs
                if revision
                else [Run(outcome=Outcome(ending="missing"))] * len(cases)
            )
            if len(runs) < len(cases):
                raise NoEvidenceError("a difference that it saw could not be tried again")
            rounds.append([run.outcome for run in runs])
        return [
            suspect
            for suspect, first, second, third, fourth in zip(suspects, *rounds, strict=False)
            if judging.repeats(suspect, (first, fourth), (second, third))
        ]

    def _finding(self, difference: Difference, tried: Input) -> Finding:
        pair, place = difference.pair, difference.place
        *preparation, last = tried.code.split("\n")
        if difference.kind is not Kind.TYPE or pair.head.driver == pair.base.driver:
            last = _DRIVERS.get(pair.head.driver or pair.base.driver, "{}").format(last)
        name = re.sub(r"^.*\.[cm]?[jt]sx?\.", "", difference.function)
        name = tried.name if name == "default" else name
        imports = [self.statements.get(each, "") for each in pair.case.imports]
        lines = [self.code.project.preload, *imports, *(f"{line};" for line in preparation), f"console.log({last});"]
        if any("require(" in (line or "") for line in lines):
            lines.insert(0, 'const require = (await import("node:module")).createRequire(`${process.cwd()}/`);')
        program = "npx tsx" if re.search(r'(ts|sx)"', "".join(imports)) else "node"
        script = "\n".join(filter(None, lines))
        return judging.finding_for(difference, name, "\n".join([*preparation, last])).but(
            path=place.module if place else None,
            line=place.line if place else None,
            reproduce=self.code.project.as_typed(here_document(f"{program} --input-type=module", script)),
        )
