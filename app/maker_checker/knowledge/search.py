"""Find contracts, patterns and skills by a few words."""

import re
from dataclasses import dataclass

from maker_checker.core.learning.layout import CONTRACTS, PATTERNS, SKILLS
from maker_checker.core.learning.ranking import rank, terms
from maker_checker.knowledge.draft import Draft

_HEADING = re.compile(r"^# (.+)", re.MULTILINE)


@dataclass(frozen=True)
class Hit:
    path: str
    title: str
    line: str
    """The one that holds most of the words."""
    score: float


def search(draft: Draft, query: str, limit: int) -> list[Hit]:
    paths = [path for folder in (CONTRACTS, PATTERNS, SKILLS) for path in draft.paths(folder, (".md", ".yml", ".yaml"))]
    texts = draft.load_all(paths, str)
    # A word in a file's name or title says more than one in its text.
    weighted = {path: f"{path} {2 * (_title(text) + ' ')}{text}" for path, text in texts.items()}
    return [
        Hit(path, _title(texts[path]), _best_line(texts[path], terms(query)), round(score, 3))
        for path, score in rank(query, weighted)[:limit]
    ]


def _title(text: str) -> str:
    heading = _HEADING.search(text)
    return heading[1] if heading else ""


def _best_line(text: str, words: list[str]) -> str:
    lines = [line.strip() for line in text.splitlines() if not line.startswith("#")]
    best = max(lines, key=lambda line: (sum(word in line.casefold() for word in words), len(line) > 30), default="")
    return best if any(word in best.casefold() for word in words) else ""
