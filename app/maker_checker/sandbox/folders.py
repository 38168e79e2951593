"""Copies, builds, locks and removes folders, also ones with any symlink, permission or depth from untrusted code."""

import contextlib
import fcntl
import hashlib
import json
import os
import shutil
import stat
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from maker_checker.errors import CancelledError
from maker_checker.sandbox.interface import SandboxError

UNPRIVILEGED_ID = 65533
"""The uid and gid of a sandbox that root starts. No distribution gives it to an account."""


def sandbox_ids() -> tuple[int, int]:
    return (UNPRIVILEGED_ID, UNPRIVILEGED_ID) if os.geteuid() == 0 else (os.geteuid(), os.getegid())


def copy(source: Path, target: Path, *, link: bool = False) -> None:
    """With `link`, the files may be hard links, so nothing may write to either folder afterwards."""
    if source.is_symlink():
        raise SandboxError(f"Cannot copy {source}: it is a link.")
    target.mkdir(parents=True, exist_ok=True)
    options = ["-a", "--reflink=auto", "--remove-destination"] if sys.platform == "linux" else ["-RPp"]
    if link and sys.platform == "linux" and _call(["cp", "-al", f"{source}/.", str(target)]).returncode == 0:
        return
    _run_or_raise(["cp", *options, f"{source}/.", str(target)], f"copy {source}", source, target)


def remove(folder: Path) -> None:
    if folder.is_symlink():
        folder.unlink()
    elif folder.exists():
        _run_or_raise(["rm", "-rf", str(folder)], f"delete {folder}", folder)


def _run_or_raise(argv: list[str], purpose: str, *to_unlock: Path) -> None:
    """Run a system program, as Python fails on very deep trees. If it fails, fix permissions and try once more."""
    if _call(argv).returncode == 0:
        return
    for folder in to_unlock:
        _call(["chmod", "-R", "u+rwX", str(folder)])
    if (result := _call(argv)).returncode != 0:
        raise SandboxError(f"Cannot {purpose}: {result.stderr[-500:].strip()!a}")


def _call(argv: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(argv, capture_output=True, text=True, errors="surrogateescape", check=False)


def chown_to_sandbox(folder: Path) -> None:
    """Make the sandbox's user the owner of everything in a folder. Only root needs to."""
    if os.geteuid() != 0:
        return
    find_other_owners = ["find", str(folder), "!", "-user", str(UNPRIVILEGED_ID)]
    if not _call([*find_other_owners, "-print", "-quit"]).stdout:
        return
    # Copy hard-linked files first (a local git clone has them), or the file outside would change owner too.
    for name in _call([*find_other_owners, "-type", "f", "-links", "+1", "-print0"]).stdout.split("\0")[:-1]:
        with tempfile.NamedTemporaryFile(dir=Path(name).parent, delete=False) as duplicate:
            shutil.copy2(name, duplicate.name)
        Path(duplicate.name).replace(name)
    chown_new_folder_to_sandbox(folder)


def chown_new_folder_to_sandbox(folder: Path) -> None:
    """A faster `chown_to_sandbox` for a folder that we have just filled, and that has no hard links."""
    if os.geteuid() != 0:
        return
    argv = ["chown", "-hRP", f"{UNPRIVILEGED_ID}:{UNPRIVILEGED_ID}", str(folder)]
    _run_or_raise(argv, f"give {folder} to the sandbox's user")


def is_owned_by_sandbox(folder: Path) -> bool:
    return folder.stat().st_uid == sandbox_ids()[0]


def make_mount_point(root: Path, relative: PurePosixPath) -> None:
    """Create the folders for a mount, replacing files and symlinks in the way. A symlink would redirect the mount."""
    path = root
    for part in relative.parts:
        path /= part
        if path.is_symlink() or not path.is_dir():
            path.parent.chmod(path.parent.stat().st_mode | stat.S_IRWXU)
            path.unlink(missing_ok=True)
            path.mkdir(exist_ok=True)


def written_since(folder: Path, moment_ns: int) -> int:
    """Return the disk space taken by the files that changed after a file system timestamp."""
    total, seen, pending = 0, set(), [str(folder)]
    while pending:
        # The command is still running, so what was just listed may be gone.
        with contextlib.suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                with contextlib.suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    if stat.S_ISDIR(status.st_mode):
                        pending.append(entry.path)
                    if status.st_ctime_ns > moment_ns and status.st_ino not in seen:
                        seen.add(status.st_ino)
                        total += max(status.st_blocks * 512, 4096)
    return total


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()[:32]


def build_once(target: Path, build: Callable[[Path], None], cancel: threading.Event) -> Path:
    """Build a folder unless it exists. Other threads and processes wait for it, and never see it half built."""
    with contextlib.suppress(FileNotFoundError):
        os.utime(target)  # marks it as in use
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.with_name(f"{target.name}.lock").open("w") as lock:
        while not _try_lock(lock.fileno()):
            if cancel.wait(0.1):
                raise CancelledError
        if not target.exists():
            draft = target.with_name(f"{target.name}.draft")
            remove(draft)
            draft.mkdir()
            build(draft)
            draft.rename(target)
    return target


def remove_unused(parent: Path, seconds: float) -> None:
    """Delete the folders that `build_once` made and that have not been used for `seconds`."""
    for folder in parent.glob("*"):
        with contextlib.suppress(FileNotFoundError):  # another process may be removing it too
            if folder.is_dir() and time.time() - folder.stat().st_mtime > seconds:
                remove(folder.rename(folder.with_suffix(".unused")))
                folder.with_suffix(".lock").unlink()


@contextlib.contextmanager
def run_folder(parent: Path) -> Iterator[Path]:
    """Make a temporary folder for one run. It stays locked while in use, so `remove_abandoned` leaves it alone."""
    parent.mkdir(parents=True, exist_ok=True)
    with locked_folder(parent, fcntl.LOCK_SH):
        folder = Path(tempfile.mkdtemp(dir=parent))
        handle = os.open(folder, os.O_RDONLY)
        fcntl.flock(handle, fcntl.LOCK_EX)
    try:
        yield folder
    finally:
        try:
            remove(folder)
        finally:
            os.close(handle)


def remove_abandoned(parent: Path, release: Callable[[Path], None] = lambda folder: None) -> None:
    """Delete the run folders that killed workers left. `release` first stops whatever may still use one."""
    parent.mkdir(parents=True, exist_ok=True)
    with locked_folder(parent, fcntl.LOCK_EX):
        folders = list(parent.iterdir())
    for folder in folders:
        with (
            contextlib.suppress(BlockingIOError, FileNotFoundError),
            locked_folder(folder, fcntl.LOCK_EX | fcntl.LOCK_NB),
        ):
            release(folder)
            remove(folder)


@contextlib.contextmanager
def locked_folder(folder: Path, mode: int) -> Iterator[int]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, mode)
        yield handle
    finally:
        os.close(handle)


def _try_lock(handle: int) -> bool:
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
