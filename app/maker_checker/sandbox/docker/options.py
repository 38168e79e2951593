"""The options of `docker run`."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from maker_checker.sandbox import folders
from maker_checker.sandbox.backend import HOSTNAME
from maker_checker.sandbox.docker.engine import Engine, Image
from maker_checker.sandbox.interface import Access, Mount
from maker_checker.sandbox.settings import SandboxSettings

IN_MEMORY = ("/tmp", "/var/tmp", "/dev/shm")
"""Not on the host's disk, since on macOS a socket cannot be made there, and services make theirs in `/tmp`."""
_ISOLATION = (
    *("--rm", "--network=none", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--init=false"),
    *("--log-driver=none", "--no-healthcheck", f"--hostname={HOSTNAME}", "--workdir=/", "--label=maker-checker"),
)
_CLIENTS_PROXIES = ("http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy")
"""Docker's client passes on its own, credentials and all, unless they are given."""


def user(engine: Engine) -> tuple[int, int]:
    """Under a rootless engine, only the container's root is the user who owns our folders."""
    return (0, 0) if engine.rootless else folders.sandbox_ids()


def container(engine: Engine, image: Image, settings: SandboxSettings) -> Iterator[str]:
    yield from (engine.program, "run", *_ISOLATION, "--user={}:{}".format(*user(engine)))
    yield from (f"--env={name}=" for lower in _CLIENTS_PROXIES for name in (lower, lower.upper()))
    if settings.docker_runtime:
        yield f"--runtime={settings.docker_runtime}"
    if engine.limits_memory:
        yield from (f"--memory={settings.memory_mb}m", f"--memory-swap={settings.memory_mb}m")
    if engine.limits_processes:
        # Above the limit, so that the supervisor sees it passed and can say so. gVisor needs several for each.
        yield f"--pids-limit={8 * settings.processes + 256 if settings.docker_runtime else 2 * settings.processes}"
    # A volume that the image declares would otherwise be the host's disk, with no limit.
    for folder in dict.fromkeys([*IN_MEMORY, *image.volumes]):
        yield f"--tmpfs={folder}:rw,exec,nosuid,nodev,mode=1777,size={settings.disk_mb}m"


def bind(source: Path, target: str, writable: bool = False) -> str:
    return _mount_option("type=bind", f"source={source}", f"target={target}", *([] if writable else ["readonly"]))


def mount(wanted: Mount, scratch: Path, overlay: bool) -> str:
    if wanted.access is not Access.SCRATCH:
        return bind(wanted.source, wanted.target, wanted.access is Access.WRITE)
    if not overlay or any(mark in f"{wanted.source}{scratch}" for mark in ",:\\"):
        folders.copy(wanted.source, scratch)
        return bind(scratch, wanted.target, writable=True)
    for name in ("upper", "work"):
        (scratch / name).mkdir(parents=True)
    layers = f"lowerdir={wanted.source},upperdir={scratch}/upper,workdir={scratch}/work"
    volume = ("volume-driver=local", "volume-nocopy", "volume-opt=type=overlay", "volume-opt=device=overlay")
    return _mount_option("type=volume", f"target={wanted.target}", *volume, f"volume-opt=o={layers}")


def _mount_option(*fields: str) -> str:
    row = io.StringIO()
    csv.writer(row).writerow(fields)
    return f"--mount={row.getvalue().rstrip()}"
