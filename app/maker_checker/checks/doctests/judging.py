"""Compare the results of the examples on the base and on the head."""

import re
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence

from pydantic import Field

from maker_checker.change import Change, Tree
from maker_checker.evidence import Located, Step
from maker_checker.languages.project import Folder, Project
from maker_checker.languages.python.layout import is_test_code, layout_of
from maker_checker.languages.results import TestRun
from maker_checker.report import Finding
from maker_checker.util.text import code_span
from maker_checker.value import Value
from maker_checker.verdict.results import CheckResult, counted, skipped

_DOCUMENT = re.compile(r"(README[^/]*|docs?/.*)\.(md|rst|txt)")
_HISTORY = re.compile(r"(?i)change|history|news|release|upgrad|migrat")


class Example(Located):
    owner: str
    """The dotted name of what the docstring describes, or a document's path."""
    source: str
    want: str
    passed: bool
    got: str = ""
    exception: str = ""
    undefined_name: bool = False
    needs_surroundings: bool = False

    @property
    def in_document(self) -> bool:
        return self.owner == self.path

    @property
    def only_shows_wrong_output(self) -> bool:
        """It is an assertion that holds."""
        return self.source.startswith("assert ") and not (self.exception or self.want.startswith("Traceback"))


class Doctests(Value):
    examples: tuple[Example, ...] = ()
    not_run: dict[str, str] = Field(default_factory=dict)
    """By path, why a file with examples gave no results."""


class RunDoctests(Step[Doctests], module="python.doctests"):
    files: Mapping[str, str | None]
    """Each with its module's name, or None for a document."""
    roots: Sequence[str]


def can_matter(change: Change) -> bool:
    return any(not is_test_code(path) and not path.startswith((".github/", ".maker-checker/")) for path in change.paths)


def request_for(tree: Tree, project: Project) -> RunDoctests:
    layout = layout_of(tree, project)
    documents = [
        p for p in sorted(Folder(tree, project.path).paths) if _DOCUMENT.fullmatch(p) and not _HISTORY.search(p)
    ]
    files: dict[str, str | None] = {path: module for module, path in layout.modules.items()}
    files |= dict.fromkeys(map(project.in_repository, documents))
    return RunDoctests({path: files[path] for path in files if b">>> " in (tree.read(path) or b"")}, layout.roots)


def judge(head: Doctests, base: Doctests, change: Change, project: Project) -> CheckResult:
    if not head.examples and not head.not_run:
        return skipped("there are no examples")
    before, findings = _by_owner(base.examples), []
    after = _by_owner(head.examples)
    moved = [example for example in base.examples if example.owner not in after]
    are_kept_working = 2 * sum(example.passed for example in base.examples) >= len(base.examples)
    for owner, examples in after.items():
        unknown = any(change.renamed.get(path, path) == examples[0].path for path in base.not_run)
        if not unknown and (finding := _judge_one(examples, before.get(owner, moved), project, are_kept_working)):
            findings.append(finding)
    ran_before = {example.path for example in base.examples}
    not_run = [path for path in head.not_run if path in change.paths or path in ran_before]
    passed = sum(example.passed for example in head.examples)
    return CheckResult(
        f"{passed} of {counted(len(head.examples), 'example')} passed",
        findings=tuple(findings),
        not_checked=tuple(f"The examples in `{path}` were not run: it {head.not_run[path]}" for path in not_run[:5]),
    )


def unless_passed(result: CheckResult, run: TestRun) -> tuple[Finding, ...]:
    """Drop findings on examples that pass in the project's own test run, which may have set-up that ours lacks."""
    passed = {test.id.rpartition("::")[2] for test in run.results if test.outcome == "passed"}
    return tuple(f for f in result.findings if not {f.subject, f.subject.rpartition("/")[2]} & passed)


def _by_owner(examples: Sequence[Example]) -> dict[str, list[Example]]:
    groups = defaultdict(list)
    for example in examples:
        groups[example.owner].append(example)
    return dict(groups)


def _judge_one(
    examples: Sequence[Example], before: Sequence[Example], project: Project, are_kept_working: bool
) -> Finding | None:
    failed_before = {example.source for example in before if not example.passed}
    passed_before = {(example.source, example.want) for example in before if example.passed}
    failing = [example for example in examples if not example.passed]
    new = [example for example in failing if example.source not in failed_before]
    if not new:
        return None
    if not all(example.only_shows_wrong_output for example in new):
        failing, new = ([e for e in listed if not e.only_shows_wrong_output] for listed in (failing, new))
    # An example that fails may leave those after it without what they need.
    first = failing[0]
    for example in new:
        if (example.source, example.want) in passed_before and (example is first or not example.undefined_name):
            return _finding(example, "passed on the base and now fails", project)
    if len(failing) <= sum(not example.passed and example.owner == first.owner for example in before):
        return None  # examples that failed already were reworded
    exemptions = {
        "An earlier example, which the base has too, fails before it.": first is not new[0],
        "It seems to be only a sketch.": first.undefined_name,
        "The assertion holds, and only the output shown below it is wrong.": first.only_shows_wrong_output,
        "It seems to need a file, a package or a network that is not here.": first.needs_surroundings,
        "A new example in a document does not block.": first.in_document,
        "Most of the base's examples fail too, so the project seems not to run them.": not are_kept_working,
    }
    return _finding(new[0], "is new and fails", project, next((why for why, holds in exemptions.items() if holds), ""))


def _finding(example: Example, what: str, project: Project, exemption: str = "") -> Finding:
    source = example.source.strip().partition("\n")[0]
    got, want = (" ".join(text.split())[:200] for text in (example.got, example.want))
    outcome = f"it raises {got}" if example.exception else f"expected {want or 'no output'}, got {got or 'no output'}"
    return Finding(
        check="doctests",
        rule=example.exception or "wrong-output",
        subject=example.owner,
        message=f"The example {code_span(source)} in `{example.owner}` {what}: {outcome}. {exemption}".strip(),
        blocking=not exemption,
        path=example.path,
        line=example.line,
        reproduce=project.as_typed(_command(example, project)),
        detail=f">>> {example.source}Expected:\n{example.want}Got:\n{example.got}",
        wrong_behaviour=not exemption,
        allow=example.owner,
    )


def _command(example: Example, project: Project) -> str:
    path = (example.path or "").removeprefix(f"{project.path}/")
    if example.in_document:
        return f"python -m doctest -o ELLIPSIS -o NORMALIZE_WHITESPACE {shlex.quote(path)}"
    return f"python -m pytest --doctest-modules {shlex.quote(f'{path}::{example.owner}')}"
