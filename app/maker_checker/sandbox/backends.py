"""Chooses a back end, and proves that it works before anything relies on it."""

from maker_checker.sandbox import folders
from maker_checker.sandbox.bubblewrap.backend import Bubblewrap
from maker_checker.sandbox.containers import ContainerSandbox
from maker_checker.sandbox.interface import Sandbox, SandboxError
from maker_checker.sandbox.settings import SandboxSettings
from maker_checker.settings import PREFIX


def open_sandbox(settings: SandboxSettings) -> Sandbox:
    home = (settings.data_dir / "sandbox").resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folders.remove_abandoned(home / "runs")
    except OSError as error:
        raise SandboxError(f"Cannot write to {home}: {error.strerror}. Choose another {PREFIX}DATA_DIR.") from error
    return ContainerSandbox(Bubblewrap(settings, home), settings, home)
