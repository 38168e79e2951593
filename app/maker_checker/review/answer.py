"""The form of a model's review, and the validation of its judgements against the code."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field, create_model

from maker_checker.change import FileChange, Tree
from maker_checker.contract.model import CONTRACT_FOLDER, Criterion
from maker_checker.report import ScoreName, Scores
from maker_checker.review.diff import lines_of
from maker_checker.review.scripts import MOST_SCRIPTS
from maker_checker.util.globs import matches
from maker_checker.value import Value
from maker_checker.verdict.observations import Observation, unclear
from maker_checker.verdict.results import counted, listed

MOST_PROBES = 15
LONGEST_SENTENCE = 400
_LONGEST_TEXT = 1900
"""llama.cpp ignores the whole schema if one limit in it reaches 2,000."""

Sentence = Annotated[str, Field(json_schema_extra={"maxLength": LONGEST_SENTENCE})]
Script = Annotated[str, Field(json_schema_extra={"maxLength": _LONGEST_TEXT})]

_LINE_TOLERANCE = 3
"""Models miscount, so a quote is also looked for this many lines away."""
_SHORTEST_PARTIAL_QUOTE = 8
_MOST_LOCATIONS = 3


class Citation(Value):
    path: Sentence
    line: int
    quote: Sentence


class Judgement(Value):
    # A model writes the fields in this order, so the evidence comes before the verdict.
    criterion: Sentence
    citations: tuple[Citation, ...] = Field(max_length=10)
    test: Script = ""
    new: bool = False
    reason: Sentence
    verdict: Literal["met", "not_met", "unsure"]


class Opinion(Value):
    name: ScoreName
    reason: Sentence
    score: int = Field(ge=1, le=5)


class Review(Value):
    probes: tuple[Sentence, ...] = Field(max_length=MOST_PROBES)
    scripts: tuple[Script, ...] = Field(default=(), max_length=MOST_SCRIPTS)
    judgements: tuple[Judgement, ...]
    scores: tuple[Opinion, ...] = Field(max_length=3)


def review_schema(prose_criteria: int) -> type[Review]:
    judgements = Annotated[tuple[Judgement, ...], Field(json_schema_extra={"maxItems": prose_criteria})]
    return create_model("Review", __base__=Review, judgements=judgements)


@dataclass(frozen=True)
class ProseCriteria:
    """The prose criteria that a model judges, and the code that its citations must match."""

    criteria: Sequence[Criterion]
    tree: Tree
    unread: Sequence[str] = ()
    """The changed paths for which the prompt had no room."""
    back_to_head: Mapping[str, FileChange] = field(default_factory=dict)
    """Maps lines of `tree`, which is the merge with the base, to lines of the head, which people read."""

    def observations(self, judgements: Sequence[Judgement]) -> dict[str, Observation]:
        """The result of each criterion, by id. Judgements of other criteria are ignored."""
        return {c.id: self._observe(c, [j for j in judgements if j.criterion == c.id]) for c in self.criteria}

    def objections(self, judgements: Sequence[Judgement]) -> list[str]:
        """The mistakes in the judgements, to be sent back to the model so that it can correct them."""
        wanted, judged = [criterion.id for criterion in self.criteria], {j.criterion for j in judgements}
        found = [f"The criterion {name!r} has no judgement." for name in wanted if name not in judged]
        for judgement in judgements:
            if (
                judgement.criterion in wanted
                and judgement.verdict != "unsure"
                and (error := self._citation_error(judgement))
            ):
                found.append(f"For the criterion {judgement.criterion!r}, the answer {error}.")
        return found

    def _observe(self, criterion: Criterion, judgements: Sequence[Judgement]) -> Observation:
        if not judgements:
            return unclear("it is prose, and the model did not judge it")
        if len({judgement.verdict for judgement in judgements}) > 1:
            return unclear("the model contradicted itself")
        judgement = judgements[0]
        reason = " ".join(judgement.reason.split())[:LONGEST_SENTENCE].rstrip(".") or "it gave no reason"
        if judgement.verdict == "unsure":
            return unclear(f"the model is unsure: {reason}")
        if error := self._citation_error(judgement):
            return unclear(f"the model's judgement does not count, because it {error}")
        met = judgement.verdict == "met"
        if met and any(not criterion.paths or matches(path, criterion.paths) for path in self.unread):
            return unclear("the model saw no fault, but could not be shown all of the diff")
        cited = list(filter(None, map(self._find_quote, judgement.citations)))
        locations = ", ".join(list(dict.fromkeys(map(self._location, cited)))[:_MOST_LOCATIONS])
        return Observation(
            outcome="passed" if met else "failed",
            evidence=f"a model's judgement, citing {locations}: {reason}",
            rule="model-judgement",
            path=cited[0].path,
            line=cited[0].line,
            reproduce=f"git grep -nF -e {shlex.quote(cited[0].quote)} -- {shlex.quote(cited[0].path)}",
        )

    def _citation_error(self, judgement: Judgement) -> str:
        if not judgement.citations:
            return "cites no line"
        for citation in judgement.citations:
            if citation.path.startswith(f"{CONTRACT_FOLDER}/"):
                return "cites the contract, and not the work"
            if self._find_quote(citation) is None:
                return f"quotes text that is not at {citation.path[:100]}:{citation.line}"
        return ""

    def _find_quote(self, citation: Citation) -> Citation | None:
        """The citation with its line corrected, or None if the quote is not there. A short quote must be the line."""
        lines, quote = lines_of(self.tree, citation.path), citation.quote.strip().partition("\n")[0].strip()
        for offset in sorted(range(-_LINE_TOLERANCE, _LINE_TOLERANCE + 1), key=abs):
            number = citation.line + offset
            text = lines[number - 1].strip() if 0 < number <= len(lines) else ""
            if quote and (quote == text or (len(quote) >= _SHORTEST_PARTIAL_QUOTE and quote in text)):
                return citation.but(line=number, quote=quote[:200])
        return None

    def _location(self, citation: Citation) -> str:
        file = self.back_to_head.get(citation.path)
        return f"{citation.path}:{file.new_line(citation.line) if file else citation.line}"


def opinion_notes(given: Sequence[Opinion], measured: Scores) -> tuple[str, ...]:
    differing = {opinion.name: opinion for opinion in given if opinion.score != getattr(measured, opinion.name)}
    return tuple(
        f"A model's opinion, which changes no score: `{name}` deserves {opinion.score}. {opinion.reason[:400]}".strip()
        for name, opinion in differing.items()
    )


def unread_notes(paths: Sequence[str]) -> tuple[str, ...]:
    if not paths:
        return ()
    files = f"{counted(len(paths), 'changed file')}: {listed(paths)}"
    return (f"Part of the diff is too large for the model, or is not plain text. It was not shown {files}.",)
