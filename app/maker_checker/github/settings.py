"""Which GitHub the service talks to, as which App, and for whom."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, SecretStr

from maker_checker.settings import AbsolutePath, OperatorSettings, Words

EVERYONE = "*"
"""As an entry of ACCOUNTS."""


def web_address(text: str) -> str:
    """An http or https address, without its last slash."""
    parts = urlsplit(text.strip())
    if parts.scheme not in {"http", "https"} or not parts.hostname or parts.port == 0 or " " in parts.netloc:
        raise ValueError("must be an address that starts with https:// or http://")
    if parts.username or parts.password or parts.query or parts.fragment:
        raise ValueError("must hold no user name, password, query or fragment")
    return parts.geturl().rstrip("/")


WebAddress = Annotated[str, AfterValidator(web_address)]


class GitHubSettings(OperatorSettings):
    app_id: str | None = None
    private_key: SecretStr | None = None
    private_key_file: AbsolutePath | None = None
    webhook_secret: SecretStr | None = None
    github_url: WebAddress = "https://github.com"
    github_api_url: WebAddress | None = None
    accounts: Words = ()

    @property
    def api_url(self) -> str:
        """GITHUB_API_URL, or where a server of GITHUB_URL's kind keeps its API."""
        if self.github_api_url:
            return self.github_api_url
        parts = urlsplit(self.github_url)
        if parts.hostname == "github.com" or parts.netloc.endswith(".ghe.com"):
            return f"{parts.scheme}://api.{parts.netloc}"
        return f"{self.github_url}/api/v3"
