"""Reads from a registry that needs credentials on a container's behalf, so that they never enter it."""

import posixpath
import socket
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

import httpx

from maker_checker.sandbox.network.registries import Registry

_ASKED = ("accept", "range", "user-agent")
_ANSWERED = ("content-type", "content-range", "accept-ranges", "cache-control", "last-modified")


def fetch(
    client: httpx.Client,
    registry: Registry,
    alias: str,
    request: tuple[str, str, Mapping[str, str]],
    connection: socket.socket,
) -> None:
    method, path, headers = request
    sent = {name: headers[name] for name in _ASKED if name in headers} | {"Authorization": registry.authorization}
    # httpx leaves the credentials behind when a redirect leads to another host.
    with client.stream(method, registry.origin + path, headers=sent, follow_redirects=True) as response:
        kept = {name: response.headers[name] for name in _ANSWERED if name in response.headers}
        body: Iterable[bytes] = response.iter_bytes()
        if method == "GET" and any(kind in kept.get("content-type", "") for kind in ("html", "json")):
            listing = response.read().replace(f"{registry.origin}/".encode(), f"http://{alias}/".encode())
            body, kept["content-length"] = [listing], str(len(listing))
        elif "content-length" in response.headers and "content-encoding" not in response.headers:
            kept["content-length"] = response.headers["content-length"]
        lines = [f"HTTP/1.1 {response.status_code} {response.reason_phrase}", "connection: close"]
        lines += [f"{name}: {value}" for name, value in kept.items()]
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        for chunk in body:
            connection.sendall(chunk)


def is_download(registry: Registry, method: str, path: str) -> bool:
    """The same credentials often open the server's other pages, its list of tokens among them."""
    plain = unquote(path.partition("?")[0])
    if method not in ("GET", "HEAD") or ".." in plain or any(mark in plain for mark in "\\;%"):
        return False
    if plain.endswith((".whl", ".whl.metadata", ".tar.gz", ".tar.gz.metadata", ".tgz", ".zip", ".tar.bz2")):
        return True
    root = unquote(registry.url.removeprefix(registry.origin)).rstrip("/")
    name = posixpath.normpath(plain).removeprefix(f"{root}/")
    return plain.startswith(f"{root}/") and not name.startswith(("-/", "/")) and name.count("/") <= 2
