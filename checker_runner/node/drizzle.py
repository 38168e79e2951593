"""Apply Drizzle's migrations to an empty database and to one with rows, and ask drizzle-kit what they leave out."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict

from ..command import CommandResult, run_shell
from ..context import Context, Json, StepError
from ..python.isolation import replaced_files
from ..variables import Documented, Variables
from .databases import Database, SqlError, open_database

_GENERATE_SECONDS = 60
_BREAKPOINT = "--> statement-breakpoint"
_ADDITION = re.compile(r"""(?:CREATE|ALTER) TABLE (?:IF NOT EXISTS )?[`"](\w+)[`"](?: ADD (?:COLUMN )?[`"](\w+))?""")


class Request(TypedDict):
    config: str
    journal: str
    variables: Documented
    applies: bool
    earlier: dict[str, str | None]
    """The base's text of each changed migration and of the journal, or None for a new file."""


class Migration(NamedTuple):
    file: Path
    made_at: int


def observe(request: Request, context: Context) -> Json:
    journal = Path(request["journal"]).absolute()
    try:
        dialect, migrations = json.loads(journal.read_bytes())["dialect"], _migrations_in(journal)
    except (OSError, ValueError, KeyError, TypeError) as error:
        failure = {"exception": type(error).__name__, "message": str(error), "output": ""}
        return {"read": {"error": {**failure, "path": context.locate(str(journal))}}, "has_server_driver": False}
    evidence: Json = {"has_server_driver": False}
    if database := open_database(dialect, context) if request["applies"] else None:
        evidence.update(_apply(database, journal, migrations, request, context))
    tables = evidence.get("fresh", {}).get("tables")
    return {**evidence, "read": _generate(request, journal, tables, context)}


def _migrations_in(journal: Path) -> list[Migration]:
    entries = json.loads(journal.read_bytes())["entries"] if journal.exists() else []
    return [Migration(journal.parents[1] / f"{entry['tag']}.sql", entry["when"]) for entry in entries]


def _apply(database: Database, journal: Path, migrations: list[Migration], request: Request, context: Context) -> Json:
    def phase(wanted: Sequence[Migration], then: Callable[[], Json] = dict) -> Json:
        failure = _run(database, wanted, context)
        return {"error": failure} if failure else {**then(), "tables": database.tables()}

    database.reset()
    with replaced_files(request["earlier"], context.root):
        old = _migrations_in(journal)
        phases = {"deployed": phase(old, lambda: {"empty_tables": database.add_rows()})}
    if "error" not in phases["deployed"]:
        # Drizzle applies only what was made after the last migration that a database has.
        last = max((each.made_at for each in old), default=0)
        phases["upgraded"] = phase([each for each in migrations if each.made_at > last])
        applied = {each.file for each in old}
        if skipped := next((each for each in migrations if each.made_at <= last and each.file not in applied), None):
            message = f"{skipped.file.name} is older than a migration of the base, so Drizzle would skip it"
            failure = {"exception": "InconsistentMigrationHistory", "message": message, "output": ""}
            phases["upgraded"] = {"error": {**failure, "path": context.locate(str(skipped.file))}}
    database.reset()
    return {**phases, "fresh": phase(migrations)}


def _run(database: Database, migrations: Sequence[Migration], context: Context) -> Json | None:
    changed_rows = False
    for migration in migrations:
        text = migration.file.read_text(encoding="utf-8-sig", errors="replace") if migration.file.exists() else None
        where: Json = {"path": context.locate(str(migration.file))}
        if text is None:
            return {**where, "exception": "CommandError", "message": f"{migration.file.name} is missing", "output": ""}
        for statement in text.split(_BREAKPOINT):
            try:
                database.execute(statement)
            except SqlError as error:
                line = text[: text.index(statement.strip())].count("\n") + 1
                failure = {"exception": error.kind, "message": str(error)[:400], "output": statement.strip()[:2000]}
                return {**where, **failure, "line": line, "changed_rows": changed_rows}
            changed_rows |= bool(re.search(r"(?im)^\s*(update|delete)\b", statement))
    return None


def _generate(request: Request, journal: Path, tables: Json | None, context: Context) -> Json:
    """What `drizzle-kit generate` writes now is what the migrations lack. It exits with 0 even when it fails."""
    config, folder = Path(request["config"]), journal.parents[1]
    before = set(folder.glob("*.sql"))
    os.chdir(config.parent)

    def generate() -> CommandResult:
        command = f"npx --no-install drizzle-kit generate --config={config.name}"
        return run_shell(command, min(_GENERATE_SECONDS, context.seconds_left))

    def error_of(done: CommandResult) -> str | None:
        has_worked = "No schema changes" in done.output or set(folder.glob("*.sql")) != before
        return None if has_worked else done.output

    done = Variables(request["variables"]).retrying(generate, error_of)
    if "collision" in done.output:
        snapshots = re.findall(r"[\w./-]*/(\w+_snapshot\.json)", done.output.partition("are pointing")[0])
        return {"conflicts": [{context.locate(str(journal.with_name(name))) or name: name for name in snapshots}]}
    if re.search("created or renamed|Interactive prompts", done.output):
        return {"drift": [{"subject": "rename", "kind": "differs", "message": "a table or a column has a new name"}]}
    if error_of(done) is not None:
        if done.timed_out:
            raise StepError("`drizzle-kit generate` did not finish", done.output)
        return {}
    texts = [file.read_text(encoding="utf-8") for file in set(folder.glob("*.sql")) - before]
    return {"drift": [_difference(text, tables) for text in texts if text.strip()]}


def _difference(sql: str, tables: Json | None) -> Json:
    """A migration that was written by hand may do what drizzle-kit thinks is missing."""
    statements = [" ".join(each.split()).rstrip(";") for each in sql.split(_BREAKPOINT)]
    first = next((each for each in statements if not each.startswith("PRAGMA")), statements[0])
    added = [found for found in _ADDITION.finditer(sql) if not found[1].startswith("__new_")]
    lacking = [f for f in added if tables and (f[1] not in tables or (f[2] and f[2] not in tables[f[1]]))]
    word = next((found[2] or found[1] for found in (*lacking, *added)), "")
    message = f"`drizzle-kit generate` would write `{first[:200].replace('`', '')}`"
    kind = "missing" if lacking else "differs"
    return {"subject": " ".join(statements)[:500], "kind": kind, "message": message, "word": word}
