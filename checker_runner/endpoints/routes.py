"""Name the endpoint that a path belongs to. Every parameter is written `{id}`, whatever the framework calls it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

PARAMETER = "{id}"
ANY_METHOD = "ANY"

_NAMED = re.compile(
    r"\(\?P?<\w+>(?:[^()]|\([^()]*\))*\)|<[^<>]+>|(?<=/):\w+(?:\([^/]*\)|\{[^/]*\})?|\{\w+(?::[^/]*)?\}"
)
_PLAIN_SEGMENT = re.compile(r"[\w.~@:%-]*|\{id\}")
_ID = re.compile(r"\d+|(?=.*\d)[\w.=:-]{16,}")


def template_of(pattern: str) -> str | None:
    """Translate a framework's pattern. None if no path can be made from it, as with a wildcard."""
    text = _NAMED.sub(PARAMETER, pattern)
    text = re.sub(r"\\([./-])", r"\1", re.sub(r"\^|\$|\\Z|(?<=/)\?", "", text))
    text = "/" + text.lstrip("/")
    return text if all(map(_PLAIN_SEGMENT.fullmatch, text.split("/"))) else None


def endpoints_of(table: Iterable[Sequence[str]]) -> list[str]:
    """Such as `GET /tasks/{id}`, those with the fewest parameters first."""
    named = ((method.upper(), template_of(pattern)) for method, pattern in table)
    found = dict.fromkeys(f"{method} {path}" for method, path in named if path and method not in ("HEAD", "OPTIONS"))
    return sorted(found, key=lambda endpoint: endpoint.count(PARAMETER))


def template_for(path: str, endpoints: Iterable[str]) -> str:
    """The first route that fits a path, or else the path without what looks like an id."""
    segments, templates = path.split("/"), [endpoint.partition(" ")[2] for endpoint in endpoints]
    for given in (segments, [*segments, ""]):  # a route's last slash may be optional
        for template in templates:
            parts = template.split("/")
            if len(parts) == len(given) and all(a == b or (a == PARAMETER and b) for a, b in zip(parts, given)):
                return template
    return "/".join(PARAMETER if _ID.fullmatch(segment) else segment for segment in segments)


def parameters_of(template: str) -> dict[int, str]:
    """By its segment's index, the collection that each parameter belongs to: `/tasks` in `/tasks/{id}`."""
    parts = template.split("/")
    return {index: "/".join(parts[:index]) for index, part in enumerate(parts) if part == PARAMETER}
