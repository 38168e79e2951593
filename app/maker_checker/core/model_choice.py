"""A model as an operator names it: `PROVIDER:NAME`, or any name beside a server's address."""

import re
from dataclasses import dataclass

PROVIDERS = ("anthropic", "openai", "openai-chat")
_VERSION = re.compile(r"[-:@](latest|\d{8}|\d{4}-\d\d-\d\d)$")


@dataclass(frozen=True)
class ModelChoice:
    written: str
    base_url: str | None = None

    @property
    def _prefix(self) -> str | None:
        prefix, colon, _ = self.written.partition(":")
        return prefix if colon and prefix in PROVIDERS else None

    @property
    def provider(self) -> str:
        """Few compatible servers have OpenAI's Responses API, so they are all asked for chat completions."""
        if self._prefix == "anthropic":
            return "anthropic"
        return "openai" if self._prefix == "openai" and not self.base_url else "openai-chat"

    @property
    def name(self) -> str:
        return self.written.removeprefix(f"{self._prefix}:")

    @property
    def is_complete(self) -> bool:
        return bool(self.name and (self.base_url or self._prefix))


def is_same_model(one: str, other: str) -> bool:
    """By name, without the vendor that a gateway puts in front, or the date of a snapshot."""
    first, second = (_VERSION.sub("", name.rpartition("/")[2].strip().casefold()) for name in (one, other))
    return bool(first) and first == second
