"""Where things are on the knowledge branch."""

import hashlib
import re
from typing import Final, Literal

BRANCH = "maker-checker/knowledge"
FORMAT_VERSION: Final = 1

TEAM_PAGE = "README.md"
MANIFEST = "manifest.json"
REVIEWS = "reviews"
CONTRACTS = "contracts"
SPENT_ALLOWANCES = "contracts/spent-allowances.txt"
PATTERNS = "patterns"
PROBES = "probes"
RETIRED_PROBES = "probes/retired"
SKILLS = "skills"
CORRECTIONS = "calibration/corrections"
RULES = "calibration/rules"

Role = Literal["maker", "checker"]


def pattern_path(name: str) -> str:
    return f"{PATTERNS}/{name}.md"


def skill_path(role: Role, name: str) -> str:
    return f"{SKILLS}/{role}/{name}/SKILL.md"


def label(key: str) -> str:
    """How people refer to a change."""
    return f"#{key}" if key.isdigit() else key


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:6]


def slug(text: str, limit: int = 60) -> str:
    """A name that is valid on every file system, in a git ref and for a skill."""
    words = re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")
    if 0 < len(words) <= limit and all(letter.isascii() or not letter.isalnum() for letter in text):
        return words
    return f"{words[: limit - 7].rstrip('-')}-{digest(text)}".lstrip("-")
