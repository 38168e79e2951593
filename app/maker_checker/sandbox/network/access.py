"""What an install is told, so that each installer finds the proxy and the registries."""

from pathlib import Path

from maker_checker.sandbox.folders import hand_over
from maker_checker.sandbox.network.registries import Registries

PROXY_PORT = 13128
CERTIFICATES = "/opt/maker-checker/certificates"
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY")
_BUNDLE_VARIABLES = (
    *("SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"),
)


def certificates(registries: Registries, folder: Path) -> Path:
    """Only certificates are taken, as such a file can hold a private key too."""
    begin, end = b"-----BEGIN CERTIFICATE-----", b"-----END CERTIFICATE-----\n"
    blocks = [part for file in registries.certificates for part in file.read_bytes().split(begin)[1:]]
    folder.mkdir()
    (folder / "bundle.pem").write_bytes(b"".join(begin + block.partition(b"-----END")[0] + end for block in blocks))
    hand_over(folder)
    return folder


def install_environment(registries: Registries) -> dict[str, str]:
    env = dict.fromkeys(_PROXY_VARIABLES, f"http://127.0.0.1:{PROXY_PORT}")
    env |= dict.fromkeys(_BUNDLE_VARIABLES, f"{CERTIFICATES}/bundle.pem")
    env |= {"NO_PROXY": "", "no_proxy": "", "NODE_USE_ENV_PROXY": "1", "GIT_TERMINAL_PROMPT": "0"}
    return env | _python(registries) | _node(registries)


def _python(registries: Registries) -> dict[str, str]:
    env = {"PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    urls = [registries.url_inside(registry) for registry in registries.python]
    if urls and not registries.python[0].built_in:
        env |= dict.fromkeys(("PIP_INDEX_URL", "UV_DEFAULT_INDEX"), urls[0])
    if urls[1:]:
        env |= dict.fromkeys(("PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL"), " ".join(urls[1:]))
    if plain := [url.split("/")[2] for url in urls if url.startswith("http://")]:
        env["PIP_TRUSTED_HOST"] = " ".join(plain)
    return env


def _node(registries: Registries) -> dict[str, str]:
    env = {"npm_config_audit": "false", "npm_config_fund": "false", "npm_config_update_notifier": "false"}
    for scope, registry in registries.npm:
        url = registries.url_inside(registry)
        if scope:
            env[f"npm_config_{scope}:registry"] = url
            continue
        # Yarn's own default is another name for npm's, which the proxy does not know.
        env |= dict.fromkeys(("YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY"), url.rstrip("/"))
        env["npm_config_registry"] = url
        if registry.authorization:
            env["npm_config_replace_registry_host"] = "always"  # a lock file's addresses would pass the credentials by
        if url.startswith("http://"):
            env["YARN_UNSAFE_HTTP_WHITELIST"] = url.split("/")[2].partition(":")[0]
    return env
