"""Says what to do when bubblewrap cannot be used."""

import sys
from pathlib import Path

_SWITCHES = (
    (
        "kernel/apparmor_restrict_unprivileged_userns",
        "1",
        "AppArmor keeps user namespaces from it. Give bwrap a profile that allows `userns` (see docs/sandbox.md), "
        "or run `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`.",
    ),
    ("kernel/unprivileged_userns_clone", "0", "Run `sudo sysctl -w kernel.unprivileged_userns_clone=1`."),
    ("user/max_user_namespaces", "0", "Run `sudo sysctl -w user.max_user_namespaces=15000`."),
)


def missing() -> str:
    if sys.platform != "linux":
        return "Bubblewrap exists only on Linux."
    return "Bubblewrap is not installed. Install the package `bubblewrap`, as in `sudo apt-get install bubblewrap`."


def refused(complaint: str) -> str:
    remedy = "It needs unprivileged user namespaces, which a container usually does not allow: use Docker there."
    for name, blocking, advice in _SWITCHES:
        switch = Path("/proc/sys", name)
        if switch.exists() and switch.read_text().strip() == blocking:
            remedy = advice
    return f"Bubblewrap cannot start a container ({complaint}). {remedy}"
