"""The App's webhook deliveries. GitHub never repeats a failed one by itself."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice, takewhile

from maker_checker.github.api import Api, Request
from maker_checker.github.models import Answer, Delivery, Hook

_PATH = "/app/hook/deliveries"


@dataclass(frozen=True)
class Deliveries:
    api: Api

    def hook(self) -> Hook:
        """Where and how GitHub sends them."""
        return self.api.get("/app/hook/config", Hook)

    def sign_with(self, secret: str) -> None:
        self.api.call(Request("PATCH", "/app/hook/config", body={"secret": secret}), Hook)

    def latest(self, count: int) -> list[Delivery]:
        return list(islice(self.api.pages(_PATH, Delivery), count))

    def since(self, moment: datetime) -> list[Delivery]:
        """Newest first. `moment` needs a time zone."""
        whole_second = moment.replace(microsecond=0)
        return list(takewhile(lambda attempt: attempt.delivered_at >= whole_second, self.api.pages(_PATH, Delivery)))

    def missed(self, since: datetime) -> list[Delivery]:
        """One attempt for each event that never arrived, oldest first.

        GitHub's filter for failures is not used: it leaves out attempts that got no answer at all.
        """
        attempts = self.since(since)
        arrived = {attempt.guid for attempt in attempts if attempt.succeeded}
        return list({attempt.guid: attempt for attempt in reversed(attempts) if attempt.guid not in arrived}.values())

    def redeliver(self, delivery_id: int) -> None:
        self.api.call(Request("POST", f"{_PATH}/{delivery_id}/attempts"), Answer)
