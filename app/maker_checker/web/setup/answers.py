"""What the operator types into the set-up form, as people really type it."""

import ipaddress
import re
from urllib.parse import urlsplit

from maker_checker.core.errors import UserError
from maker_checker.github.settings import web_address


def read_address(text: str, github_url: str) -> str:
    text = text.strip()
    try:
        address = web_address(text if "://" in text else f"https://{text}")
    except ValueError:
        raise UserError("Give this server's address, such as https://checker.example.com.") from None
    if is_local(address) and not is_local(github_url):
        raise UserError(f"GitHub cannot reach {address}. Give the address of your reverse proxy or tunnel.")
    parts = urlsplit(address)
    return parts._replace(path=parts.path.removesuffix("/webhook")).geturl()


def read_organization(text: str, github_url: str) -> str:
    name = text.strip().removeprefix(github_url).strip("@/")
    if not re.fullmatch(r"[A-Za-z0-9_-]{0,39}", name):
        raise UserError("Give the organisation's name as it stands in its address on GitHub, such as acme-inc.")
    return name


def is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return number.is_loopback or number.is_unspecified
