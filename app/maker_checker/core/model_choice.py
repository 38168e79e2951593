"""A model as an operator names it: `PROVIDER:NAME`, or any name beside a server's address."""

import re
from dataclasses import dataclass

PROVIDERS = ("anthropic", "openai", "openai-chat")
VENDOR_URLS = {"anthropic": "https://api.anthropic.com/v1", "openai": "https://api.openai.com/v1"}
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
    def vendor(self) -> str:
        return self.provider.removesuffix("-chat")

    @property
    def url(self) -> str:
        """What stands before `/messages` or `/chat/completions`."""
        given = (self.base_url or "").rstrip("/")
        if given and self.vendor == "anthropic":
            return f"{given.removesuffix('/v1')}/v1"
        return given or VENDOR_URLS[self.vendor]

    def validate(self, prefix: str) -> None:
        """Raises `ValueError`. `prefix` is what the names of its settings start with."""
        if self.base_url and not self.base_url.startswith(("http://", "https://")):
            raise ValueError(f"{prefix}BASE_URL must start with http:// or https://")
        if self.written and not (self.name and (self.base_url or self._prefix)):
            raise ValueError(
                f"{prefix}MODEL must be `anthropic:NAME` or `openai:NAME`,"
                f" or a name that the server at {prefix}BASE_URL knows."
            )


def is_same_model(one: str, other: str) -> bool:
    """By name, without the vendor that a gateway puts in front, or the date of a snapshot."""
    first, second = (_VERSION.sub("", name.rpartition("/")[2].strip().casefold()) for name in (one, other))
    return bool(first) and first == second
