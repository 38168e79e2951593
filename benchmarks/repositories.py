"""Repositories for the benchmarks, and the command that checks one."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from maker_checker.core.report import Report

PROGRAM = Path(sys.executable).with_name("maker-checker")
DOWNLOADS = Path(__file__).parents[1] / ".cache" / "releases"


def git(repository: Path, *arguments: str) -> str:
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
    return subprocess.check_output(["git", *identity, *arguments], cwd=repository, text=True).strip()


def source_archive(package: str, version: str) -> Path:
    folder = DOWNLOADS / package / version
    if not list(folder.glob("*.tar.gz")):
        fetch = [sys.executable, "-m", "unearth", "--no-binary", "--download", str(folder), f"{package}=={version}"]
        subprocess.run(fetch, check=True, stdout=subprocess.DEVNULL)
    [archive] = folder.glob("*.tar.gz")
    return archive


def commit_release(repository: Path, package: str, version: str) -> str:
    git(repository, "rm", "-r", "--quiet", "--ignore-unmatch", ".", ":!.maker-checker")
    with tempfile.TemporaryDirectory() as unpacked, tarfile.open(source_archive(package, version)) as archive:
        archive.extractall(unpacked, filter="data")
        [top] = Path(unpacked).iterdir()
        # Not with their dates: git could take a file of the same date and size for unchanged.
        shutil.copytree(top, repository, dirs_exist_ok=True, copy_function=shutil.copy)
    return commit(repository, {})


def commit(repository: Path, files: dict[str, str]) -> str:
    for name, text in files.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(text)
    git(repository, "add", "--all", "--force")
    git(repository, "commit", "--quiet", "--message", "Change")
    return git(repository, "rev-parse", "HEAD")


def check(repository: Path, base: str, head: str, **settings: object) -> Report:
    """Keyword arguments are the operator's settings, without their prefix."""
    env = os.environ | {f"MAKER_CHECKER_{name.upper()}": str(value) for name, value in settings.items()}
    command = [PROGRAM, "check", repository, "--base", base, "--head", head, "--format", "json"]
    return Report.model_validate_json(subprocess.run(command, stdout=subprocess.PIPE, env=env).stdout)
