"""The environment variables with which an application is built, migrated and started."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import TypedDict, TypeVar

T = TypeVar("T")

UNREACHABLE = re.compile(
    r"\bE(CONNREFUSED|NOTFOUND|AI_AGAIN|NETUNREACH)|connection refused|connect call failed|network is unreachable"
    r"|name resolution|name or service not known|could not translate host name|failed to resolve host"
    r"|can't (connect to|reach) .*server|is the server running|fetch failed|failed to (fetch|download)",
    re.IGNORECASE,
)
"""How programs say that a server is not there. The sandbox has no network, so this says nothing about the code."""
_SERVER_URL = re.compile(r"(?!sqlite|file|http)[\w+]+://.+")
_DATABASE = re.compile("DB|DATABASE|POSTGRES|PG|SQL|REDIS")
_STACK_FRAME = re.compile(r'^ *File ".*(\n {4}.*)*|^\s+at .*', re.MULTILINE)
_MOST_TRIES = 8


class Documented(TypedDict):
    examples: dict[str, str]
    """The values of `.env.example`."""
    fallbacks: dict[str, str]
    """A value for each other documented variable, which is set only if a failure names it."""


def named_in(output: str, names: Iterable[str]) -> list[str]:
    """The variables that an error message names. Settings classes print them in lower case."""
    said = _STACK_FRAME.sub("", output)
    return [
        name
        for name in names
        if re.search(rf"\b{re.escape(name)}\b", said, re.IGNORECASE if "_" in name else 0)
        or name.lower() in said.splitlines()
    ]


class Variables:
    """Sets the documented variables in this process. One that the contract or a service has set is left alone."""

    def __init__(self, documented: Documented) -> None:
        self._given = set(os.environ)
        self._fallbacks = dict(documented["fallbacks"])
        self._owns_file = bool(documented["examples"]) and not Path(".env").exists()
        self._dropped: list[str] = []
        self.values: dict[str, str] = {}
        self.use(documented["examples"])

    def use(self, values: dict[str, str]) -> None:
        for name in self.values:
            os.environ.pop(name, None)
        self.values = {name: value for name, value in values.items() if name not in self._given}
        os.environ.update(self.values)
        if self._owns_file:  # some applications insist on the file
            lines = (f"{name}={value}\n" for name, value in self.values.items() if re.fullmatch(r"[^\s#'\"]*", value))
            Path(".env").write_text("".join(lines), encoding="utf-8")

    def drop(self, names: Collection[str]) -> None:
        self.use({name: value for name, value in self.values.items() if name not in names})

    def needs_network(self, error: str) -> bool:
        return bool(UNREACHABLE.search(error) or named_in(error, self._dropped))

    def retrying(self, attempt: Callable[[], T], error_of: Callable[[T], str | None]) -> T:
        """Repeat a failed attempt for as long as its error suggests other variables."""
        for _ in range(_MOST_TRIES):
            result = attempt()
            error = error_of(result)
            if error is None or not self._adjust(error):
                break
        return result

    def _adjust(self, error: str) -> bool:
        if wanted := named_in(error, sorted(self._fallbacks.keys() - self._given)):
            self.use({**self.values, **{name: self._fallbacks.pop(name) for name in wanted}})
            return True
        # An example may name a server that is not here, while the application's default needs none.
        return bool(UNREACHABLE.search(error)) and self._drop_servers()

    def without_servers(self, attempt: Callable[[], T], error_of: Callable[[T], str | None]) -> T | None:
        """Try without the examples that name a server. If that reaches none either, put them back and return None."""
        values, dropped = self.values, list(self._dropped)
        if not self._drop_servers():
            return None
        result = attempt()
        if not self.needs_network(error_of(result) or ""):
            return result
        self._dropped = dropped
        self.use(values)
        return None

    def _drop_servers(self) -> bool:
        """A server is named by a URL, or by several variables such as `DB_HOST`, `DB_PORT` and `DB_USER`."""
        addresses = filter(None, (re.fullmatch(r"(\w+_)(HOST|HOSTNAME|PORT)", name) for name in self.values))
        prefixes = tuple(found[1] for found in addresses if _DATABASE.search(found[1]))
        servers = [n for n, value in self.values.items() if _SERVER_URL.fullmatch(value) or n.startswith(prefixes)]
        self._dropped += servers
        self.drop(servers)
        return bool(servers)
