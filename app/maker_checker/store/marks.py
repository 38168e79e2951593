"""When something last happened: a worker's heartbeat, or a search for missed deliveries."""

from dataclasses import dataclass

import sqlalchemy as sa

from maker_checker.store.database import Database
from maker_checker.store.tables import marks


@dataclass(frozen=True)
class Marks:
    database: Database

    def set(self, name: str, at: float) -> None:
        insert = self.database.insert(marks).values(name=name, at=at)
        with self.database.engine.begin() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"at": at}))

    def read(self) -> dict[str, float]:
        with self.database.engine.connect() as connection:
            return {row.name: row.at for row in connection.execute(sa.select(marks))}

    def remove(self, name: str) -> None:
        with self.database.engine.begin() as connection:
            connection.execute(marks.delete().filter_by(name=name))
