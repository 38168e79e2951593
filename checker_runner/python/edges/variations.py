"""Cases that differ from a given one in one respect."""

from __future__ import annotations

import ast
import inspect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from ...context import Json
from .arguments import NOT_LITERAL, Call, literal, replaced, written
from .edge_values import edges
from .hints import UNDECLARED, admits, examples
from .literals import Writer, bound_as

T = TypeVar("T")
_MOST_EXAMPLES = 6


def interleaved(sources: Iterable[Iterator[T]]) -> Iterator[T]:
    """One of each in turn, so that all have had their share when time runs out."""
    waiting = list(sources)
    while waiting:
        going = []
        for source in waiting:
            for item in itertools.islice(source, 1):
                going.append(source)
                yield item
        waiting = going


def variations(case: Json, calls: Sequence[Call], words: Sequence[str], modules: frozenset[str]) -> Iterator[Json]:
    """`doubt` says why callers may never do the like: `type` or `option`."""
    sources = []
    for call in reversed(calls):
        sources += [_of_argument(case, node, parameter, words, modules) for node, parameter in call.arguments()]
        sources.append(_with_options(case, call, modules))
    if (
        calls
        and isinstance(calls[-1].callee, type)
        and case["code"] == ast.get_source_segment(case["code"], calls[-1].node)
    ):
        sources.append(iter([_through_subclass(case, calls[-1])]))
    return ({**case, "varied": True, **change} for change in interleaved(sources))


def _of_argument(
    case: Json, node: ast.expr, parameter: inspect.Parameter, words: Sequence[str], modules: frozenset[str]
) -> Iterator[Json]:
    value, hint = literal(node), parameter.annotation
    is_option = isinstance(parameter.default, str) and parameter.default.replace("-", "_").isidentifier()

    def change(text: str, doubt: str = "", imports: Iterable[str] = ()) -> Json:
        return {
            "code": replaced(case["code"], node, text),
            "doubt": doubt,
            "imports": sorted({*case["imports"], *imports}),
        }

    if value is not NOT_LITERAL:
        for edge, sure in edges(value, hint, words):
            yield change(written(edge), "type" if not sure else "option" if is_option else "")
    elif isinstance(node, ast.List):
        for items in ([], node.elts[:1]):
            yield change(f"[{', '.join(map(ast.unparse, items))}]")
    if parameter.default is None or admits(hint, None):
        yield change("None")
    elif hint is UNDECLARED and value is not NOT_LITERAL:
        yield change("None", "type")
    writer = Writer(modules)
    for text in _from_hint(hint, writer):
        imports = [name for name in writer.imports if bound_as(name) in text]
        yield change(text, "option" if is_option else "", imports)


def _with_options(case: Json, call: Call, modules: frozenset[str]) -> Iterator[Json]:
    """Pass a parameter that the call leaves at its default."""
    for parameter in call.omitted():
        if parameter.name.startswith("_") or parameter.default is UNDECLARED:
            continue
        default, hint, writer = parameter.default, parameter.annotation, Writer(modules)
        plain = type(default) in (bool, int, float)
        texts = [written(edge) for edge, sure in edges(default, hint, ()) if sure][:3] if plain else []
        doubt = "" if type(default) is bool else "option"
        for text in texts or _from_hint(hint, writer):
            keyword = ast.keyword(parameter.name, ast.parse(text, mode="eval").body)
            longer = ast.Call(call.node.func, call.node.args, [*call.node.keywords, keyword])
            code = replaced(case["code"], call.node, ast.unparse(longer))
            yield {"code": code, "imports": sorted({*case["imports"], *writer.imports}), "doubt": doubt}


def _from_hint(hint: object, writer: Writer) -> Iterator[str]:
    """Each kind of value that it admits: an ordinary one, and the empty one."""
    for text in examples(hint, writer)[:_MOST_EXAMPLES]:
        yield text
        first = itertools.islice(edges(literal(ast.parse(text, mode="eval").body), hint, ()), 1)
        yield from (written(edge) for edge, sure in first if sure)


def _through_subclass(case: Json, call: Call) -> Json:
    """A class's users also derive from it, with a constructor that takes only what they pass."""
    positional = [f"arg{number}" for number, _ in enumerate(call.node.args, 1)]
    named = [str(keyword.arg) for keyword in call.node.keywords]
    code = (
        f"class Subclass({ast.unparse(call.node.func)}):\n"
        f"    def __init__({', '.join(['self', *positional, *named])}):\n"
        f"        super().__init__({', '.join([*positional, *(f'{name}={name}' for name in named)])})\n"
    )
    return {"code": code + replaced(case["code"], call.node.func, "Subclass")}


def copies(case: Json) -> Iterator[Json]:
    """For a case that gives one of the project's objects: users copy those, and turn them into text."""
    last = ast.parse(case["code"]).body[-1]
    for function, imports in (("copy.copy", ["copy"]), ("copy.deepcopy", ["copy"]), ("str", [])):
        code = replaced(case["code"], last, f"{function}({ast.unparse(last)})")
        yield {**case, "code": code, "imports": sorted({*case["imports"], *imports}), "varied": True, "doubt": "use"}
