"""A request, and the variations of it that a client could send by mistake."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode

from .routes import parameters_of

ANONYMOUS = "without credentials"
INVALID = "with invalid credentials"
UNKNOWN_ID = "with an unknown id"
ANONYMOUS_UNKNOWN_ID = f"{ANONYMOUS}, {UNKNOWN_ID}"

_NO_MATCH = "zzz-no-match"
_MOST_FIELDS = 8
_CREDENTIAL = re.compile(r"auth(?!or$|or[_-])|token|api.?key|^key$|secret|session|signature|jwt|^x-.*(user|key)", re.I)
_CSRF = re.compile(r"[cx]srf", re.I)
_PAGE_SIZE = re.compile(r"limit|size|per.?page|count|take", re.I)
_OFTEN_UNIQUE = re.compile(r"(.*_)?(e?mail|user_?name|login|slug|name|title|sku)", re.I)
_FORM_PART = re.compile(r'\r\nContent-Disposition: form-data; name="([^"]+)"', re.I)


class Request(NamedTuple):
    method: str
    url: str
    headers: list[tuple[str, str]]
    body: str | None
    """Its bytes as Latin-1. None if it is too large to keep."""
    signed_in: bool = False
    anonymous: bool = False
    """Whatever signs the test in apart from the request is to be left out too."""

    @property
    def path(self) -> str:
        return self.url.partition("?")[0]

    @property
    def query(self) -> list[tuple[str, str]]:
        return parse_qsl(self.url.partition("?")[2], keep_blank_values=True)

    @property
    def credentials(self) -> list[str]:
        """The values that may identify the sender."""
        found = [value for name, value in [*self.headers, *self.query] if _is_credential(name)]
        found += [cookie.partition("=")[2] for cookie in _cookies(self.header("cookie")) if not _is_csrf(cookie)]
        return list(filter(None, found))

    @property
    def has_credentials(self) -> bool:
        return self.signed_in or bool(self.credentials)

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key == name), "")

    def with_query(self, query: list[tuple[str, str]]) -> Request:
        return self._replace(url=f"{self.path}?{urlencode(query)}" if query else self.path)

    def to(self, method: str, url: str) -> Request:
        """Another request from the same client."""
        headers = [(name, value) for name, value in self.headers if not name.startswith(("content-", "if-"))]
        if method in ("GET", "DELETE"):
            return self._replace(method=method, url=url, headers=headers, body="")
        return self._replace(
            method=method, url=url, headers=[*headers, ("content-type", "application/json")], body="{}"
        )


class Variation(NamedTuple):
    request: Request
    writes: bool = False
    """It is likely to be accepted, and so to change what the test finds afterwards."""
    fallback: Request | None = None
    """To send instead if the request is rejected."""


def variations_of(request: Request, template: str) -> dict[str, Variation]:
    """By a name that is the same on the base and the head."""
    if request.body is None:
        return {}
    found = {}
    if request.has_credentials:
        found[ANONYMOUS] = Variation(without_credentials(request))
    if any(name != "cookie" and _is_credential(name) for name, _ in request.headers):
        found[INVALID] = Variation(_with_invalid_credentials(request))
    for number, index in enumerate(reversed(list(parameters_of(template)))):
        found[UNKNOWN_ID + (f" {number} up" if number else "")] = Variation(_with_unknown_id(request, index))
    if request.method == "GET":
        found.update(_queries(request, template))
    found.update(_bodies(request))
    return found


def without_credentials(request: Request) -> Request:
    headers = [(name, value) for name, value in request.headers if name != "cookie" and not _is_credential(name)]
    if kept := "; ".join(filter(_is_csrf, _cookies(request.header("cookie")))):
        headers.append(("cookie", kept))
    query = [(name, value) for name, value in request.query if not _is_credential(name)]
    request = request if query == request.query else request.with_query(query)
    return request._replace(headers=headers, signed_in=False, anonymous=True)


def _is_credential(name: str) -> bool:
    return bool(_CREDENTIAL.search(name)) and not _CSRF.search(name) and not re.search("idempotency|page", name, re.I)


def _is_csrf(cookie: str) -> bool:
    return bool(_CSRF.search(cookie.partition("=")[0]))


def _cookies(header: str) -> list[str]:
    return [cookie.strip() for cookie in header.split(";") if cookie.strip()]


def _with_invalid_credentials(request: Request) -> Request:
    def spoiled(value: str) -> str:
        scheme, space, _ = value.partition(" ")
        return f"{scheme if space else ''} bm86Ym9keQ==".strip()  # `no:body`, which Basic authentication can decode

    bare = without_credentials(request)
    wrong = [(name, spoiled(value)) for name, value in request.headers if _is_credential(name)]
    return bare._replace(headers=[*bare.headers, *wrong])


def _with_unknown_id(request: Request, index: int) -> Request:
    segments = request.path.split("/")
    known = segments[index]
    if known.isdigit():
        segments[index] = "999999"
    elif re.fullmatch(r"[\da-fA-F-]{24,36}", known):  # a UUID keeps its version, and an ObjectId its length
        segments[index] = f"{known[:-8]}{'0' * 8}"
    elif known.isalnum():  # a route may accept only such characters, and only so many
        segments[index] = "f" * len(known) if re.fullmatch(r"[\da-f]{8,}", known) else "z" * len(known)
    else:
        segments[index] = _NO_MATCH
    return request._replace(url="/".join(segments) + request.url[len(request.path) :])


def _queries(request: Request, template: str) -> Iterator[tuple[str, Variation]]:
    query = request.query
    for name, value in [pair for pair in dict(query).items() if not _is_credential(pair[0])][:_MOST_FIELDS]:
        others = [pair for pair in query if pair[0] != name]
        yield f"without the parameter {name}", Variation(request.with_query(others))
        if not _PAGE_SIZE.search(name):
            other = "9999" if value.isdigit() else _NO_MATCH
            yield f"with no match for {name}", Variation(request.with_query([*others, (name, other)]))
    if not query and not parameters_of(template):
        search = [(name, _NO_MATCH) for name in ("q", "query", "search")]
        yield "with a search that finds nothing", Variation(request.with_query(search))


def _bodies(request: Request) -> Iterator[tuple[str, Variation]]:
    kind, body = request.header("content-type"), request.body or ""
    if "multipart/form-data" in kind:
        boundary = body.partition("\r\n")[0]
        parts = body.split(boundary) if boundary else []
        for part in parts[: _MOST_FIELDS + 1]:
            if (named := _FORM_PART.match(part)) and not _CSRF.search(named[1]):
                rest = boundary.join(other for other in parts if other is not part)
                yield f"without the field {named[1]}", Variation(request._replace(body=rest), writes=True)
        return
    encode: Callable[[Any], str] = urlencode if "urlencoded" in kind else json.dumps
    try:
        fields = dict(parse_qsl(body, True)) if "urlencoded" in kind else json.loads(body.encode("latin-1"))
    except ValueError:
        return
    for number, (name, edited) in enumerate(list(_edits(fields))[:_MOST_FIELDS]):
        plain = request._replace(body=encode(edited))
        fresh = request._replace(body=encode(_made_unique(edited, number))) if request.method == "POST" else plain
        yield name, Variation(fresh, writes=True, fallback=None if fresh == plain else plain)


def _edits(fields: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in reversed(fields.items()) if isinstance(fields, dict) else ():  # optional ones tend to come last
        if _CSRF.search(name):
            continue
        yield f"without the field {prefix}{name}", {key: kept for key, kept in fields.items() if key != name}
        if value and isinstance(value, list):
            yield f"with an empty list as {prefix}{name}", {**fields, name: []}
        yield from ((label, {**fields, name: inner}) for label, inner in _edits(value, f"{prefix}{name}."))


def _made_unique(fields: Any, number: int) -> Any:
    """The test's own request has just taken its name or address, so the same one would only be refused."""
    if not isinstance(fields, dict):
        return fields
    return {
        name: f"{chr(ord('a') + number)}{value}"
        if isinstance(value, str) and _OFTEN_UNIQUE.fullmatch(name)
        else _made_unique(value, number)
        for name, value in fields.items()
    }
