"""How many verdicts there were and how long they took, summed over all workers and restarts."""

from dataclasses import dataclass

from maker_checker.store.database import Database
from maker_checker.store.tables import tallies

BOUNDS = (1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600)
_LONGER = 2**31 - 1


@dataclass(frozen=True)
class Tally:
    verdict: str
    within_seconds: int
    """The least of `BOUNDS` that these checks kept to, or a larger number."""
    checks: int
    seconds: float


@dataclass(frozen=True)
class Tallies:
    database: Database

    def add(self, verdict: str, seconds: float) -> None:
        bound = next((bound for bound in BOUNDS if seconds <= bound), _LONGER)
        insert = self.database.insert(tallies).values(verdict=verdict, within_seconds=bound, checks=1, seconds=seconds)
        sums = {"checks": tallies.c.checks + 1, "seconds": tallies.c.seconds + seconds}
        with self.database.engine.begin() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["verdict", "within_seconds"], set_=sums))

    def read(self) -> list[Tally]:
        with self.database.engine.connect() as connection:
            return [Tally(*row) for row in connection.execute(tallies.select())]
