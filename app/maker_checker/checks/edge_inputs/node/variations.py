"""Vary an example's arguments one at a time, and choose which variations to try."""

import re
import string
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, cycle, islice

from maker_checker.checks.edge_inputs.node.examples import Doubt, Input, Place, children_of
from maker_checker.languages.node.values import UNDEFINED, Code, Fields, Items, JsValue, Made

_MOST_DEPTH = 4
_MOST_CHILDREN = 8
_MOST_PER_EXAMPLE = 250
_MOST_LENGTH = 300
_LONGEST_PARSED = 200
_REMOVED = Code(code="")
_SYMBOL = Code(code="Symbol()")
_DATES = ("1970-01-01T00:00:00.000Z", "2024-02-29T23:59:59.999Z", "1969-12-31T12:00:00.000Z")
_INHERITED = ("constructor", "__proto__")
"""Every object has these, so a table seems to have them too."""
_LITERAL = re.compile(r'"(?:\\.|[^"\\])*"|\d+')

Variation = tuple[JsValue, Doubt]


@dataclass(frozen=True)
class Varier:
    constants: Sequence[str | int]
    """From the lines that the change adds or removes."""
    options: Collection[str]
    """The words that the source quotes or has as keys. Another word in their place is an unknown option."""

    def in_turn(self, examples: Sequence[Input]) -> Iterator[Input]:
        """Each function gets the same share, and an example of a new shape comes before another of a known one."""
        shapes: Counter[str] = Counter()
        ranked = []
        for example in sorted(examples, key=lambda example: len(example.code)):
            shapes[shape := _LITERAL.sub("", example.code)] += 1
            ranked.append((shapes[shape], example))
        by_entry: dict[str, list[Input]] = {}
        for _, example in sorted(ranked, key=lambda pair: pair[0]):
            by_entry.setdefault(example.case.entry, []).append(example)
        queues = [chain.from_iterable(map(self.variations_of, each)) for each in by_entry.values()]
        while queues:
            taken = [(queue, next(queue, None)) for queue in queues]
            queues = [queue for queue, found in taken if found]
            yield from (found for _, found in taken if found)

    def variations_of(self, example: Input) -> Iterator[Input]:
        for place, (value, doubt) in islice(self._of_calls(example), _MOST_PER_EXAMPLE):
            varied = with_value(example, place, value)
            yield replace(varied, source=example, place=place, doubt=doubt or example.doubt)

    def _of_calls(self, example: Input) -> Iterator[tuple[Place, Variation]]:
        if example.is_round_trip:
            yield from self._within(example.calls[0].arguments[0], (0, 0), None)
            return
        for number, call in reversed(list(enumerate(example.calls))):
            if call.arguments:
                # If the base works without its object of options, it was written to.
                are_options = len(call.arguments) > 1 and isinstance(call.arguments[-1], Fields)
                yield (number, len(call.arguments) - 1), (_REMOVED, "" if are_options else "type")
            for position, argument in enumerate(call.arguments[:_MOST_CHILDREN]):
                yield from self._within(argument, (number, position), None)

    def _within(self, value: JsValue, place: Place, parent: JsValue) -> Iterator[tuple[Place, Variation]]:
        for other, doubt in self._instead_of(value, parent):
            if other != value or type(other) is not type(value):
                yield place, (other, doubt)
        if isinstance(parent, Fields):
            yield place, (_REMOVED, "type")
        if len(place) - 2 < _MOST_DEPTH and not isinstance(value, Made):
            for key, child in islice(children_of(value).items(), 2 if isinstance(value, Items) else _MOST_CHILDREN):
                yield from self._within(child, (*place, key), value)

    def _instead_of(self, value: JsValue, parent: JsValue) -> Iterator[Variation]:
        match value:
            case bool():
                yield not value, ""
            case str():
                yield from self._texts(value)
            case int() | float():
                yield from self._numbers(value)
            case Items():
                # A row of a table, or a list of unlike things, has a fixed length.
                is_tuple = isinstance(parent, Items) or len({_kind(item) for item in value.items}) > 1
                yield from ((Items(items=items), "type" if is_tuple else "") for items in _resized(value.items))
                if not is_tuple and value.items and isinstance(value.items[0], Fields):
                    yield Made(maker="Array(2).fill", of=value.items[0]), ""  # the same object twice
                for length in self._lengths if value.items and not is_tuple else ():
                    yield Items(items=tuple(islice(cycle(value.items), length))), ""
            case Made(of=Items(items=items)):
                yield from ((value.but(of=Items(items=other)), "") for other in _resized(items))
            case Made(maker="new Date"):
                yield from ((value.but(of=date), "") for date in _DATES)
            case Fields():
                yield Fields(fields={}), "type"
        yield None, "type"
        yield UNDEFINED, "type"

    def _texts(self, text: str) -> Iterator[Variation]:
        doubt: Doubt = "option" if text in self.options else ""
        half, words = len(text) // 2, [each for each in self.constants if isinstance(each, str)]
        cut = ("", " ", text[:1], text[:-1], text[1:], text[:half], re.sub(r"[\W_]", "", text), re.sub(r"\w", "", text))
        changed = (
            text * 2,
            f" {text} ",
            text.upper(),
            text.lower(),
            f"{text}\n",
            f"{text[:half]}é😀{text[half:]}",
            "0",
        )
        marked = (f"{text}.", f"-{text}", f"{text}%", f"{text}\\", f"({text}", f"{text}$&")
        yield from ((other, doubt) for other in (*cut, *changed, *marked, *words, *(text + word for word in words)))
        yield from (((text * length)[:length], doubt) for length in self._lengths)
        yield from ((other, doubt) for other in _with_punctuation(text))
        yield from ((re.sub(r"[A-Za-z]\w*", name, text, count=1), "use") for name in _INHERITED)

    @property
    def _lengths(self) -> list[int]:
        """A number in the diff may be a limit on a length."""
        limits = (each for each in self.constants if isinstance(each, int) and 1 < each <= _MOST_LENGTH)
        return [limit + step for limit in limits for step in (0, 1)]

    def _numbers(self, number: float) -> Iterator[Variation]:
        limits = [each + step for each in self.constants if isinstance(each, int) for step in (0, 1, -1)]
        for other in (0, 1, -1, -number, number + 1, number - 1, number + 0.5, 1000, *limits):
            # A size or a count is never negative or a fraction.
            is_unlike = other < 0 <= number or (other % 1 and not number % 1)
            yield other, "use" if is_unlike else ""


def _with_punctuation(text: str) -> Iterator[str]:
    """A text with punctuation is often parsed, and each mark may mean something before its last one."""
    if last := re.search(r"\w(?=[^\w\s]+\w*$)", text) if len(text) <= _LONGEST_PARSED else None:
        yield from (text[: last.end()] + mark + text[last.end() :] for mark in string.punctuation)


def _kind(value: JsValue) -> type:
    return float if type(value) is int else type(value)


def _resized(items: tuple[JsValue, ...]) -> Iterable[tuple[JsValue, ...]]:
    return (), items[:1], items[:-1], items[::-1], items * 2


def with_symbol(varied: Input) -> Input:
    """The input with a symbol in the varied place. If the compiler accepts that too, it knows no type for the place."""
    return with_value(varied.source, varied.place, _SYMBOL) if varied.source else varied


def with_value(example: Input, place: Place, value: JsValue) -> Input:
    number, *inside = place
    assert isinstance(number, int)
    call = example.calls[number]
    arguments = _replaced(Items(items=call.arguments), inside, value)
    assert isinstance(arguments, Items)
    calls = (*example.calls[:number], call.but(arguments=arguments.items), *example.calls[number + 1 :])
    return replace(example, calls=calls)


def _replaced(outer: JsValue, place: Sequence[int | str], value: JsValue) -> JsValue:
    if not place:
        return value
    children = children_of(outer)
    children[place[0]] = _replaced(children[place[0]], place[1:], value)
    kept = {key: child for key, child in children.items() if child is not _REMOVED}
    assert isinstance(outer, Items | Fields)
    return outer.but(fields=kept) if isinstance(outer, Fields) else outer.but(items=tuple(kept.values()))
