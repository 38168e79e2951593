"""The package registries that installs use."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from maker_checker.sandbox.network.hosts import Address


@dataclass(frozen=True)
class Registry:
    url: str
    """Without credentials."""
    authorization: str = field(default="", repr=False)
    built_in: bool = False
    """Whether this is what the installer uses when it is told nothing."""

    @property
    def address(self) -> Address:
        return Address.of(self.url)

    @property
    def origin(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc}"


@dataclass(frozen=True)
class Registries:
    python: tuple[Registry, ...] = ()
    """The main index, then the extra ones."""
    npm: tuple[tuple[str, Registry], ...] = ()
    """By scope, such as `@acme`. The main one has the empty scope."""
    certificates: tuple[Path, ...] = ()
    """Files of trusted authorities."""

    def all(self) -> list[Registry]:
        return [*self.python, *(registry for _, registry in self.npm)]

    def aliases(self) -> dict[str, Registry]:
        """A container knows a registry that needs credentials by another name, under which the proxy adds them."""
        private = [registry for registry in self.all() if registry.authorization]
        return {f"registry-{number}.invalid": registry for number, registry in enumerate(private, 1)}

    def url_inside(self, registry: Registry) -> str:
        alias = next((name for name, known in self.aliases().items() if known == registry), None)
        return registry.url.replace(registry.origin, f"http://{alias}", 1) if alias else registry.url

    def trust(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        for file in self.certificates:
            context.load_verify_locations(file)
        return context
