"""Hosts that an install may reach."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

WEB_PORTS = {"http": 80, "https": 443}
_NAME = r"[a-z0-9_][a-z0-9_.-]{0,252}"
_ENTRY = re.compile(rf"(?:(?P<name>(?:\*\.)?{_NAME})|\[(?P<ipv6>[0-9a-f:.]{{2,45}})\])(?::(?P<port>\d{{1,5}}))?")


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @classmethod
    def of(cls, url: str) -> "Address":
        parts = urlsplit(url)
        if parts.scheme not in WEB_PORTS or not re.fullmatch(rf"{_NAME}|[0-9a-f:.]{{2,45}}", parts.hostname or ""):
            raise ValueError("not a web address")
        return cls(parts.hostname or "", parts.port or WEB_PORTS[parts.scheme])

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        """As it would be written in the operator's list."""
        return self.authority.rpartition(":")[0] if self.port in WEB_PORTS.values() else self.authority


@dataclass(frozen=True)
class HostPattern:
    host: str
    """A name or an address. `*.example.com` stands for every name under it."""
    port: int | None
    """Without one, the two ports of the web."""

    @classmethod
    def parse(cls, entry: str) -> "HostPattern":
        match = _ENTRY.fullmatch(entry.lower())
        if match is None:
            raise ValueError("write each host as example.com, example.com:8443 or *.example.com, with no https://")
        return cls(match["name"] or match["ipv6"], int(match["port"]) if match["port"] else None)

    def allows(self, address: Address) -> bool:
        named = address.host.endswith(self.host[1:]) if self.host.startswith("*.") else address.host == self.host
        return named and (address.port == self.port if self.port else address.port in WEB_PORTS.values())
