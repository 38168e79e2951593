"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "repositories",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("installation_id", sa.BigInteger, nullable=False),
        sa.Column("full_name", sa.Text, nullable=False),
        sa.Column("pushed_at", sa.Float, nullable=False, server_default="0"),
        sa.Column("push_failures", sa.Integer, nullable=False, server_default="0"),
        sa.Column("push_problem", sa.Text),
    )
    _create_entry_table("history", sa.Column("number", sa.Integer, nullable=False), sa.Column("head", sa.Text))
    op.create_index("history_by_pull", "history", ["repository_id", "number", "id"])
    op.create_index("history_by_head", "history", ["repository_id", "head"])
    _create_entry_table("outbox")
    op.create_index("outbox_by_repository", "outbox", ["repository_id", "id"])
    op.create_table(
        "tallies",
        sa.Column("verdict", sa.Text, primary_key=True),
        sa.Column("within_seconds", sa.Integer, primary_key=True),
        sa.Column("checks", sa.BigInteger, nullable=False),
        sa.Column("seconds", sa.Float, nullable=False),
    )
    op.create_table("marks", sa.Column("name", sa.Text, primary_key=True), sa.Column("at", sa.Float, nullable=False))


def _create_entry_table(name: str, *more: sa.schema.SchemaItem) -> None:
    op.create_table(
        name,
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("repository_id", sa.BigInteger, sa.ForeignKey("repositories.id", ondelete="CASCADE"), nullable=False),
        sa.Column("format_version", sa.Integer, nullable=False),
        sa.Column("entry", sa.Text, nullable=False),
        *more,
        sqlite_autoincrement=True,
    )
