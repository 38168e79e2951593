"""Find what old failures leave unchecked: changed code that no passing test runs, and the rest of a script."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from maker_checker.change import Change, Tree, text_of
from maker_checker.languages import TestSyntax
from maker_checker.languages.project import Project
from maker_checker.languages.results import MarkedFile, TestResult, TestRun
from maker_checker.util.text import short_hash

_PACKAGE_SCRIPT = re.compile(r"(?:npm|pnpm|yarn|bun)(?: run)? ([\w:.-]+)")
_RUNNER_WORDS = {"node:test": "--test", "unittest": r"unittest|(manage\.py|django) test"}
_STEP = re.compile(r"""((?:"[^"]*"|'[^']*'|\\\n|(?!&&).)+)(?:&&)?""")
_DEEPEST_SCRIPT = 3


def changed_test_files(change: Change, project: Project, syntax: TestSyntax, runs: Sequence[TestRun]) -> list[str]:
    """The changed files that hold tests or serve them. Examples in a module do not make it a file of tests."""
    holders = {
        path
        for run in runs
        for test in run.results
        for path in (test.path or "", project.in_repository(test.id.partition("::")[0]))
        if syntax.test_file_name.search(PurePosixPath(path).name)
    }
    return sorted(path for path in change.paths if project.holds(path) and (path in holders or syntax.is_support(path)))


def not_compiled(failures: Sequence[TestResult], change: Change, syntax: TestSyntax) -> list[str]:
    """The changed sources beside a file that does not compile. No test of their package can have run."""
    folders = {PurePosixPath(failure.path or "").parent for failure in failures if failure.error_lines}
    return sorted(path for path in change.paths if syntax.is_source(path) and PurePosixPath(path).parent in folders)


def not_run_by_passing_tests(marked: TestRun) -> list[str]:
    """`marked` is the run with markers."""
    passing = {*marked.seen_outside_tests, *(name for test in marked.passed for name in test.seen)}
    loaded = _files_of(passing.union(*(test.seen for test in marked.results)))

    def is_run(name: str, file: MarkedFile) -> bool:
        return any(f"{name}:{line}" in passing for line in file.in_functions) if file.in_functions else name in loaded

    return [path for path, file in marked.marked.items() if file.changes_code and not is_run(short_hash(path), file)]


def _changed_parts(marked: TestRun) -> Iterator[str]:
    """The markers of changed code that failing tests run. Loading a file runs only its top-level code."""
    top_level = {short_hash(path) for path, file in marked.marked.items() if not file.in_functions}
    seen = (name for test in marked.failures for name in test.seen)
    return (name for name in seen if name in top_level or name.rpartition(":")[2].isdigit())


def _files_of(markers: Iterable[str]) -> set[str]:
    return {name.partition(":")[0] for name in markers}


def left_to_failing_tests(
    paths: Sequence[str], failures: Sequence[TestResult], marked: TestRun, change: Change, syntax: TestSyntax
) -> list[str]:
    """The files that a failing test runs, or may have been about to run when an error stopped it."""
    ran = _files_of(_changed_parts(marked))
    stopped = [failure for failure in failures if failure.exception != "AssertionError" or failure.outcome == "error"]
    starts = {failure.path for failure in stopped}
    if not starts & change.paths:  # an old test cannot be about code that is only added
        paths = [path for path in paths if short_hash(path) in ran or not _only_adds(path, change, syntax)]
    if not paths:
        return []
    names = _Names(change.head, syntax)
    reached = [names.reached_from(start) if start else set() for start in starts]
    # A test that names no code of the project may get to any of it, for example through a URL.
    return [p for p in paths if short_hash(p) in ran or any(p in files or not files for files in reached)]


def _only_adds(path: str, change: Change, syntax: TestSyntax) -> bool:
    file = next(file for file in change.files if file.new_path == path)
    old = syntax.definitions(text_of(change.base, file.old_path or ""))
    new = syntax.definitions(text_of(change.head, path))
    return not any(hunk.removed for hunk in file.hunks) and all(new.get(name) == old[name] for name in old)


class _Names:
    """Follows the names of source files through their text. This finds every import, and somewhat more."""

    def __init__(self, tree: Tree, syntax: TestSyntax) -> None:
        self._tree, self._syntax = tree, syntax
        self._files = defaultdict(list)
        for path in map(PurePosixPath, filter(syntax.is_source, tree.paths)):
            name = path.name.partition(".")[0]
            self._files[path.parent.name if name in ("__init__", "index") else name].append(str(path))
        self._named: dict[str, set[str]] = {}

    def reached_from(self, test_file: str) -> set[str]:
        """The code that a test file leads to."""
        queue = [test_file, *(str(folder / "conftest.py") for folder in PurePosixPath(test_file).parents)]
        found = set(queue)
        for path in queue:
            queue += self._named_in(path) - found
            found |= self._named_in(path)
        return {path for path in found if path != test_file and not self._syntax.is_support(path)}

    def _named_in(self, path: str) -> set[str]:
        if path not in self._named:
            words = set(re.findall(r"[\w-]+", text_of(self._tree, path)))
            self._named[path] = {file for word in words for file in self._files.get(word, ())}
        return self._named[path]


def steps_left_out(run: TestRun, project: Project, tree: Tree) -> list[str]:
    """The steps of a script such as `a && b` that come after the one whose tests failed."""
    if not run.runner or not any(test.failing for test in run.results):
        return []
    failed = [each.command for each in run.commands if each.exit_code and each.has_failing_tests]
    left_out = []
    for command in failed if run.commands else [project.tests or ""] if run.exit_code else []:
        steps = list(_steps(command, _package_scripts(project, tree)))
        runners = [n for n, step in enumerate(steps) if re.search(_RUNNER_WORDS.get(run.runner, run.runner), step)]
        # `runner` is the last one that started. With several steps that use it, `runs` tells how far the script got.
        started = 1 if run.commands or run.runner == "node:test" else run.runs  # node:test counts each file
        if runners:
            left_out += steps[runners[:started][-1] + 1 :]
    return left_out


def _steps(command: str, scripts: Mapping[str, object], depth: int = 0) -> Iterator[str]:
    for words in map(str.strip, _STEP.findall(command)):
        named = _PACKAGE_SCRIPT.match(words)
        if named and depth < _DEEPEST_SCRIPT and isinstance(script := scripts.get(named[1]), str):
            yield from _steps(script, scripts, depth + 1)
        elif words and not words.startswith("#"):
            yield words


def _package_scripts(project: Project, tree: Tree) -> Mapping[str, object]:
    try:
        return dict(json.loads(text_of(tree, project.in_repository("package.json")))["scripts"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return {}
