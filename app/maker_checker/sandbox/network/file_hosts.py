"""Learns where a registry keeps its files, by following it to one file of a package that every registry has."""

import contextlib
import re
import threading
import time
from urllib.parse import urljoin

import httpx

from maker_checker.sandbox.network.hosts import Address
from maker_checker.sandbox.network.registries import Registries, Registry

_KEPT_SECONDS = 3600
_known: dict[Registry, tuple[float, set[Address]]] = {}
_asking = threading.Lock()


def is_file_host(address: Address, registries: Registries) -> bool:
    pages = [(registry, "pip/", r'href="([^"#]+)') for registry in registries.python]
    pages += [(registry, "npm/latest", r'"tarball"\s*:\s*"([^"]+)') for _, registry in registries.npm]
    with _asking:
        for registry, page, link in pages:
            if registry not in _known or time.monotonic() > _known[registry][0]:
                found = _ask(registries, registry, page, link)
                _known[registry] = (time.monotonic() + (_KEPT_SECONDS if found else 5), found)
            if address in _known[registry][1]:
                return True
    return False


def _ask(registries: Registries, registry: Registry, page: str, link: str) -> set[Address]:
    found: set[Address] = set()

    def visit(client: httpx.Client, url: str) -> httpx.Response:
        own = registry.authorization and Address.of(url) == registry.address
        request = client.build_request("GET", url, headers={"Authorization": registry.authorization} if own else {})
        response = client.send(request, stream=True)
        found.update(Address.of(str(step.url)) for step in (*response.history, response))
        return response

    client = httpx.Client(verify=registries.trust(), follow_redirects=True, timeout=15, headers={"Accept": "*/*"})
    # A registry that cannot be asked vouches for no host, and the installer reports its own failure to reach it.
    with client, contextlib.suppress(httpx.HTTPError, httpx.InvalidURL, ValueError):
        listing = visit(client, f"{registry.url.rstrip('/')}/{page}").raise_for_status()
        links = re.findall(link, listing.read().decode(errors="replace"))
        if files := [urljoin(str(listing.url), url) for url in links if url.endswith((".whl", ".tar.gz", ".tgz"))]:
            found.update(map(Address.of, files))
            visit(client, files[-1]).close()
        return found
    return found - {registry.address}
