"""Make cases that differ from a given one in one respect, such as an argument that is empty, zero or very long."""

import ast
import inspect
import itertools
import re
import string
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar, Union

from ...context import Json
from .signatures import UNDECLARED, Call, example_values, hint_allows, item_hint
from .source import NOT_LITERAL, SourceWriter, literal_value, local_name, replace_node, short_repr

T = TypeVar("T")
Words = Sequence[Union[str, float]]
"""The strings and numbers that the changed code compares with."""
KnownArguments = dict[tuple[str, str], list[str]]
_MAX_EXAMPLES = 6
# Zero-width joiner and space, byte order mark, combining accent, a letter, a wide letter, an emoji, a control.
_UNUSUAL_CHARACTERS = "\u200d\u200b\ufeff\u0301\u00e9\u4e2d\U0001f600\x00"
_LONG_TEXT_LENGTH = 1000
_MAX_LENGTH = 300
_MAX_SEPARATORS = 6
_MAX_DEPTH = 2


def interleaved(sources: Iterable[Iterator[T]]) -> Iterator[T]:
    """Yield one item from each source in turn, so that all have had a share when time runs out."""
    waiting = list(sources)
    while waiting:
        unfinished = []
        for source in waiting:
            for item in itertools.islice(source, 1):
                unfinished.append(source)
                yield item
        waiting = unfinished


def variations(case: Json, calls: Sequence[Call], words: Words, modules: frozenset[str]) -> Iterator[Json]:
    """Vary a case. A variation's `doubt` says why real callers may never make that call: `type` or `option`."""
    sources = []
    for call in reversed(calls):
        sources += [_vary_argument(case, node, parameter, words, modules) for node, parameter in call.arguments()]
        sources.append(_pass_omitted_parameters(case, call, modules))
    last = calls[-1] if calls else None
    if last and isinstance(last.callee, type) and case["code"] == ast.get_source_segment(case["code"], last.node):
        sources.append(iter([_through_subclass(case, last)]))
    return ({**case, "varied": True, **change} for change in interleaved(sources))


def known_arguments(calls: Iterable[Call]) -> KnownArguments:
    """Collect a few of the literals that the tests pass for each parameter of each function."""
    known: KnownArguments = {}
    for call in calls:
        for node, parameter in call.arguments():
            texts = known.setdefault(_parameter_key(call, parameter), [])
            is_new = literal_value(node) is not NOT_LITERAL and ast.unparse(node) not in texts
            if is_new and len(texts) < _MAX_EXAMPLES and parameter.kind is not parameter.VAR_KEYWORD:
                texts.append(ast.unparse(node))
    return known


def _parameter_key(call: Call, parameter: inspect.Parameter) -> tuple[str, str]:
    return f"{call.callee.__module__}.{getattr(call.callee, '__qualname__', '')}", parameter.name


def further_variations(case: Json, calls: Sequence[Call], known: KnownArguments) -> Iterator[Json]:
    """Combine a case with the options of other tests, and put each punctuation mark into its texts."""
    sources = []
    for call in reversed(calls):
        sources.append(_with_known_options(case["code"], call, known))
        sources += [_with_punctuation(case["code"], node, parameter) for node, parameter in call.arguments()]
    return ({**case, "varied": True, "code": code} for code in interleaved(sources))


def _with_known_options(code: str, call: Call, known: KnownArguments) -> Iterator[str]:
    """Required arguments are left alone, since they often have to fit each other."""
    for parameter in call.omitted():
        for text in known.get(_parameter_key(call, parameter), ()):
            yield _with_keyword(code, call, parameter, text)


def _with_keyword(code: str, call: Call, parameter: inspect.Parameter, text: str) -> str:
    keyword = ast.keyword(parameter.name, ast.parse(text, mode="eval").body)
    longer = ast.Call(call.node.func, call.node.args, [*call.node.keywords, keyword])
    return replace_node(code, call.node, ast.unparse(longer))


def _with_punctuation(code: str, node: ast.expr, parameter: inspect.Parameter) -> Iterator[str]:
    """A text with punctuation is often parsed, and each mark may mean something at the end of one of its words."""
    text = literal_value(node)
    if isinstance(text, str) and set(text) & set(string.punctuation) and not is_option(parameter):
        ends = {text[word.end() : word.end() + 1]: word.end() for word in re.finditer(r"\w+", text)}
        for mark, end in itertools.product(string.punctuation, list(ends.values())[:_MAX_SEPARATORS]):
            if parameter.annotation is UNDECLARED or hint_allows(parameter.annotation, text[:end] + mark + text[end:]):
                yield replace_node(code, node, repr(text[:end] + mark + text[end:]))


def _vary_argument(
    case: Json, node: ast.expr, parameter: inspect.Parameter, words: Words, modules: frozenset[str]
) -> Iterator[Json]:
    value, hint = literal_value(node), parameter.annotation
    option = "option" if is_option(parameter) else ""

    def change(text: str, doubt: str = "", imports: Iterable[str] = ()) -> Json:
        return {
            "code": replace_node(case["code"], node, text),
            "doubt": doubt,
            "imports": sorted({*case["imports"], *imports}),
        }

    if value is not NOT_LITERAL:
        for edge, valid in edge_values(value, hint, words):
            yield change(short_repr(edge), "type" if not valid else option)
    elif isinstance(node, ast.List):
        for items in ([], node.elts[:1]):
            yield change(f"[{', '.join(map(ast.unparse, items))}]")
    if parameter.default is None or hint_allows(hint, None):
        yield change("None")
    elif hint is UNDECLARED and value is not NOT_LITERAL:
        yield change("None", "type")
    writer = SourceWriter(modules)
    for text in _values_from_hint(hint, writer):
        imports = [name for name in writer.imports if local_name(name) in text]
        yield change(text, option, imports)


def is_option(parameter: inspect.Parameter) -> bool:
    """Tell whether its default is one word, so that only a few other words may be meant."""
    return isinstance(parameter.default, str) and parameter.default.replace("-", "_").isidentifier()


def _pass_omitted_parameters(case: Json, call: Call, modules: frozenset[str]) -> Iterator[Json]:
    """Yield variations that each pass a parameter which the call leaves at its default."""
    for parameter in call.omitted():
        if parameter.name.startswith("_") or parameter.default is UNDECLARED:
            continue
        default, hint, writer = parameter.default, parameter.annotation, SourceWriter(modules)
        plain = type(default) in (bool, int, float)
        texts = [short_repr(edge) for edge, valid in edge_values(default, hint, ()) if valid][:3] if plain else []
        doubt = "" if type(default) is bool else "option"
        for text in texts or _values_from_hint(hint, writer):
            code = _with_keyword(case["code"], call, parameter, text)
            yield {"code": code, "imports": sorted({*case["imports"], *writer.imports}), "doubt": doubt}


def _values_from_hint(hint: object, writer: SourceWriter) -> Iterator[str]:
    """Yield a typical value and an empty one for each type that the hint allows."""
    for text in example_values(hint, writer)[:_MAX_EXAMPLES]:
        yield text
        first = itertools.islice(edge_values(literal_value(ast.parse(text, mode="eval").body), hint, ()), 1)
        yield from (short_repr(edge) for edge, valid in first if valid)


def _through_subclass(case: Json, call: Call) -> Json:
    """Call the constructor through a subclass whose own constructor takes only the given arguments."""
    positional = [f"arg{number}" for number, _ in enumerate(call.node.args, 1)]
    named = [str(keyword.arg) for keyword in call.node.keywords]
    code = (
        f"class Subclass({ast.unparse(call.node.func)}):\n"
        f"    def __init__({', '.join(['self', *positional, *named])}):\n"
        f"        super().__init__({', '.join([*positional, *(f'{name}={name}' for name in named)])})\n"
    )
    return {"code": code + replace_node(case["code"], call.node.func, "Subclass")}


def through_overrides(cases: Sequence[Json], subclasses: Sequence[Sequence[str]]) -> Iterator[Json]:
    """Yield cases that make a class's objects from a `Subclass`. Each is given as the class's name and its source."""
    for owner, source in subclasses:
        for case in cases:
            code, count = re.subn(rf"(^|= ){owner}\(", r"\1Subclass(", case["code"], flags=re.MULTILINE)
            if count:
                yield {**case, "code": source + code, "varied": True, "doubt": "override"}


def copy_and_str_cases(case: Json) -> Iterator[Json]:
    """Yield cases that copy the project object which a case returns, or turn it into text."""
    last = ast.parse(case["code"]).body[-1]
    for function, imports in (("copy.copy", ["copy"]), ("copy.deepcopy", ["copy"]), ("str", [])):
        code = replace_node(case["code"], last, f"{function}({ast.unparse(last)})")
        yield {**case, "code": code, "imports": sorted({*case["imports"], *imports}), "varied": True, "doubt": "use"}


def edge_values(value: Any, hint: Any, words: Words, depth: int = 0) -> Iterator[tuple[Any, bool]]:
    """Yield a value's edge cases, best first, and whether each is surely valid. `words` come from the changed code."""
    if isinstance(value, (list, tuple, set, dict)):
        found = _collection_edges(value, hint, words, depth) if depth < _MAX_DEPTH else iter(())
    else:
        found = ((edge, True) for edge in _scalar_edges(value, words))
    for edge, valid in found:
        allowed = hint_allows(hint, edge)
        if allowed is not False and repr(edge) != repr(value):
            yield edge, valid and (allowed or hint is UNDECLARED)


def _scalar_edges(value: object, words: Words) -> Sequence[object]:
    if isinstance(value, bool):
        return [not value]
    limits = [word + step for word in words if not isinstance(word, str) for step in (0, 1, -1)]
    if isinstance(value, int):
        return [0, -1, 1, -value, value + 1, value - 1, *map(int, limits), 10_000]
    if isinstance(value, float):
        return [0.0, -1.0, 1.0, -value, 0.5, 2.5, *map(float, limits), 1e-9, 1e9]
    if isinstance(value, bytes):
        return [b"", b" ", value[:1], value[:-1], value + b"\n", b"\x00" + value, b"\xff" + value]
    return list(_text_edges(value, words)) if isinstance(value, str) else []


def _text_edges(text: str, words: Words) -> Iterator[str]:
    yield from ("", " ", text[:1], text[: len(text) // 2], text[:-1], text[1:], "\n", f" {text} ", f"{text}\n")
    yield from (text + text, text.swapcase(), "0", "a" * _LONG_TEXT_LENGTH)
    for unusual in _UNUSUAL_CHARACTERS:
        yield from (unusual + text, text + unusual)
    for separator in list(dict.fromkeys(character for character in text if not character.isalnum()))[:_MAX_SEPARATORS]:
        before, _, after = text.partition(separator)
        yield from (text.replace(separator, ""), separator, before + separator, separator + after)
        yield before + separator + separator + after
    for word in map(str, words):
        yield from (word, word + text, text + word)
    yield from ((text * length)[:length] for length in _lengths(words))


def _lengths(words: Words) -> list[int]:
    """A number that the changed code compares with may be a limit on a length."""
    return [word + step for word in words if isinstance(word, int) and 1 < word <= _MAX_LENGTH for step in (0, 1)]


def _collection_edges(value: Any, hint: Any, words: Words, depth: int) -> Iterator[tuple[Any, bool]]:
    """Yield a collection's edge cases. A dict or tuple is often a record, so resizing it may not be valid."""
    kind, inner = type(value), item_hint(hint)
    if isinstance(value, dict):
        yield {}, hint_allows(inner, object()) is False
        for key in list(value)[:3]:
            for edge, valid in edge_values(value[key], inner, words, depth + 1):
                yield {**value, key: edge}, valid
        return
    items = sorted(value, key=repr) if kind is set else list(value)
    if len(set(map(type, items))) == 1:
        resizable = kind is not tuple or hint is not UNDECLARED
        yield from ((kind(resized), resizable) for resized in ([], items[:1], items[:-1], items + items, items[::-1]))
        yield from ((kind((items * length)[:length]), resizable) for length in _lengths(words))
    if items:
        yield from ((kind([edge, *items[1:]]), valid) for edge, valid in edge_values(items[0], inner, words, depth + 1))
