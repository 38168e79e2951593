"""Names for what a task leaves behind: its branch and its sprint contract."""

import itertools
from collections.abc import Callable, Iterator

from maker_checker.core.change import Task
from maker_checker.core.contract.files import SPRINT_FOLDER, spellings
from maker_checker.core.learning.layout import slug


def topic_of(task: Task) -> str:
    return slug(" ".join(task.title.split()[:6]), 40)


def numbered(name: str) -> Iterator[str]:
    return itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))


def free_sprint_path(task: Task, is_taken: Callable[[str], bool]) -> str:
    paths = (f"{SPRINT_FOLDER}/{name}.yml" for name in numbered(topic_of(task)))
    return next(path for path in paths if not any(map(is_taken, spellings(path))))
