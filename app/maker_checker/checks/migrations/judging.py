"""Decide which faults of the migrations the change has caused."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from maker_checker.change import Change
from maker_checker.checks.migrations.evidence import Difference, Failure, Migrated, Phase
from maker_checker.checks.migrations.files import ChangedMigration, is_filled_on_base
from maker_checker.checks.migrations.tools import Commands, Drizzle, commands_of
from maker_checker.languages.project import Project
from maker_checker.languages.python.deployment import MigrationTool
from maker_checker.report import CheckStatus, Finding
from maker_checker.util.text import code_span
from maker_checker.verdict.results import CheckResult, counted, listed

MODEL_SUFFIXES = (".py", ".ts", ".js", ".mts", ".mjs")
_OWN_DATABASE = "`services:` in the contract can start the project's own database"


def needs_base(head: Migrated) -> bool:
    return bool(head.failure or head.read.conflicts or head.drift)


@dataclass(frozen=True)
class Comparison:
    tool: MigrationTool | Drizzle
    migrations: Sequence[ChangedMigration]
    new_variables: Collection[str]
    project: Project
    change: Change
    head: Migrated
    base: Migrated | None
    """None if the base has no migrations, or if the head gave no reason to run them."""

    def judge(self) -> CheckResult:
        findings = (*self._conflicts(), *self._failures(), *self._edits(), *self._drift(), *self._dropped_data())
        has_run = self.head.drift is not None or any(finding.blocking for finding in findings)
        faults = sum(finding.blocking for finding in findings)
        summary = counted(faults, "fault") if faults else "they agree with the models"
        return CheckResult(
            summary if has_run else "they cannot be compared with the models here",
            CheckStatus.PASSED if has_run else CheckStatus.SKIPPED,
            findings=findings,
            not_checked=tuple(self._not_checked()),
        )

    @property
    def _commands(self) -> Commands:
        return commands_of(self.tool)

    def _finding(self, rule: str, subject: str, message: str, command: str = "", **fields: object) -> Finding:
        command = self.project.as_typed(command or self._commands.apply)
        finding = Finding(check="migrations", rule=rule, subject=subject, message=message, blocking=True)
        return finding.but(**{"reproduce": command, **fields})

    def _conflicts(self) -> Iterator[Finding]:
        old = [set(heads.values()) for heads in self.base.read.conflicts] if self.base else []
        for heads in self.head.read.conflicts:
            names = sorted(heads.values())
            if sum(map(len, old)) < sum(map(len, self.head.read.conflicts)) and set(names) not in old:
                yield self._finding(
                    "several-heads",
                    " ".join(names),
                    f"The migrations have {len(names)} heads, {listed(names)}, so they cannot be applied."
                    f" Make the new one follow the other, or run `{self._commands.merge}`.",
                    self._commands.show_heads,
                    path=next((path for path in heads if path in self.change.paths), None),
                )

    def _excuse(self, failure: Failure) -> str:
        """Why a failure says nothing about the change, if there is a reason."""
        base = self.base
        if failure is self.head.failure and not self.head.upgraded:
            if base is None:
                return "the base has none to compare with"
            if base.read.error or (not self.head.read.error and (base.failure or base.read.conflicts)):
                return "they fail on the base too"
        if not failure.exception:
            return "they did not finish"
        if self.head.may_be_on_wrong_database(base) and failure.may_be_due_to_sqlite:
            return f"SQLite, which stood in for the database, cannot run them. {_OWN_DATABASE}"
        return failure.obstacle(self.new_variables)

    @property
    def _failure(self) -> Failure | None:
        return self.head.failure or (self.head.upgraded.error if self.head.upgraded else None)

    def _failures(self) -> Iterator[Finding]:
        failure = self._failure
        if not failure or self._excuse(failure):
            return
        is_filled = failure.null_column and is_filled_on_base(failure.null_column, failure.path or "", self.change)
        is_certain = failure is self.head.failure or not (failure.may_be_due_to_values or is_filled)
        if failure is self.head.failure:
            rule, message = "fails", f"The migrations fail: {failure.summary}."
        else:
            rule = "fails-with-rows"
            if not is_certain:
                advice = "The rows were made up, so try it on a copy of real data."
            elif any(migration.is_edited for migration in self.migrations):
                advice = "Restore the migrations that the base has, and add a new one."
            else:
                advice = "Make them handle the rows that exist, for example with a default in the database."
            message = (
                "The migrations work on an empty database, but fail on one that the base's migrations made and that"
                f" has rows: {failure.summary}. {advice}"
            )
        finding = self._finding(rule, self.project.path, message, path=failure.path, line=failure.line)
        steps = [*failure.exports(), self._commands.apply]
        if rule == "fails-with-rows":
            steps.insert(-1, "# First run this on the base, and add a row to each table. Then run it here.")
        yield finding.but(blocking=is_certain, detail=failure.output, reproduce=self.project.as_typed("\n".join(steps)))

    def _edits(self) -> Iterator[Finding]:
        edited = [migration for migration in self.migrations if migration.is_edited]
        if not edited:
            return
        lacking = _differences(self.head.upgraded, self.head.fresh)
        message = (
            f"The change edits or removes {listed([migration.path for migration in edited])}, which the base already"
            " has. A database that has applied a migration does not apply it again"
        )
        if lacking:
            message += f", so it would differ from a new one in {listed(lacking)}. Undo the edit, and add a migration."
        else:
            message += ". Make sure that none needs the edit."
        first = edited[0]
        line = next(iter(first.file.added_lines), None)
        yield self._finding(
            "edited", first.path, message, blocking=bool(lacking), path=first.path, line=line, allow=first.path
        )

    def _drift(self) -> Iterator[Finding]:
        if self.base and self.base.drift is None:
            return
        old = {difference.subject for difference in self.base.drift or ()} if self.base else set()
        # Many of Drizzle's users push their schema to the database, and keep no migrations up to date.
        keeps_migrations = self.base is not None and not (old and isinstance(self.tool, Drizzle))
        for difference in self.head.drift or ():
            if difference.subject not in old:
                path, line = self._line_of(difference.word)
                yield self._finding(
                    "no-migration",
                    difference.subject,
                    f"A change to the models has no migration: {difference.message}."
                    f" Add one with `{self._commands.make}`.",
                    self._commands.check,
                    blocking=keeps_migrations and self._matters(difference),
                    path=path,
                    line=line,
                    allow=path,
                )

    def _matters(self, difference: Difference) -> bool:
        """What a new migration has written may just be spelled otherwise than the model, or have no model."""
        if difference.kind in ("missing", "harmless") or not self.migrations:
            return difference.kind != "harmless"
        before, after = self.head.deployed, self.head.fresh or self.head.upgraded
        if not before or not after or difference.table not in before.tables:
            return False
        old, new = before.tables[difference.table], after.tables.get(difference.table)
        return old == new or (difference.kind == "removed" and difference.word in old)

    def _line_of(self, word: str) -> tuple[str | None, int | None]:
        migrations = {migration.path for migration in self.migrations}
        files = [f for f in self.project.changed_files(self.change) if (f.new_path or "").endswith(MODEL_SUFFIXES)]
        files = sorted(
            (f for f in files if f.new_path not in migrations),
            key=lambda f: not re.search("model|schema", str(f.new_path)),
        )
        pattern = re.compile(rf"\b{re.escape(word)}\b", re.IGNORECASE)
        lines = ((f.new_path, number) for f in files for number, text in f.added_lines.items() if pattern.search(text))
        return next(lines, (files[0].new_path if files else None, None))

    def _dropped_data(self) -> Iterator[Finding]:
        for migration in self.migrations:
            for line, step in migration.steps_that_drop_data():
                message = (
                    f"The step {code_span(step)} deletes data for good."
                    " Make sure that it is not needed, and that no running version still reads it."
                )
                yield self._finding(
                    "drops-data", step, message, blocking=False, reproduce="", path=migration.path, line=line
                )

    def _not_checked(self) -> Iterator[str]:
        head, failure = self.head, self._failure
        if failure and (excuse := self._excuse(failure)):
            yield f"The migrations were not fully checked, because {excuse}. They said: {failure.summary}."
        elif head.deployed and head.deployed.error and not failure:
            why = head.deployed.error.summary
            yield f"The new migrations were not tried on rows, because the base's fail with the head's code: {why}."
        elif not failure and (head.drift is None or (self.base and self.base.drift is None)):
            yield "The models could not be compared with the schema."
        if self.migrations and not (failure or head.read.conflicts or head.deployed or head.fresh):
            yield "The migrations were not applied, because the sandbox lacks their kind of database."
        if head.upgraded and not failure and head.may_be_on_wrong_database(self.base):
            yield f"The migrations were tried only on SQLite. {_OWN_DATABASE}."
        if head.upgraded and head.deployed and head.deployed.empty_tables:
            yield f"The migrations were tried with no rows in {listed(head.deployed.empty_tables)}."


def _differences(one: Phase | None, other: Phase | None) -> list[str]:
    """A table that only `one` has is left over from a removed migration, and harms nothing."""
    if not one or not other or one.error or other.error:
        return []
    found = []
    for table, parts in other.tables.items():
        if (old := one.tables.get(table)) is None:
            found.append(table)
        else:
            found += (f"{table}.{name}" for name in sorted({*old, *parts}) if old.get(name) != parts.get(name))
    return found
