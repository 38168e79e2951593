"""The repositories that the service holds data of."""

from dataclasses import dataclass

import sqlalchemy as sa

from maker_checker.store.database import Database
from maker_checker.store.tables import repositories


@dataclass(frozen=True)
class Repositories:
    database: Database

    def remember(self, repository_id: int, installation_id: int, full_name: str) -> None:
        facts = {"installation_id": installation_id, "full_name": full_name}
        insert = self.database.insert(repositories).values(id=repository_id, **facts)
        with self.database.engine.begin() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=facts))

    def address(self, repository_id: int) -> tuple[int, str] | None:
        """Its installation and full name as of the last event: both change when a repository moves."""
        query = sa.select(*repositories.c["installation_id", "full_name"]).filter_by(id=repository_id)
        with self.database.engine.connect() as connection:
            row = connection.execute(query).first()
        return (row.installation_id, row.full_name) if row else None

    def installations(self) -> dict[int, int]:
        """Each repository's installation, by the repository's id."""
        with self.database.engine.connect() as connection:
            return {row.id: row.installation_id for row in connection.execute(repositories.select())}

    def forget(self, repository_id: int) -> None:
        """Its histories and outbox go with it."""
        with self.database.engine.begin() as connection:
            connection.execute(repositories.delete().filter_by(id=repository_id))
