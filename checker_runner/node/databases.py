"""A database of one step's own, on which to try migrations that are plain SQL."""

from __future__ import annotations

import json
import os
import re
import shutil
import sqlite3
import tempfile
from pathlib import Path
from typing import NamedTuple

from ..command import run_program
from ..context import Context
from ..python.migrations.rows import fill

_KEY_OFFSET = 900


class SqlError(Exception):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind
        """Named as in Python's database interface."""


class Column(NamedTuple):
    table: str
    name: str
    type: str
    nullable: bool
    label: str | None
    """The first value of an enumeration."""


class Database:
    overriding = ""
    """What an `INSERT` needs in order to set a generated key."""

    def execute(self, sql: str) -> None:
        raise NotImplementedError

    def reset(self) -> None:
        raise NotImplementedError

    def columns(self) -> list[Column]:
        raise NotImplementedError

    def tables(self) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {}
        for column in self.columns():
            found.setdefault(column.table, {})[column.name] = f"{column.type} {column.nullable}"
        return found

    def add_rows(self) -> list[str]:
        """Returns the tables that are still empty."""
        columns = self.columns()

        def insert(table: str, row: int, with_nulls: bool) -> None:
            own = [column for column in columns if column.table == table]
            values = ("NULL" if with_nulls and each.nullable else _quoted(_value(each, row), "'") for each in own)
            names = ", ".join(_quoted(each.name, '"') for each in own)
            name = _quoted(table, '"')
            self.execute(f"INSERT INTO {name} ({names}) {self.overriding}VALUES ({', '.join(values)})")

        return fill(dict.fromkeys(column.table for column in columns), insert)


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace(quote, quote * 2) + quote


def _value(column: Column, row: int) -> str:
    """It depends only on the type and the row, so that a foreign key finds its row."""
    key = _KEY_OFFSET + row
    by_type = {
        "array|json": "{}",
        "bool": str(row % 2),
        "uuid": f"{key:032}",
        "date|timestamp": f"2020-01-0{row}",
        "^time": f"0{row}:00",
    }
    found = (value for pattern, value in by_type.items() if re.search(pattern, column.type.lower()))
    return column.label or next(found, str(key))


class Sqlite(Database):
    def reset(self) -> None:
        self._connection = sqlite3.connect(":memory:", isolation_level=None)

    def execute(self, sql: str) -> None:
        try:
            self._connection.executescript(sql)
        except sqlite3.Error as error:
            raise SqlError(type(error).__name__, str(error)) from None

    def columns(self) -> list[Column]:
        rows = self._connection.execute(
            "SELECT t.name, c.name, c.type, NOT c.'notnull' AND NOT c.pk"
            " FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite_%'"
        )
        return [Column(table, name, kind, bool(nullable), None) for table, name, kind, nullable in rows]


class Postgresql(Database):
    overriding = "OVERRIDING SYSTEM VALUE "
    _KINDS = (("23", "IntegrityError"), ("42", "ProgrammingError"), ("0A", "NotSupportedError"))

    def __init__(self, programs: Path, context: Context) -> None:
        self._programs, self._context = programs, context
        self._folder = Path(tempfile.mkdtemp(dir="/tmp"))
        data, options = f"{self._folder}/data", f"-k {self._folder} -F -c listen_addresses="
        for argv in (
            [f"{programs}/initdb", "-D", data, "-U", "postgres", "--auth=trust", "--encoding=UTF8", "--no-sync"],
            [f"{programs}/pg_ctl", "-D", data, "-l", f"{self._folder}/log", "-o", options, "--wait", "start"],
        ):
            run_program(argv, context.seconds_left).raise_if_failed("PostgreSQL did not start")

    def reset(self) -> None:
        self._run("DROP DATABASE IF EXISTS trial; CREATE DATABASE trial;", "postgres")

    def execute(self, sql: str) -> None:
        self._run(sql, "trial")

    def columns(self) -> list[Column]:
        rows = json.loads(
            self._run(
                "SELECT coalesce(json_agg(json_build_array(table_name, column_name, data_type, is_nullable = 'YES',"
                " (SELECT min(enumlabel::text) FROM pg_enum JOIN pg_type t ON t.oid = enumtypid"
                " WHERE typname = udt_name)) ORDER BY table_name, ordinal_position), '[]')"
                " FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)"
                " WHERE table_schema = 'public' AND table_type = 'BASE TABLE' AND is_generated = 'NEVER'",
                "trial",
            )
        )
        return [Column._make(row) for row in rows]

    def _run(self, sql: str, database: str) -> str:
        (script := self._folder / "script.sql").write_text(sql, encoding="utf-8")
        argv = [f"{self._programs}/psql", "-XqAt", "-h", str(self._folder), "-p", "5432", "-U", "postgres"]
        argv += ["-v", "ON_ERROR_STOP=1", "-v", "VERBOSITY=verbose", "-f", str(script), database]
        done = run_program(argv, self._context.seconds_left, keep=2_000_000)
        if not done.exit_code:
            return done.output
        found = re.search(r"ERROR: +(\w{5}): (.*)", done.output)
        code, message = found.groups() if found else ("", done.output)
        raise SqlError(next((kind for start, kind in self._KINDS if code.startswith(start)), "DataError"), message)


def open_database(dialect: str, context: Context) -> Database | None:
    """None for a kind of database that is not at hand."""
    if dialect in ("sqlite", "turso"):
        return Sqlite()
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if dialect != "postgresql" or not found:
        return None
    os.environ.pop("PGPORT", None)
    return Postgresql(found[-1].parent, context)
