"""Measures what the container's processes use. This holds where the kernel's own limits cannot be had."""

# Importing pathlib would slow the start of every container.
# ruff: noqa: PTH110, PTH123, PTH208

from __future__ import annotations

import os

_OOM_COUNTERS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")


def exceeded(memory: int, processes: int, sized_folders: list[str]) -> str | None:
    """The value of the `Ending` for a limit that has been passed."""
    others = [name for name in os.listdir("/proc") if name.isdigit() and int(name) != os.getpid()]
    statuses = {pid: _numbers(f"/proc/{pid}/status") for pid in others}
    if sum(status.get("Threads", 1) for status in statuses.values()) > processes:
        return "too_many_processes"
    if _over_memory(statuses, memory // 1024) or any(_numbers(path).get("oom_kill") for path in _OOM_COUNTERS):
        return "out_of_memory"
    if any(os.statvfs(folder).f_bavail == 0 for folder in sized_folders):
        return "disk_full"
    return None


def _over_memory(statuses: dict[str, dict[str, int]], kilobytes: int) -> bool:
    resident = {pid: status.get("VmRSS", 0) - status.get("RssFile", 0) for pid, status in statuses.items()}
    if sum(resident.values()) <= kilobytes:
        return False
    # Forked workers share pages, which the quick figure counts once for each. The exact one is slow to read.
    shares = {pid: _numbers(f"/proc/{pid}/smaps_rollup").get("Pss", size) for pid, size in resident.items()}
    return sum(min(shares[pid], resident[pid]) for pid in shares if os.path.exists(f"/proc/{pid}")) > kilobytes


def _numbers(path: str) -> dict[str, int]:
    try:
        with open(path, encoding="ascii", errors="replace") as file:
            rows = [line.split() for line in file]
    except OSError:  # the process has gone, or this kernel has no such file
        return {}
    return {row[0].rstrip(":"): int(row[1]) for row in rows if len(row) > 1 and row[1].isdigit()}
