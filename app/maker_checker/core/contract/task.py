"""What a pull request's title and description say about its contract."""

import re
from collections.abc import Hashable
from dataclasses import dataclass

from maker_checker.core.change import Change, Task
from maker_checker.core.contract.files import SPRINT_FOLDER, sprint_name, sprint_paths
from maker_checker.core.contract.problems import nearest, quoted

SMALL_TASK = 40
LARGE_TASK = 100

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_FENCED = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)", re.DOTALL | re.MULTILINE)
_CHOICE = re.compile(r"^ {0,3}(?:[-*+] )?[*_`]{0,2}contract[*_]{0,2} ?:(.*)$", re.IGNORECASE | re.MULTILINE)
_NO_CHOICE = ("", "-", "none", "n/a", "na", "no")


@dataclass(frozen=True)
class Choice:
    paths: tuple[str, ...]
    """The sprint files that the pull request adds, changes or names."""
    unknown: tuple[str, ...]
    """A message for each name that no file has."""


def task_size(task: Task) -> int:
    return len(task.title.strip()) + len(_COMMENT.sub("", task.description).replace("\r\n", "\n").strip())


def task_terms(task: Task) -> Hashable:
    """Equal for two tasks that give the same rules: an edit that keeps it needs no new check."""
    size = task_size(task)
    return frozenset(_named(task)), size > SMALL_TASK, size >= LARGE_TASK, task.draft


def choose_sprints(change: Change) -> Choice:
    available = sprint_paths(change.base.paths | change.head.paths)
    by_name = {_comparable(sprint_name(path)): path for path in available}
    paths, unknown = sprint_paths(change.paths & change.head.paths), []
    for name in _named(change.task):
        exact = f"{SPRINT_FOLDER}/{name}.yml"
        if path := exact if exact in available else by_name.get(_comparable(name)):
            paths.append(path)
        elif " " not in name and name.casefold() not in _NO_CHOICE:  # several words are a sentence, not a name
            close = nearest(name, map(sprint_name, available))
            fix = f"Did you mean {quoted(close)}?" if close else "Add the file, or correct the line."
            unknown.append(f"The description names the contract {quoted(name)}, which `{SPRINT_FOLDER}/` lacks. {fix}")
    return Choice(tuple(sorted(set(paths))), tuple(unknown))


def _named(task: Task) -> list[str]:
    text = _FENCED.sub("", _COMMENT.sub("", task.description))
    names = []
    for line in _CHOICE.findall(text):
        for written in line.split(",") if re.fullmatch(r"\s*[^\s,]+(?:, ?[^\s,]+)+\s*", line) else [line]:
            name = written.strip(" \t\r\xa0*`'\"").rstrip(".").strip("`")
            name = re.sub(r"^\[([^]]+)]\(.*", r"\1", name).strip("`")
            names.append(re.sub(r"^\S*sprints/|\.ya?ml$", "", name))
    return list(dict.fromkeys(names))[:20]


def _comparable(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", name).casefold()
