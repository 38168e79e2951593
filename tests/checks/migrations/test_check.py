"""The `migrations` check, with the real Alembic and Django."""

import pytest

from maker_checker.checks.migrations.evidence import Failure
from maker_checker.checks.migrations.files import as_on_base, changed_migrations
from maker_checker.languages.project import Project
from tests.support.checking import check, findings_of
from tests.support.repos import memory_change
from tests.support.unsandboxed import result_of

MODELS, FIRST, SECOND = "library/tables.py", "db/versions/a.py", "db/versions/b.py"


def migration(name, parent, *steps):
    lines = [
        "from alembic import op",
        "from sqlalchemy import *",
        f"revision = {name!r}",
        f"down_revision = {parent!r}",
    ]
    return "\n".join([*lines, "def upgrade():", *(f"    {step}" for step in steps), ""])


def with_column(column):
    return {MODELS: ("Column('isbn', Text)", f"Column('isbn', Text), {column}")}


LIBRARY = {
    "requirements.txt": "alembic\n",
    ".env.sample": "LIBRARY_DB=sqlite:///library.db\n",
    "alembic.ini": "[alembic]\nscript_location = db\n",
    "db/env.py": """\
import os, sqlalchemy
from alembic import context
from library.tables import metadata
with sqlalchemy.create_engine(os.environ["LIBRARY_DB"]).begin() as connection:
    context.configure(connection, target_metadata=metadata)
    context.run_migrations()
""",
    MODELS: """\
from sqlalchemy import *
metadata = MetaData()
Table('shelves', metadata, Column('id', Integer, primary_key=True), Column('never_migrated', Text))
Table('books', metadata, Column('shelf', ForeignKey('shelves.id'), nullable=False), Column('isbn', Text))
""",
    FIRST: migration(
        "a",
        None,
        "op.create_table('shelves', Column('id', Integer, primary_key=True))",
        "op.create_table('books', Column('shelf', Integer, ForeignKey('shelves.id'), nullable=False),",
        "    Column('isbn', Text))",
    ),
}
PAGES = "Column('pages', Integer, nullable=False)"
ADD_PAGES = f"op.add_column('books', {PAGES})"
CHANGES = {
    "no migration": (with_column(PAGES), [("no-migration", True, MODELS, "`books.pages`")]),
    "two heads": ({SECOND: migration("b", None, "pass")}, [("several-heads", True, SECOND, "`a`, `b`")]),
    "rows": (
        with_column(PAGES) | {SECOND: migration("b", "a", ADD_PAGES)},
        [("fails-with-rows", True, SECOND, "pages")],
    ),
    "edited": (
        with_column(PAGES) | {FIRST: ("Text))", f"Text), {PAGES})")},
        [("edited", True, FIRST, "differ from a new one in `books.pages`")],
    ),
    "replaced": (
        {FIRST: ("'a'", "'z'")},
        [("fails-with-rows", True, "db/env.py", "Restore the migrations"), ("edited", False, FIRST, "")],
    ),
    "sound, but drops data": (
        {
            MODELS: ("Column('isbn', Text)", PAGES),
            FIRST: ("def upgrade", "# The first tables.\ndef upgrade"),
            SECOND: migration(
                "b", "a", ADD_PAGES.replace("False", "False, server_default='0'"), "op.drop_column('books', 'isbn')"
            ),
        },
        [("drops-data", False, SECOND, "'isbn'")],
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_alembic_is_judged_by_what_the_change_adds_to_old_drift(tmp_path, name):
    head, expected = CHANGES[name]
    findings = result_of("migrations", tmp_path, LIBRARY, head).findings
    assert [(f.rule, f.blocking, f.path) for f in findings] == [row[:3] for row in expected]
    assert expected[0][3] in findings[0].message


@pytest.mark.parametrize(("earlier_step", "blocks"), [("pass", True), ("op.execute('update books set isbn=0')", False)])
def test_a_null_blocks_unless_the_base_has_filled_the_column(tmp_path, earlier_step, blocks):
    required = "with op.batch_alter_table('books') as books: books.alter_column('isbn', nullable=False)"
    base = LIBRARY | {SECOND: migration("b", "a", earlier_step)}
    head = {MODELS: ("'isbn', Text", "'isbn', Text, nullable=False"), "db/versions/c.py": migration("c", "b", required)}
    [finding] = result_of("migrations", tmp_path, base, head).findings
    assert (finding.rule, finding.blocking) == ("fails-with-rows", blocks)


@pytest.mark.parametrize("head", [{"README.md": "Books."}, {"tests/test_books.py": ""}, {"static/site.css": ""}])
def test_nothing_runs_if_no_model_can_have_changed(tmp_path, head):
    assert result_of("migrations", tmp_path, LIBRARY, head).status == "skipped"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("exception", "message", "changed_rows", "values", "sqlite"),
    [
        ("IntegrityError", 'column "pages" of relation "books" contains null values', False, False, False),
        ("IntegrityError", "NOT NULL constraint failed: books.pages", True, True, False),
        ("IntegrityError", "UNIQUE constraint failed: books.code", True, False, False),
        ("IntegrityError", "CHECK constraint failed: positive", False, True, False),
        ("ValueError", "time data '901' does not match format", False, True, False),
        ("AttributeError", "'Book' object has no attribute 'titel'", False, False, False),
        ("OperationalError", "no such column: titel", False, False, False),
        ("OperationalError", 'near "ALTER": syntax error [SQL: ALTER COLUMN a SET NOT NULL]', False, False, True),
        ("NotImplementedError", "No support for ALTER of constraints", False, True, True),
    ],
)
def test_which_failures_may_come_from_the_experiment_itself(exception, message, changed_rows, values, sqlite):
    failure = Failure(exception=exception, message=message, output="", changed_rows=changed_rows)
    assert (failure.may_be_due_to_values, failure.may_be_due_to_sqlite) == (values, sqlite)


def test_only_forward_steps_drop_data_and_a_removed_migration_is_restored():
    new = migration("b", "a", "op.execute('drop table old')") + "def downgrade():\n    op.drop_table('books')\n"
    migrations = changed_migrations(memory_change(LIBRARY, {FIRST: None, SECOND: new}), Project("python"))
    assert [step for each in migrations for _, step in each.steps_that_drop_data()] == ["op.execute('drop table old')"]
    assert as_on_base(migrations) == {FIRST: LIBRARY[FIRST], SECOND: None}


CLUB = {
    "requirements.txt": "django\n",
    "site/manage.py": """\
import os
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "club.settings"
execute_from_command_line()
""",
    "site/club/__init__.py": "",
    "site/club/settings.py": """\
SECRET_KEY, DEBUG, ROOT_URLCONF, INSTALLED_APPS = "x", True, "club.urls", ["club"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "club.db"}}
""",
    "site/club/urls.py": "urlpatterns = []\n",
    "site/club/models.py": """\
from django.db.models import *
class Member(Model):
    number = IntegerField(primary_key=True)
""",
    "site/club/migrations/__init__.py": "",
    "site/club/migrations/0001_members.py": """\
from django.db import migrations, models
class Migration(migrations.Migration):
    number = models.IntegerField(primary_key=True, serialize=False)
    operations = [migrations.CreateModel("Member", [("number", number)])]
""",
}


@pytest.mark.system
def test_a_django_site_starts_but_its_migration_fails_on_rows_and_misses_a_field(tmp_path):
    fields = "    card = IntegerField(default=0, unique=True)\n    name = TextField(null=True)\n"
    head = {
        "site/club/models.py": CLUB["site/club/models.py"].replace("True)", "True, help_text='On the card')") + fields,
        "site/club/migrations/0002_card.py": """\
from django.db import migrations, models
class Migration(migrations.Migration):
    dependencies = [("club", "0001_members")]
    operations = [migrations.AddField("member", "card", models.IntegerField(default=0, unique=True))]
""",
    }
    report = check(tmp_path, CLUB, head, checks=["migrations", "startup"])

    assert [(f.rule, f.blocking, f.path) for f in findings_of(report, "migrations")] == [
        ("fails-with-rows", True, "site/club/migrations/0002_card.py"),
        ("no-migration", True, "site/club/models.py"),
        ("no-migration", False, "site/club/models.py"),
    ]
    assert {summary.name: summary.status for summary in report.checks}["startup"] == "passed"
