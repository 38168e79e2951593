"""Apply a project's migrations to an empty database, and to one with rows that the earlier migrations made."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypedDict

from ...context import Context, Json
from ...variables import UNREACHABLE, Documented, Variables
from ..isolation import describe_exception, replaced_files, run_isolated

_NO_DRIVER = re.compile(r"No module named '(psycopg2?|asyncpg|MySQLdb|pymysql)'|Error loading \w+ (or \w+ )?module")


class Request(TypedDict):
    tool: str
    config: str
    application: str
    roots: list[str]
    variables: Documented
    has_services: bool
    applies: bool
    """If not, only what needs no database is done."""
    earlier: dict[str, str | None]
    """The base's text of each changed migration, or None for a new one."""


class Tool(Protocol):
    """Made anew in each process. It uses a database of its own: a file in `folder`, or an emptied one on a server."""

    progress: Json
    """For a failure: the migration's `file`, and whether an earlier step `changed_rows`."""

    def __init__(self, request: Request, context: Context, folder: Path, use_sqlite: bool) -> None: ...

    def read(self) -> Json:
        """The `conflicts` between migrations, and the `drift` if that needs no database."""

    def reset(self) -> None: ...

    def upgrade(self) -> None: ...

    def add_rows(self) -> list[str]:
        """Returns the tables that are still empty."""

    def inspect(self, with_drift: bool) -> Json:
        """The database's `dialect` and `tables`, and its `drift` from the models."""


def observe(request: Request, context: Context) -> Json:
    phases = _Phases(request, context)
    evidence = {"read": phases.run(lambda tool: tool.read())}
    for heads in evidence["read"].get("conflicts", ()):
        for file in list(heads):
            heads[context.locate(file) or Path(file).name] = heads.pop(file)
    if request["applies"] and "error" not in evidence["read"] and not evidence["read"]["conflicts"]:
        if request["earlier"]:
            with replaced_files(request["earlier"], context.root):
                evidence["deployed"] = phases.run(_deploy)
            if "error" not in evidence["deployed"]:
                evidence["upgraded"] = phases.run(_upgrade)
        is_settled = "tables" in evidence.get("upgraded", {}) and not any(request["earlier"].values())
        if not is_settled:
            evidence["fresh"] = phases.run(_create)
    return {**evidence, "has_server_driver": phases.use_sqlite or _has_server_driver()}


def _deploy(tool: Tool) -> Json:
    tool.reset()
    tool.upgrade()
    return {"empty_tables": tool.add_rows(), **tool.inspect(with_drift=False)}


def _upgrade(tool: Tool) -> Json:
    tool.upgrade()
    return tool.inspect(with_drift=True)


def _create(tool: Tool) -> Json:
    tool.reset()
    return _upgrade(tool)


def _has_server_driver() -> bool:
    return any(map(importlib.util.find_spec, ("psycopg", "psycopg2", "asyncpg", "pymysql", "MySQLdb", "aiomysql")))


class _Phases:
    """Runs each phase in a new process, since migrations and models are imported only once."""

    def __init__(self, request: Request, context: Context) -> None:
        self._request, self._context = request, context
        self._variables = Variables(request["variables"])
        self._folder = Path(tempfile.mkdtemp())
        self.use_sqlite = False
        self._has_services = request.get("has_services", False)
        module = "django_tool" if request["tool"] == "django" else "alembic_tool"
        self._load = functools.partial(importlib.import_module, f".{module}", __package__)
        with contextlib.suppress(Exception):  # it saves each phase the time; a failure shows in the first
            self._load()

    def run(self, phase: Callable[[Tool], Json]) -> Json:
        result = self._variables.retrying(lambda: self._on_any_database(phase), _error_of)
        if "error" in result:
            needs_network = self._variables.needs_network(result["error"]["output"])
            result["error"].update(variables=self._variables.values, needs_network=needs_network)
        return result

    def _on_any_database(self, phase: Callable[[Tool], Json]) -> Json:
        result = self._once(phase)
        error = _error_of(result) or ""
        if not self.use_sqlite and (UNREACHABLE.search(error) or _NO_DRIVER.search(error)):
            # The tests may reach their database on the application's defaults, while the examples name another.
            if self._has_services and (own := self._variables.without_servers(lambda: self._once(phase), _error_of)):
                return own
            self.use_sqlite = True
            return self._once(phase)
        return result

    def _once(self, phase: Callable[[Tool], Json]) -> Json:
        done = run_isolated(lambda: self._in_child(phase), self._context.seconds_left)
        return done.answer or {"error": {"exception": "", "message": f"it {done.ending}", "output": done.output}}

    def _in_child(self, phase: Callable[[Tool], Json]) -> Json:
        tool = None
        try:
            make: type[Tool] = self._load().Migrations
            tool = make(self._request, self._context, self._folder, self.use_sqlite)
            return phase(tool)
        except BaseException as error:  # noqa: BLE001 - whatever the project's code raises is the evidence
            raised, progress = describe_exception(error, self._context), tool.progress if tool else {}
            message = " ".join(str(error).partition("(Background on this error")[0].split())[:400]
            raised.update(message=message, output=raised.pop("detail"), changed_rows=bool(progress.get("changed_rows")))
            return {"error": {**raised, "path": raised["path"] or self._context.locate(progress.get("file"))}}


def _error_of(result: Json) -> str | None:
    return result["error"]["output"] if "error" in result else None
