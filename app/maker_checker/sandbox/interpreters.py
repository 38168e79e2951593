"""Finds a Python of a wanted version on this machine, or has uv install one."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from uv import find_uv_bin

from maker_checker.core.errors import CancelledError
from maker_checker.sandbox.interface import SandboxError

OLDEST = "3.9"
DESCRIBE = """
import json, os, platform, site, sys
print(json.dumps({
    "executable": os.path.realpath(sys._base_executable), "version": platform.python_version().rstrip("+"),
    "prefix": sys.base_prefix, "build": sys.version, "site_packages": site.getsitepackages([sys.base_prefix]),
}))
"""
"""Run with `-I -S`, this prints what `Interpreter.parse` reads."""


@dataclass(frozen=True)
class Interpreter:
    executable: str
    version: str
    prefix: str
    build: str
    site_packages: tuple[str, ...]

    @classmethod
    def parse(cls, description: str) -> "Interpreter":
        facts = json.loads(description)
        return cls(**{**facts, "site_packages": tuple(facts["site_packages"])})

    def fits(self, wanted: SpecifierSet) -> bool:
        return wanted.contains(self.version, prereleases=True)


def wanted_versions(python: str | None) -> SpecifierSet:
    text = (python or "").strip()
    try:
        wanted = SpecifierSet(f"=={text}.*" if re.fullmatch(r"\d+(\.\d+){0,2}", text) else text)
    except InvalidSpecifier:
        raise SandboxError(f"{python!r} is neither a Python version such as 3.12 nor a range such as >=3.10.") from None
    wanted &= f">={OLDEST}"
    if not any(wanted.contains(f"3.{minor}.{patch}") for minor in range(9, 50) for patch in range(40)):
        raise SandboxError(f"Python {python} cannot be used: the checks need {OLDEST} or later.")
    return wanted


def find_interpreter(python: str | None, downloads: Path, cancel: threading.Event) -> Interpreter:
    wanted = wanted_versions(python)
    for candidate in _candidates(wanted, downloads):
        if (found := _describe(candidate)) and found.fits(wanted):
            return found
    failure = download(str(wanted), downloads, cancel)
    for candidate in downloads.glob("*/bin/python3"):
        if (found := _describe(candidate)) and found.fits(wanted):
            return found
    raise SandboxError(
        f"Python {python} is not on this machine, and uv could not install it ({failure}). "
        "Install it with uv, pyenv, conda or the system's packages, or put it on the PATH."
    )


def download(request: str, downloads: Path, cancel: threading.Event) -> str:
    """Returns uv's last words, which explain a failure."""
    argv = [find_uv_bin(), "python", "install", "--no-config", "--no-bin", "--install-dir", str(downloads), request]
    with tempfile.TemporaryFile() as log:
        with subprocess.Popen(argv, cwd="/", stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process:
            while process.poll() is None:
                if cancel.wait(0.1):
                    process.kill()
                    raise CancelledError
        log.seek(0)
        return log.read().decode(errors="replace").strip().rpartition("\n")[2].strip()


def _candidates(wanted: SpecifierSet, downloads: Path) -> Iterator[Path]:
    """Our own Python first, then the oldest that fits, as it has the most wheels. None is run to learn its series."""
    if wanted.contains(".".join(map(str, sys.version_info[:3]))):
        yield Path(sys.executable)
    folders = list(_program_folders(downloads))
    for minor in range(9, 50):
        if any(wanted.contains(f"3.{minor}.{patch}") for patch in range(40)):
            yield from (path for folder in folders if os.access(path := folder / f"python3.{minor}", os.X_OK))


def _program_folders(downloads: Path) -> Iterator[Path]:
    home, env = Path.home(), os.environ
    # A shim picks its Python by the working folder; what it could pick is listed below.
    yield from (Path(entry) for entry in os.get_exec_path() if Path(entry).is_absolute() and "shims" not in entry)
    data = Path(env.get("XDG_DATA_HOME") or home / ".local/share")
    collections = [
        downloads,
        Path(env.get("UV_PYTHON_INSTALL_DIR") or data / "uv/python"),
        Path(env.get("PYENV_ROOT") or home / ".pyenv") / "versions",
        Path(env.get("MAMBA_ROOT_PREFIX") or home / "micromamba") / "envs",
        home / ".asdf/installs/python",
        data / "mise/installs/python",
    ]
    for collection in collections:
        yield from sorted(collection.glob("*/bin"), key=_numbers_in, reverse=True)
    conda = home / ".conda/environments.txt"
    if os.access(conda, os.R_OK):
        yield from (Path(line) / "bin" for line in conda.read_text().splitlines() if line.startswith("/"))


def _numbers_in(path: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", path.parent.name)]


def _describe(executable: Path) -> Interpreter | None:
    try:
        argv = [str(executable), "-I", "-S", "-c", DESCRIBE]
        found = Interpreter.parse(subprocess.run(argv, cwd="/", capture_output=True, text=True, check=True).stdout)
    except (OSError, subprocess.CalledProcessError, ValueError):
        return None  # a broken installation is no candidate
    # A virtual environment made of copies names itself as its base.
    base = Path(found.prefix, "bin", "python" + ".".join(found.version.split(".")[:2])).resolve()
    return Interpreter(**{**vars(found), "executable": str(base)}) if base.exists() else found
