"""A script that fetches uv from the package index with nothing but Python: an image may have no installer.

Arguments: VERSION FOLDER
"""

from __future__ import annotations

import hashlib
import html
import io
import os
import platform
import re
import sys
import time
import zipfile
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin
from urllib.request import Request, urlopen

_ATTEMPTS = 3


def main(version: str, folder: Path) -> None:
    url, checksum = urldefrag(_find_wheel(version))
    wheel = _get(url)[1]
    algorithm, _, expected = checksum.partition("=")
    if expected and hashlib.new(algorithm, wheel).hexdigest() != expected:
        sys.exit("The download of uv does not match the index's checksum.")
    folder.mkdir()
    with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
        for name in ("uv", "uvx"):
            (folder / name).write_bytes(archive.read(f"uv-{version}.data/scripts/{name}"))
            (folder / name).chmod(0o755)


def _find_wheel(version: str) -> str:
    library = "manylinux" if platform.libc_ver()[0] == "glibc" else "musllinux"
    wanted = re.compile(rf"/uv-{re.escape(version)}-[^/]*{library}[^/]*_{platform.machine()}[^/]*\.whl")
    problem = "no index has it"
    for index in [os.environ["PIP_INDEX_URL"], *os.environ.get("PIP_EXTRA_INDEX_URL", "").split()]:
        try:
            address, page = _get(f"{index.rstrip('/')}/uv/")
        except OSError as error:
            problem = f"{index}: {error}"
            continue
        for link in re.findall(r'href="([^"]+)"', page.decode()):
            if wanted.search(unquote(url := urljoin(address, html.unescape(link)))):
                return str(url)
    sys.exit(f"Cannot find uv {version} for {platform.machine()} ({problem}).")


def _get(url: str, attempts: int = _ATTEMPTS) -> tuple[str, bytes]:
    try:
        with urlopen(Request(url, headers={"Accept": "text/html, */*;q=0.1"}), timeout=60) as response:
            return response.url, response.read()
    except OSError:
        if attempts == 1:
            raise
    time.sleep(1)
    return _get(url, attempts - 1)


if __name__ == "__main__":
    try:
        main(sys.argv[1], Path(sys.argv[2]))
    except OSError as failure:
        sys.exit(f"Cannot download uv: {failure}")
