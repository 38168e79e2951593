"""The parts of this machine that a command may see. What is not listed here does not exist for it."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from maker_checker.sandbox.backend import Platform
from maker_checker.sandbox.interpreters import Interpreter

_PROGRAM_FOLDERS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include")
_SYSTEM = (
    *(f"{root}{name}" for root in ("", "usr/", "usr/local/") for name in _PROGRAM_FOLDERS),
    *("usr/share", "usr/local/share", "usr/local/go", "usr/*-linux-*", "nix/store"),
    *("etc/alternatives", "etc/ld.so.*", "etc/ld-musl-*", "etc/os-release", "etc/debian_version"),
    *("etc/ssl/certs", "etc/ssl/cert.pem", "etc/ssl/openssl.cnf", "etc/ca-certificates", "etc/crypto-policies"),
    *("etc/pki/ca-trust", "etc/pki/tls/certs", "etc/pki/tls/cert.pem", "etc/pki/tls/openssl.cnf"),
    *("etc/mime.types", "etc/protocols", "etc/services", "etc/fonts", "etc/terminfo", "etc/java*", "etc/python3*"),
)
_OF_A_PREFIX = (*_PROGRAM_FOLDERS, "ssl", "share/zoneinfo", "share/terminfo")
"""Not all of it: a prefix such as `~/.local` or conda's also holds settings and data."""
_SYSTEM_PATH = ("/usr/local/bin", "/usr/local/go/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin")


def system_paths() -> list[Path]:
    found = (sorted(Path("/").glob(name)) if "*" in name else [Path("/", name)] for name in _SYSTEM)
    return [path for paths in found for path in paths if path.exists()]


def machine_platform(interpreter: Interpreter) -> Platform:
    node = Path(found).resolve() if (found := shutil.which("node")) else None
    prefixes = [Path(interpreter.prefix), Path(interpreter.prefix).resolve(), Path(interpreter.executable).parents[1]]
    path = list(_SYSTEM_PATH)
    if node and node.parent.name == "bin":
        prefixes.append(node.parents[1])
        path = path if str(node.parent) in path else [str(node.parent), *path]
    node_build = (str(node), node.stat().st_size, node.stat().st_mtime) if node else None
    return Platform(
        python=interpreter.executable,
        python_version=interpreter.version,
        python_build=interpreter.build,
        identity=repr((interpreter.executable, interpreter.build, node_build)),
        path=":".join(path),
        site_packages=tuple(dict.fromkeys(str(Path(folder).resolve()) for folder in _package_folders(interpreter))),
        host_folders=tuple(dict.fromkeys(str(part) for prefix in prefixes for part in _parts_of(prefix))),
    )


def _parts_of(prefix: Path) -> Iterator[Path]:
    if str(prefix) not in ("/", "/usr", "/usr/local"):
        yield from (prefix / name for name in _OF_A_PREFIX if (prefix / name).exists())


def _package_folders(interpreter: Interpreter) -> Iterator[str]:
    ours = (entry for entry in sys.path if entry.endswith("-packages"))
    return (folder for folder in (*interpreter.site_packages, *ours) if Path(folder).is_dir())
