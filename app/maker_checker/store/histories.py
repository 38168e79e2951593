"""Each pull request's history. Rows are only ever added, until their repository is uninstalled."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from pydantic import BaseModel, TypeAdapter

from maker_checker.core.history import Entry, History, Requested
from maker_checker.core.learning import entries as learning
from maker_checker.store import tables
from maker_checker.store.database import Database

FORMAT_VERSION = 1
_ENTRY: TypeAdapter[Entry] = TypeAdapter(Entry)
_history = tables.history.c


@dataclass(frozen=True)
class Histories:
    database: Database

    def read(self, repository_id: int, number: int) -> History:
        query = sa.select(_history.entry).where(_of_pull(repository_id, number)).order_by(_history.id)
        with self.database.engine.connect() as connection:
            return History(tuple(_ENTRY.validate_json(stored) for stored in connection.scalars(query)))

    def length(self, repository_id: int, number: int) -> int:
        """A cheap way to learn that a history has grown."""
        with self.database.engine.connect() as connection:
            return connection.scalar(sa.select(sa.func.count()).where(_of_pull(repository_id, number))) or 0

    def append(
        self, repository_id: int, number: int, entries: Sequence[Entry], lessons: Sequence[learning.Entry] = ()
    ) -> None:
        """Add entries, and put `lessons` into the outbox: all of it or none."""
        with self.database.engine.begin() as connection:
            for entry in entries:
                head = entry.head if isinstance(entry, Requested) else None
                connection.execute(
                    tables.history.insert(), _row(repository_id, entry) | {"number": number, "head": head}
                )
            for lesson in lessons:
                connection.execute(tables.outbox.insert(), _row(repository_id, lesson))

    def numbers_with(self, repository_id: int, head: str) -> list[int]:
        """The pull requests that have had this commit checked."""
        query = sa.select(_history.number).distinct().filter_by(repository_id=repository_id, head=head)
        with self.database.engine.connect() as connection:
            return sorted(connection.scalars(query))


def _of_pull(repository_id: int, number: int) -> sa.ColumnElement[bool]:
    return (_history.repository_id == repository_id) & (_history.number == number)


def _row(repository_id: int, entry: BaseModel) -> dict[str, object]:
    # A file's name need not be UTF-8. Its odd bytes become "?", as they do in a finding's id.
    text = json.dumps(entry.model_dump(mode="json"), ensure_ascii=False).encode(errors="replace").decode()
    return {"repository_id": repository_id, "format_version": FORMAT_VERSION, "entry": text}
