"""Bubblewrap's options for a container's file system. A `Path` among them is a source that only we may reach."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from maker_checker.sandbox import folders
from maker_checker.sandbox.backend import HOME, Platform, account_files
from maker_checker.sandbox.bubblewrap.machine import system_paths
from maker_checker.sandbox.interface import Access, Mount

Options = Iterator[str | Path]


def file_system(platform: Platform, mounts: Sequence[Mount], run: Path, hidden: Path, overlay: bool) -> Options:
    yield from ("--proc", "/proc", "--dev", "/dev")
    # On disk, they count towards the disk limit. In memory they would each be half as large as the machine's.
    for name, target in (("tmp", "/tmp"), ("home", HOME), ("shm", "/dev/shm"), ("var-tmp", "/var/tmp")):
        (run / name).mkdir()
        yield from ("--bind", run / name, target)
    yield from _programs(platform, run, hidden)
    for name, content in account_files(*folders.sandbox_ids()).items():
        (run / name).write_text(content)
        yield from ("--ro-bind", run / name, f"/etc/{name}")
    for index, mount in enumerate(mounts):
        yield from _mount(mount, run / f"scratch-{index}", overlay)
    yield from ("--remount-ro", "/dev", "--remount-ro", "/")


def _programs(platform: Platform, run: Path, hidden: Path) -> Options:
    system = system_paths()
    for path in system:
        if path.is_symlink() and path.is_dir() and _inside(target := path.resolve(), system):
            yield from ("--symlink", str(target), str(path))
        else:
            yield from ("--ro-bind", str(path), str(path))
    extra = [path for path in map(Path, platform.host_folders) if not _inside(path, system)]
    (run / "empty").mkdir()
    for path in extra:
        yield from ("--ro-bind", path, str(path))
    for path in (*map(Path, platform.site_packages), hidden):
        if _inside(path, [*system, *extra]):
            yield from ("--ro-bind", run / "empty", str(path))


def _inside(path: Path, others: Sequence[Path]) -> bool:
    return f"{path}/".startswith(tuple(f"{other}/" for other in others))


def _mount(mount: Mount, scratch: Path, overlay: bool) -> Options:
    if mount.access is not Access.SCRATCH:
        yield from ("--bind" if mount.access is Access.WRITE else "--ro-bind", mount.source, mount.target)
    elif overlay:
        for name in ("upper", "work"):
            (scratch / name).mkdir(parents=True)
        yield from ("--overlay-src", mount.source, "--overlay", scratch / "upper", scratch / "work", mount.target)
    else:
        folders.copy(mount.source, scratch)
        yield from ("--bind", scratch, mount.target)
