"""The `model` check's own lines in a report. It belongs to no score, so nothing here costs a point."""

from collections.abc import Sequence

from maker_checker.core.report import Scores
from maker_checker.core.results import counted, listed
from maker_checker.core.review.answer import Opinion


def opinions(given: Sequence[Opinion], measured: Scores) -> tuple[str, ...]:
    differing = {opinion.name: opinion for opinion in given if opinion.score != getattr(measured, opinion.name)}
    return tuple(
        f"A model's opinion, which changes no score: `{name}` deserves {opinion.score}. {opinion.reason[:400]}".strip()
        for name, opinion in differing.items()
    )


def unread(paths: Sequence[str]) -> tuple[str, ...]:
    if not paths:
        return ()
    files = f"{counted(len(paths), 'changed file')}: {listed(paths)}"
    return (f"The diff is too large, or not plain enough, for the model to read whole. It was not shown {files}.",)
