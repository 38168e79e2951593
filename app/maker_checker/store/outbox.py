"""What waits to be pushed to each repository's knowledge branch, and how the last push went."""

import time
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from maker_checker.core.learning.entries import Entry, parse_entry
from maker_checker.store.database import Database
from maker_checker.store.tables import outbox, repositories

MAX_BATCH = 200


@dataclass(frozen=True)
class LastPush:
    at: float = 0.0
    failures: int = 0
    """In a row."""
    problem: str | None = None


@dataclass(frozen=True)
class Outbox:
    database: Database

    def waiting(self, repository_id: int) -> dict[int, Entry]:
        """The oldest entries, by id."""
        query = sa.select(outbox.c.id, outbox.c.entry).filter_by(repository_id=repository_id).order_by(outbox.c.id)
        with self.database.engine.connect() as connection:
            return {row.id: parse_entry(row.entry) for row in connection.execute(query.limit(MAX_BATCH))}

    def newest(self, repository_id: int) -> int | None:
        query = sa.select(sa.func.max(outbox.c.id)).where(outbox.c.repository_id == repository_id)
        with self.database.engine.connect() as connection:
            newest: int | None = connection.scalar(query)
        return newest

    def count(self) -> int:
        with self.database.engine.connect() as connection:
            return connection.scalar(sa.select(sa.func.count(outbox.c.id))) or 0

    def last_push(self, repository_id: int) -> LastPush:
        query = sa.select(*repositories.c["pushed_at", "push_failures", "push_problem"]).filter_by(id=repository_id)
        with self.database.engine.connect() as connection:
            return LastPush(*(connection.execute(query).first() or ()))

    def pushed(self, repository_id: int, ids: Collection[int]) -> None:
        with self.database.engine.begin() as connection:
            connection.execute(outbox.delete().where(outbox.c.id.in_(ids)))
            connection.execute(_note_push(repository_id).values(push_failures=0, push_problem=None))

    def failed(self, repository_id: int, problem: str | None) -> None:
        update = _note_push(repository_id).values(push_failures=repositories.c.push_failures + 1, push_problem=problem)
        with self.database.engine.begin() as connection:
            connection.execute(update)


def _note_push(repository_id: int) -> sa.Update:
    return repositories.update().filter_by(id=repository_id).values(pushed_at=time.time())
