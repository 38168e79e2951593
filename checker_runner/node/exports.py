"""Which names a module exports, judged by its text. Loading it has the last word."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

_NAME = r"[A-Za-z_$][\w$]*"
_KIND = r"(?:async\s+)?(?:function\s*\*?\s*|(?:abstract\s+)?class\s+|(?:const\s+)?enum\s+|(?:const|let|var)\s+)"
_NAMED = re.compile(rf"^\s*export\s+{_KIND}({_NAME})|\bexports\.({_NAME})\s*=[^=]", re.MULTILINE)
_LISTED = re.compile(r"(?:^\s*export\s*(?:const\s*)?|\bmodule\.exports\s*=\s*)\{([^}]*)\}(\s*from\b)?", re.MULTILINE)
_DEFAULT = re.compile(
    rf"(?:^\s*export\s+(?:default\s+|=\s*)|\bmodule\.exports\s*=\s*)(?:{_KIND})?({_NAME})?", re.MULTILINE
)
_OBJECT = re.compile(r"\bmodule\.exports\s*=\s*\{")


def words_of(code: str) -> list[str]:
    """The names that some code may take from outside: none that is in quotes, or follows a dot."""
    bare = re.sub(r""""(\\.|[^"\\])*"|'(\\.|[^'\\])*'""", " ", code).replace("...", " ")
    return list(dict.fromkeys(re.findall(rf"(?<![\w$.]){_NAME}", bare)))


def homes(name: str, sources: Mapping[str, str]) -> list[dict[str, str]]:
    """The modules that export it and under which name, those near the top first."""
    found = [
        {"module": module, "export": export}
        for module, text in sorted(sources.items(), key=lambda source: (source[0].count("/"), source[0]))
        if name in text or name == _called(module)
        for export in _exports(name, module, text)
    ]
    # A default export is known by its file's name only if nothing has that name outright.
    return [home for home in found if home["export"] != "unnamed"] or [{**home, "export": "default"} for home in found]


def _exports(name: str, module: str, text: str) -> Iterator[str]:
    listed = (item for match in _LISTED.finditer(text) for item in _items(match[1], passed_on=bool(match[2])))
    start = _OBJECT.search(text)
    is_member = start and re.search(
        rf"^(\t| {{2}}| {{4}})(async )?{re.escape(name)} ?[:(,]", text[start.end() :], re.MULTILINE
    )
    defaults = [match[1] for match in _DEFAULT.finditer(text)]
    if is_member or name in listed or any(name in match.groups() for match in _NAMED.finditer(text)):
        yield name
    elif name in defaults:
        yield "default"
    elif defaults and name == _called(module):
        yield "unnamed"


def _items(listing: str, *, passed_on: bool) -> Iterator[str]:
    """What another module has under the same name is at home there."""
    for item in re.sub(r"//.*", "", listing).split(","):
        if renamed := re.search(rf"\sas\s+({_NAME})", item):
            yield renamed[1]
        elif not passed_on and (plain := re.match(rf"\s*(?:async\s+)?({_NAME})", item)):
            yield plain[1]


def _called(module: str) -> str:
    path = PurePosixPath(module)
    return camel_case(path.parent.name if path.stem == "index" else path.stem)


def camel_case(name: str) -> str:
    return re.sub(r"[-_.](\w)", lambda match: match[1].upper(), name)
