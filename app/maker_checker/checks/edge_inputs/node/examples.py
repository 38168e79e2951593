"""Examples of how a project's code is called: recorded from its tests, or made from its declared types."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

from pydantic import Field, model_validator

from maker_checker.checks.edge_inputs.evidence import Case
from maker_checker.languages.node.values import (
    Fields,
    Imported,
    Items,
    JsValue,
    Made,
    Reference,
    Returned,
    as_shown,
    source_of,
)
from maker_checker.value import Value

Doubt = Literal["", "type", "option", "use"]
Place = tuple[int | str, ...]
"""The number of a call, the number of one of its arguments, and the keys that lead into that."""

_RESERVED = re.compile(
    r"await|break|case|catch|class|const|continue|debugger|default|delete|do|else|enum|eval|export|extends|false|finally"
    r"|for|function|if|import|in|interface|let|new|null|package|private|public|require|return|static|super|switch|this"
    r"|throw|true|try|typeof|var|void|while|with|yield|Array|Buffer|Date|Error|Map|Object|Promise|Set|String|Symbol|URL"
)


class Call(Value):
    callee: Reference
    arguments: tuple[JsValue, ...]
    constructs: bool = False
    awaited: bool = False
    has_stand_in: bool = False
    """An empty function has replaced a callback that needs its test."""


class Example(Value):
    """A call, after those that make its objects."""

    calls: tuple[Call, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _refers_to_earlier_calls(self) -> Self:
        for number, call in enumerate(self.calls):
            if any(isinstance(part, Returned) and not 0 <= part.call < number for part in parts_of(call)):
                raise ValueError("a call uses a result that does not exist")
        return self


def parts_of(value: Call | JsValue) -> Iterator[JsValue]:
    """A value and all that is in it."""
    if isinstance(value, Call):
        inner: Sequence[JsValue] = (value.callee, *value.arguments)
    else:
        yield value
        inner = list(children_of(value).values())
    for child in inner:
        yield from parts_of(child)


def children_of(value: JsValue) -> dict[int | str, JsValue]:
    match value:
        case Items():
            return dict(enumerate(value.items))
        case Fields():
            return dict(value.fields.items())
        case Made():
            return {0: value.of}
    return {}


@dataclass(frozen=True)
class Input:
    """An example as it is tried, which may differ in one place from the one that it came from."""

    calls: tuple[Call, ...]
    origin: Literal["test", "hints"]
    package: str
    """The name for an index module."""
    source: "Input | None" = None
    place: Place = ()
    doubt: Doubt = ""
    is_round_trip: bool = False
    """Its last call should give back the first argument of its first."""

    @cached_property
    def bindings(self) -> dict[tuple[str, str], str]:
        """The variable for each module and export."""
        names: dict[tuple[str, str], str] = {}
        for part in (part for call in self.calls for part in parts_of(call)):
            if isinstance(part, Imported) and (part.module, part.export) not in names:
                name = self._module_name(part.module) if part.export in ("*", "default") else part.export
                names[part.module, part.export] = name + str(len(names)) * (name in names.values())
        return names

    def _module_name(self, module: str) -> str:
        stem = posixpath.basename(module).partition(".")[0]
        words = re.findall(r"[A-Za-z][A-Za-z\d]*", self.package if stem in ("", "index", "main") else stem) or ["main"]
        name = words[0] + "".join(word[0].upper() + word[1:] for word in words[1:])
        return f"{name}Module" if _RESERVED.fullmatch(name) else name

    def _variable(self, reference: Reference) -> str:
        if isinstance(reference, Imported):
            return self.bindings[reference.module, reference.export]
        return f"result{reference.call + 1}"

    @cached_property
    def code(self) -> str:
        used = {part.call for call in self.calls for part in parts_of(call) if isinstance(part, Returned)}
        lines = []
        for number, call in enumerate(self.calls):
            arguments = ", ".join(source_of(argument, self._variable) for argument in call.arguments)
            line = f"{'new ' * call.constructs}{source_of(call.callee, self._variable)}({arguments})"
            line = f"await {line}" if call.awaited and number < len(self.calls) - 1 else line
            lines.append(f"const result{number + 1} = {line}" if number in used else line)
        return "\n".join(lines)

    @cached_property
    def root(self) -> Imported:
        """The import from which the last call's function comes."""
        callee = self.calls[-1].callee
        while isinstance(callee, Returned):
            callee = self.calls[callee.call].callee
        return callee

    @cached_property
    def name(self) -> str:
        """Of the function that the last line calls."""
        callee = self.calls[-1].callee
        if callee.members and callee.members != ("default",):
            return callee.members[-1]
        return ".".join(self.root.members) or self._variable(self.root)

    @cached_property
    def case(self) -> Case:
        case = Case(
            code=self.code,
            imports=tuple(":".join((*key, name)) for key, name in self.bindings.items()),
            entry=f"{self.root.module}.{self.name}",
            origin=self.origin,
            varied=self.source is not None,
            doubt=self.doubt,
        )
        if self.is_round_trip:
            return case.but(aspect="round-trip", expected=as_shown(self.calls[0].arguments[0]))
        return case
