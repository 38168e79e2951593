"""Find a call that one signature takes and another does not."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from maker_checker.core.checks.api.evidence import Parameter

_POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
_NAMED = ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")


class Call(NamedTuple):
    positional: tuple[str, ...]
    keywords: tuple[str, ...]

    def __str__(self) -> str:
        return ", ".join([*self.positional, *(f"{name}=..." for name in self.keywords)])


def lost_call(old: Sequence[Parameter], new: Sequence[Parameter]) -> Call | None:
    """The simplest one. What only `*args` or `**kwargs` took is left out: it may never have been accepted."""
    return next((call for call in _calls(old) if not _takes(new, call)), None)


def is_reordered(old: Sequence[Parameter], new: Sequence[Parameter]) -> bool:
    before, after = ([p.name for p in parameters if p.kind in _POSITIONAL] for parameters in (old, new))
    return any(name in after and after.index(name) != place for place, name in enumerate(before))


def signature_text(parameters: Sequence[Parameter]) -> str:
    words: list[str] = []
    for parameter in parameters:
        if parameter.kind == "KEYWORD_ONLY" and not any(word.startswith("*") for word in words):
            words.append("*")
        stars = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}.get(parameter.kind, "")
        words.append(f"{stars}{parameter.name}{'=...' if parameter.optional else ''}")
    if only_positional := sum(parameter.kind == "POSITIONAL_ONLY" for parameter in parameters):
        words.insert(only_positional, "/")
    return f"({', '.join(words)})"


def _calls(parameters: Sequence[Parameter]) -> Iterator[Call]:
    positional = [p for p in parameters if p.kind in _POSITIONAL]
    names = tuple(p.name for p in positional)
    fewest = sum(not p.optional for p in positional)
    needed = tuple(p.name for p in parameters if p.kind == "KEYWORD_ONLY" and not p.optional)
    for count in range(fewest, len(names) + 1):
        if count > fewest and names[count - 1].startswith("_"):
            break
        yield Call(names[:count], needed)
    for parameter in reversed(parameters):
        if parameter.kind not in _NAMED or parameter.name in needed:
            continue
        start = names.index(parameter.name) if parameter.name in names[:fewest] else fewest
        keywords = names[start:fewest] or (parameter.name,)
        if not any(name.startswith("_") for name in keywords):
            yield Call(names[:start], (*keywords, *needed))


def _takes(parameters: Sequence[Parameter], call: Call) -> bool:
    kinds = {p.kind for p in parameters}
    positional = [p.name for p in parameters if p.kind in _POSITIONAL]
    filled = set(positional[: len(call.positional)])
    named = {p.name for p in parameters if p.kind in _NAMED}
    given = named & set(call.keywords)
    required = {p.name for p in parameters if not p.optional and not p.kind.startswith("VAR_")}
    return (
        (len(call.positional) <= len(positional) or "VAR_POSITIONAL" in kinds)
        and (named >= set(call.keywords) or "VAR_KEYWORD" in kinds)
        and not filled & given
        and required <= filled | given
    )
