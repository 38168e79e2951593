"""All that is kept in the database, behind one value."""

from contextlib import AbstractContextManager

from maker_checker.store.database import Database
from maker_checker.store.histories import Histories
from maker_checker.store.marks import Marks
from maker_checker.store.outbox import Outbox
from maker_checker.store.repositories import Repositories
from maker_checker.store.tallies import Tallies


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.repositories = Repositories(database)
        self.histories = Histories(database)
        self.outbox = Outbox(database)
        self.marks = Marks(database)
        self.tallies = Tallies(database)

    def lock(self, repository_id: int) -> AbstractContextManager[None]:
        """To be held while a history of this repository is read, decided on and added to."""
        return self.database.lock(f"repository-{repository_id}")
