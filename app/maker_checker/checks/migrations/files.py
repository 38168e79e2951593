"""The migrations that a change adds or edits, and their steps that drop data."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from maker_checker.change import Change, FileChange, text_of
from maker_checker.languages.project import Project
from maker_checker.languages.python.layout import is_test_code

_MIGRATION = re.compile(r"^(down_revision\b|class Migration\()", re.MULTILINE)
_DROPPING_CALLS = ("drop_column", "drop_table", "RemoveField", "DeleteModel")
_DATA_STEP = re.compile(r"RunPython|\.update\(|(?i:\bupdate\s+\S+\s+set\b)")
_DROPPING_SQL = re.compile(r"\b(DROP\s+(TABLE|COLUMN)|TRUNCATE)\b", re.IGNORECASE)


@dataclass(frozen=True)
class ChangedMigration:
    file: FileChange
    old: str
    new: str

    @property
    def path(self) -> str:
        return self.file.new_path or self.file.old_path or ""

    @property
    def is_edited(self) -> bool:
        """Whether the base has it, and more than its comments or layout has changed."""
        code = _sql if self.path.endswith(".sql") else _code
        return bool(self.old) and (self.is_renamed or code(self.old) != code(self.new))

    @property
    def is_renamed(self) -> bool:
        return posixpath.basename(self.file.old_path or self.path) != posixpath.basename(self.path)

    def steps_that_drop_data(self) -> Iterator[tuple[int, str]]:
        """The line and the code of each, in a new migration."""
        if self.path.endswith(".sql"):
            for number, line in enumerate(self.new.split("\n") if not self.old else (), 1):
                step, table = line.partition("-->")[0].strip(), re.search(r"DROP TABLE `(\w+)", line)
                # SQLite alters a table by copying it.
                if _DROPPING_SQL.search(step) and not (table and f"__new_{table[1]}" in self.new):
                    yield number, step[:200]
            return
        for call in _forward_calls(_parse(self.new)) if not self.old and "replaces = " not in self.new else ():
            name = ast.unparse(call.func).rpartition(".")[2]
            runs_sql = name in ("execute", "RunSQL") and [*call.args, *call.keywords]
            if name in _DROPPING_CALLS or (runs_sql and _DROPPING_SQL.search(ast.unparse(runs_sql[0]))):
                yield call.lineno, ast.unparse(call)[:200]


def changed_migrations(change: Change, project: Project) -> list[ChangedMigration]:
    found = []
    for file in project.changed_files(change):
        path = file.new_path or file.old_path or ""
        if path.endswith(".py") and not is_test_code(path.removeprefix(f"{project.path}/")):
            old, new = text_of(change.base, file.old_path or ""), text_of(change.head, file.new_path or "")
            if _MIGRATION.search(old) or _MIGRATION.search(new):
                found.append(ChangedMigration(file, old, new))
    return found


def changed_sql_migrations(change: Change, folder: str) -> list[ChangedMigration]:
    return [
        ChangedMigration(file, text_of(change.base, file.old_path or ""), text_of(change.head, file.new_path or ""))
        for file in change.files
        if (path := file.new_path or file.old_path or "").endswith(".sql") and posixpath.dirname(path) == folder
    ]


def as_on_base(migrations: list[ChangedMigration]) -> dict[str, str | None]:
    """The files that undo the change to the migrations. One that has only moved to another folder stays there."""
    files: dict[str, str | None] = {each.path: None for each in migrations if each.is_renamed or not each.old}
    for each in migrations:
        if each.is_edited:
            files[(each.file.old_path or "") if each.is_renamed else each.path] = each.old
    return files


def is_filled_on_base(column: str, migration: str, change: Change) -> bool:
    """Whether a data migration of the base mentions a column. A NULL in it may then be a thing of the past."""
    folder, name = posixpath.dirname(migration), re.compile(rf"\b{re.escape(column.removesuffix('_id'))}(_id)?\b")
    texts = (text_of(change.base, path) for path in change.base.paths if posixpath.dirname(path) == folder)
    return any(_DATA_STEP.search(text) and name.search(text) for text in texts)


def _parse(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def _sql(text: str) -> list[str]:
    return re.sub(r"--.*", "", text).split()


def _code(text: str) -> list[str]:
    module = _parse(text)
    return [ast.dump(node) for node in module.body[ast.get_docstring(module) is not None :]]


def _forward_calls(node: ast.AST) -> Iterator[ast.Call]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Call):
            yield child
        elif not (isinstance(child, ast.FunctionDef) and re.search("downgrade|backward|reverse", child.name)):
            yield from _forward_calls(child)
