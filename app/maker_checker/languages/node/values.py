"""JavaScript values as the runner sends them, and as source code."""

import json
import re
from collections.abc import Callable
from typing import TypeAlias

from maker_checker.value import Value

IDENTIFIER = re.compile(r"[A-Za-z_$][\w$]*")


class Code(Value):
    """A value that is not taken apart, such as `undefined`, a regular expression or a function."""

    code: str


class Items(Value):
    """An array."""

    items: tuple["JsValue", ...]


class Fields(Value):
    """A plain object."""

    fields: dict[str, "JsValue"]


class Made(Value):
    """A built-in object, such as `new Set([1])`."""

    maker: str
    of: "JsValue"


class Imported(Value):
    """An export of one of the project's modules, or a member of one."""

    module: str
    """From the project's folder."""
    export: str
    """`*` for all that `require` or `import * as` gives."""
    members: tuple[str, ...] = ()


class Returned(Value):
    """The result of an earlier call, or a member of it."""

    call: int
    members: tuple[str, ...] = ()


Reference: TypeAlias = Imported | Returned
JsValue: TypeAlias = bool | int | float | str | Items | Fields | Code | Made | Imported | Returned | None
UNDEFINED = Code(code="undefined")


def source_of(value: JsValue, name_of: Callable[[Reference], str] = str) -> str:
    """`name_of` gives the variable that holds an import or an earlier result."""
    match value:
        case Code():
            return value.code
        case Fields():
            pairs = (f"{_key(key)}: {source_of(item, name_of)}" for key, item in value.fields.items())
            return f"{{{', '.join(pairs)}}}"
        case Made():
            return f"{value.maker}({source_of(value.of, name_of)})"
        case Imported() | Returned():
            return ".".join((name_of(value), *value.members))
        case Items():
            return f"[{', '.join(source_of(item, name_of) for item in value.items)}]"
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)


def as_shown(value: JsValue) -> str:
    """Plain data as the runner shows a result that equals it."""

    def ordered(part: JsValue) -> JsValue:
        if isinstance(part, Fields):
            return Fields(fields={key: ordered(part.fields[key]) for key in sorted(part.fields)})
        return Items(items=tuple(map(ordered, part.items))) if isinstance(part, Items) else part

    return source_of(ordered(value))


def _key(key: str) -> str:
    if key == "__proto__":
        return '["__proto__"]'  # without the brackets it would set the prototype
    return key if IDENTIFIER.fullmatch(key) else source_of(key)
