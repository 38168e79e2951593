"""Make every Python process of a test command record its tests, however the command starts them."""

from __future__ import annotations

import os
import sys
import sysconfig
from pathlib import Path

from ..events import EVENTS_FILE

STARTUP_FOLDER = str(Path(__file__).with_name("startup"))
PYTEST_PLUGIN = f"{__package__}.pytest_recorder"


def recording_environment() -> dict[str, str]:
    """Put our `sitecustomize` on the path twice: a command may set its own PYTHONPATH, or use another environment."""
    if sys.prefix != sys.base_prefix:
        hook = Path(sysconfig.get_path("purelib"), "maker_checker_recording.pth")
        hook.write_text(f"import sys; sys.path.insert(0, {STARTUP_FOLDER!r})\n")
    return {"PYTHONPATH": os.pathsep.join(filter(None, [STARTUP_FOLDER, os.environ.get("PYTHONPATH")]))}


def start_recording() -> None:
    """Called as each Python process starts."""
    from .unittest_recorder import record_unittest

    _set_pytest_plugins([*_other_pytest_plugins(), PYTEST_PLUGIN])
    record_unittest(claim_events_file)


def claim_events_file() -> str | None:
    """The first runner in a process takes the file, so that runners which its tests start are not recorded."""
    _set_pytest_plugins(_other_pytest_plugins())
    return os.environ.pop(EVENTS_FILE, None)


def _other_pytest_plugins() -> list[str]:
    return [name for name in os.environ.get("PYTEST_PLUGINS", "").split(",") if name not in ("", PYTEST_PLUGIN)]


def _set_pytest_plugins(names: list[str]) -> None:
    if names:
        os.environ["PYTEST_PLUGINS"] = ",".join(names)
    else:
        os.environ.pop("PYTEST_PLUGINS", None)
