"""Real sandboxes for tests."""

import os
from pathlib import Path

SHARED = Path(__file__).parents[2] / ".cache" / f"sandbox-{os.geteuid()}"


def share_tools(data_dir):
    """Let a new data folder use the checking tools that earlier tests installed, which saves each ten seconds."""
    SHARED.mkdir(mode=0o700, parents=True, exist_ok=True)
    data_dir.mkdir(parents=True, exist_ok=True)
    if not (data_dir / "sandbox").exists():
        (data_dir / "sandbox").symlink_to(SHARED)
    return data_dir
