"""What a model says about a change. None of it is believed as it stands.

The schema bounds every text and list: a server that holds a model to it then ends an answer that would ramble on.
The bounds on texts are not validated, since a long text is no reason to lose the whole answer.
"""

from typing import Annotated, Literal

from pydantic import Field, create_model

from maker_checker.core.findings import Value
from maker_checker.core.report import ScoreName

MOST_PROBES = 15
LONGEST_SENTENCE = 400

Sentence = Annotated[str, Field(json_schema_extra={"maxLength": LONGEST_SENTENCE})]


class Citation(Value):
    path: Sentence
    line: int
    quote: Sentence


class Judgement(Value):
    # A model writes the fields in this order, so the evidence comes before the verdict.
    criterion: Sentence
    citations: tuple[Citation, ...] = Field(max_length=10)
    reason: Sentence
    verdict: Literal["met", "not_met", "unsure"]


class Opinion(Value):
    name: ScoreName
    reason: Sentence
    score: int = Field(ge=1, le=5)


class Review(Value):
    probes: tuple[Sentence, ...] = Field(max_length=MOST_PROBES)
    judgements: tuple[Judgement, ...]
    scores: tuple[Opinion, ...] = Field(max_length=3)


def review_of(prose_criteria: int) -> type[Review]:
    judgements = Annotated[tuple[Judgement, ...], Field(json_schema_extra={"maxItems": prose_criteria})]
    return create_model("Review", __base__=Review, judgements=judgements)
