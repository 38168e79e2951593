"""Edits to changed code that show what the tests see: markers, which the runner records when they run, and mutants."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from maker_checker.change import Change, FileChange, Tree, text_of
from maker_checker.languages.project import Project
from maker_checker.util.text import short_hash

EDITED = "edited"
"""The name of the marker that shows that an edited file was the one that ran, and not a copy or a build of it."""

NOT_WORTH_TESTING = re.compile(
    r"((self|this|app|current_app)\.)?_*(console|log|logger|logging|warnings|metrics|statsd|span)\.\w+|print|debug"
    r"|(\w+\.)*(sleep|\w*[wW]arn\w*|close|flush)",
    re.IGNORECASE,
)
"""Functions whose calls tests seldom look at, so that mutants in them would only be noise."""


@dataclass(frozen=True)
class Marked:
    text: str
    lines: frozenset[int]
    """Those of the statements in functions that have a marker of their own, `NAME:LINE`."""


class Mutant(NamedTuple):
    """Replaces the bytes from `start` to `end` of a file's UTF-8 text."""

    line: int
    start: int
    end: int
    new: str
    marked: str
    """The same as `new`, with the marker `EDITED`."""

    def applied(self, text: str, *, marked: bool = False) -> bytes:
        source = text.encode()
        return source[: self.start] + (self.marked if marked else self.new).encode() + source[self.end :]


@dataclass(frozen=True)
class Instrumentation:
    modules: Callable[[Tree, Project], Iterable[str]]
    """The paths of the project's own code."""
    marker: Callable[[str], str]
    """Given a name, an expression that has no effect but to be recorded."""
    mutants: Callable[[str], Iterator[Mutant]]
    """Those inside the functions of a text. Of several for one line, the most telling comes first."""
    mark: Callable[[str, Collection[int], str], Marked | None] = lambda _text, _lines, _name: None
    """Given a text, its changed lines and a marker's name. None if those lines hold nothing that runs.

    Python has none here: the runner marks its files, with the project's own parser.
    """

    def changed_modules(self, change: Change, project: Project) -> dict[str, FileChange]:
        modules = set(self.modules(change.head, project))
        return {file.new_path: file for file in change.files if file.new_path and file.new_path in modules}

    def marked_sources(self, change: Change, project: Project) -> dict[str, Marked]:
        """The project's changed modules with markers, by path. A file's markers are named by the hash of its path."""
        found = {}
        for path, file in self.changed_modules(change, project).items():
            with suppress(RecursionError):
                if marked := self.mark(text_of(change.head, path), changed_lines(file), short_hash(path)):
                    found[path] = marked
        return found


def changed_lines(file: FileChange) -> set[int]:
    """The added lines, and the line after each place where lines were only removed."""
    return {*file.added_lines, *(hunk.new_start + 1 for hunk in file.hunks if not hunk.added)}
