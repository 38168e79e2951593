"""What a model says about a change. None of it is believed as it stands."""

from typing import Literal

from pydantic import Field

from maker_checker.core.findings import Value
from maker_checker.core.report import ScoreName

MOST_PROBES = 15


class Citation(Value):
    path: str
    line: int
    quote: str


class Judgement(Value):
    # A model writes the fields in this order, so the evidence comes before the verdict.
    criterion: str
    citations: tuple[Citation, ...] = Field(max_length=10)
    reason: str
    verdict: Literal["met", "not_met", "unsure"]


class Opinion(Value):
    name: ScoreName
    reason: str
    score: int = Field(ge=1, le=5)


class Review(Value):
    probes: tuple[str, ...] = Field(max_length=MOST_PROBES)
    judgements: tuple[Judgement, ...]
    scores: tuple[Opinion, ...] = Field(max_length=3)
