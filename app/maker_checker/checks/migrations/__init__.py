"""The `migrations` check: whether the migrations apply to a database with rows, and agree with the models."""

from collections.abc import Mapping, Sequence

from maker_checker.change import text_of
from maker_checker.checks import CheckSpec
from maker_checker.checks.migrations.evidence import Migrated
from maker_checker.checks.migrations.files import as_on_base, changed_migrations, changed_sql_migrations
from maker_checker.checks.migrations.judging import MODEL_SUFFIXES, Comparison, needs_base
from maker_checker.checks.migrations.tools import JOURNAL, drizzle_of
from maker_checker.evidence import Step
from maker_checker.execution.context import CheckContext, with_rerun
from maker_checker.execution.deployment import UNCHANGED, changes_application, folder_of, head_variables
from maker_checker.execution.revision import Revision
from maker_checker.languages.python.deployment import MigrationTool, application_of, migration_tool_of
from maker_checker.languages.python.layout import layout_of
from maker_checker.languages.variables import Documented, documented_variables
from maker_checker.verdict.policy import Guidance
from maker_checker.verdict.results import CheckResult


class Migrate(Step[Migrated], module="python.migrations"):
    tool: str
    config: str
    application: str
    roots: Sequence[str]
    variables: Documented
    applies: bool
    earlier: Mapping[str, str | None]
    has_services: bool = False


class MigrateDrizzle(Step[Migrated], module="node.drizzle"):
    starts_services = False
    config: str
    journal: str
    variables: Documented
    applies: bool
    earlier: Mapping[str, str | None]


def check_drizzle(context: CheckContext) -> CheckResult:
    change, project, tool = context.change, context.project, drizzle_of(folder_of(context.head))
    assert tool
    journal, (variables, new_variables) = project.in_repository(tool.journal), head_variables(context)
    migrations = changed_sql_migrations(change, journal.removesuffix(JOURNAL))
    earlier = as_on_base(migrations) | (
        {journal: text_of(change.base, journal) or None} if journal in change.paths else {}
    )

    def on_base(head: Migrated, rerun: int) -> Migrated | None:
        old = drizzle_of(folder_of(context.base)) if context.base and needs_base(head) else None
        if not (old and context.base and context.base_installs()):
            return None
        documented = documented_variables(folder_of(context.base))
        return context.base.run(
            MigrateDrizzle(old.config, old.journal, documented, bool(head.failure), {}), rerun=rerun
        )

    def compare(rerun: int) -> CheckResult:
        head = context.head.run(
            MigrateDrizzle(tool.config, tool.journal, variables, bool(earlier), earlier), rerun=rerun
        )
        return Comparison(tool, migrations, new_variables, project, change, head, on_base(head, rerun)).judge()

    return with_rerun(compare)


def check_migrations(context: CheckContext) -> CheckResult:
    change, project, tool = context.change, context.project, _tool(context.head)
    assert tool
    migrations, (variables, new_variables) = changed_migrations(change, project), head_variables(context)
    earlier = as_on_base(migrations)
    step = _step(context.head, tool, variables, bool(earlier), earlier)

    def on_base(head: Migrated, rerun: int) -> Migrated | None:
        if not (needs_base(head) and context.base and (old_tool := _tool(context.base)) and context.base_installs()):
            return None
        documented = documented_variables(folder_of(context.base))
        return context.base.run(_step(context.base, old_tool, documented, bool(head.failure), {}), rerun=rerun)

    def compare(rerun: int) -> CheckResult:
        head = context.head.run(step, rerun=rerun)
        return Comparison(tool, migrations, new_variables, project, change, head, on_base(head, rerun)).judge()

    return with_rerun(compare)


def _tool(revision: Revision) -> MigrationTool | None:
    return migration_tool_of(folder_of(revision), revision.project)


def _step(
    revision: Revision, tool: MigrationTool, variables: Documented, applies: bool, earlier: Mapping[str, str | None]
) -> Migrate:
    """Django compares the models with the migrations themselves. Alembic needs a database for that."""
    application = application_of(folder_of(revision), revision.project) if tool.name == "flask-migrate" else None
    target, roots = application.target if application else "", layout_of(revision.tree, revision.project).roots
    applies, has_services = applies or tool.name != "django", bool(revision.project.services)
    return Migrate(tool.name, tool.config, target, roots, variables, applies, earlier, has_services)


def _skip(context: CheckContext) -> str | None:
    if not changes_application(context):
        return UNCHANGED
    if not (_tool(context.head) if context.project.language == "python" else drizzle_of(folder_of(context.head))):
        return "the project has no migrations of Alembic, Django or Drizzle"
    inputs = context.project.dependency_files
    suffixes = (".py", ".ini", ".sql") if context.project.language == "python" else (*MODEL_SUFFIXES, ".sql", JOURNAL)
    matters = any(path.endswith(suffixes) or path in inputs for path in context.change.paths)
    return None if matters else "no model or migration has changed"


CHECK = CheckSpec(
    name="migrations",
    score="functionality",
    run={"python": check_migrations, "node": check_drizzle},
    skip=_skip,
    cost=4,
    fixed_in="any file",
    guidance=Guidance(
        "Broken migrations",
        "The tests made their own tables, but a deployed database could not be brought up to date.",
        "Add a migration for each change to a model, after the latest one. Never edit one that is merged. Give a new "
        "required column a default in the database.",
        "Compare each changed model with the new migrations, and ask what each step does to a table that has rows.",
    ),
)
