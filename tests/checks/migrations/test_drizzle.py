"""The `migrations` check, with the real drizzle-kit, SQLite and PostgreSQL."""

import json
import subprocess

import pytest

from tests.support.checking import CONTRACT, check, findings_of, only, summary_of
from tests.support.node import TOOLS
from tests.support.repos import write

pytestmark = [pytest.mark.system, pytest.mark.xdist_group("drizzle")]

SCHEMA = """\
import {{ {table}, integer, text }} from "drizzle-orm/{core}-core";
export const books = {table}("books", {{ id: integer().primaryKey(), title: text(){more} }});
"""
PACKAGE = {"private": True, "dependencies": {"drizzle-kit": "0.31", "drizzle-orm": "0.44"}}
DIALECTS = {"sqlite": {"table": "sqliteTable", "core": "sqlite"}, "postgresql": {"table": "pgTable", "core": "pg"}}


def generated(folder, dialect, more=""):
    """The project's files, after `drizzle-kit generate` has run on a schema with more columns."""
    config = f'export default {{ dialect: "{dialect}", schema: "schema.ts", out: "drizzle" }};\n'
    write(folder, {"schema.ts": SCHEMA.format(more=more, **DIALECTS[dialect]), "drizzle.config.ts": config})
    if not (folder / "node_modules").exists():
        (folder / "node_modules").symlink_to(TOOLS)
    subprocess.run([TOOLS / ".bin/drizzle-kit", "generate"], cwd=folder, check=True, capture_output=True)
    files = [folder / "schema.ts", folder / "drizzle.config.ts", *folder.glob("drizzle/**/*.*")]
    own = {"package.json": json.dumps(PACKAGE), CONTRACT: only("migrations")}
    return own | {str(file.relative_to(folder)): file.read_text() for file in files}


def blocking_rules(report):
    return [finding.rule for finding in findings_of(report, "migrations") if finding.blocking]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(("column", "rules"), [("text().notNull()", ["fails-with-rows"]), ("text()", [])])
def test_a_new_column_must_suit_the_rows_that_exist(tmp_path, dialect, column, rules):
    base, head = (generated(tmp_path / "made", dialect, more) for more in ("", f", isbn: {column}"))
    report = check(tmp_path / "repo", base, head)

    assert blocking_rules(report) == rules
    assert summary_of(report, "migrations").status == ("failed" if rules else "passed")
    assert not [line for line in report.not_checked if "migrations" in line]


def test_a_column_with_no_migration_blocks(tmp_path):
    head = {"schema.ts": ("title: text()", "title: text(), isbn: text()")}
    report = check(tmp_path / "repo", generated(tmp_path / "made", "sqlite"), head)

    assert (blocking_rules(report), report.blocking[0].path) == (["no-migration"], "schema.ts")
    assert "ALTER TABLE books ADD isbn text" in report.blocking[0].message


def test_an_edit_to_a_merged_migration_blocks(tmp_path):
    base = generated(tmp_path / "made", "sqlite")
    [first] = [path for path in base if path.endswith(".sql")]
    report = check(tmp_path / "repo", base, {first: ("`title` text", "`title` text, `isbn` text")})

    assert blocking_rules(report) == ["edited"]
    assert "`books.isbn`" in report.blocking[0].message


def test_a_migration_that_is_older_than_the_bases_last_blocks(tmp_path):
    base, head = (generated(tmp_path / "made", "sqlite", more) for more in ("", ", isbn: text()"))
    journal = json.loads(head["drizzle/meta/_journal.json"])
    journal["entries"][1]["when"] = 1
    report = check(tmp_path / "repo", base, head | {"drizzle/meta/_journal.json": json.dumps(journal)})

    assert "Drizzle would skip it" in report.blocking[0].message
