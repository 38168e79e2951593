"""Chooses a back end, and proves that it works before anything relies on it."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from maker_checker.sandbox import folders
from maker_checker.sandbox.backend import Backend
from maker_checker.sandbox.bubblewrap.backend import Bubblewrap
from maker_checker.sandbox.containers import ContainerSandbox
from maker_checker.sandbox.docker.backend import Docker
from maker_checker.sandbox.interface import Sandbox, SandboxError
from maker_checker.sandbox.settings import SandboxSettings
from maker_checker.settings import PREFIX

_BACKENDS: dict[str, Callable[[SandboxSettings, Path], Backend]] = {"bubblewrap": Bubblewrap, "docker": Docker}
_UNUSED_SECONDS = 30 * 24 * 3600


def open_sandbox(settings: SandboxSettings) -> Sandbox:
    home = _prepare_home(settings.data_dir)
    automatic = ["bubblewrap", "docker"] if sys.platform == "linux" else ["docker"]
    problems = []
    for name in automatic if settings.sandbox == "auto" else [settings.sandbox]:
        try:
            backend = _BACKENDS[name](settings, home)
        except SandboxError as problem:
            problems.append(f"- {problem}")
        else:
            folders.remove_abandoned(home / "runs", backend.end_container)
            return ContainerSandbox(backend, settings, home)
    raise SandboxError("\n".join(["No sandbox works here, and code is never run without one.", *problems]))


def _prepare_home(data_dir: Path) -> Path:
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        home = (data_dir / "sandbox").resolve()
        home.mkdir(mode=0o700, exist_ok=True)
        tempfile.TemporaryFile(dir=home).close()
        for name in ("code", "tools", "surveys"):
            folders.remove_unused(home / name, _UNUSED_SECONDS)
    except OSError as error:
        raise SandboxError(f"Cannot write to {data_dir}: {error.strerror}. Choose another {PREFIX}DATA_DIR.") from error
    return home
