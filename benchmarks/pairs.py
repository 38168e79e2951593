"""Pairs of published releases, each of which stands for one pull request."""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from benchmarks.repositories import CONTRACT, commit, git, new_repository

UNSEEN, KNOWN = (Path(__file__).with_name(name) for name in ("releases.toml", "known-releases.toml"))
DOWNLOADS = Path(__file__).parents[1] / ".cache" / "releases"


@dataclass(frozen=True)
class Pair:
    package: str
    base: str
    head: str
    reproducer: str | None = None
    mention: str | None = None
    needs: str = ""
    tests: str | None = None

    @property
    def commands(self) -> dict[str, str]:
        """For the contract. Empty where they are left to detection."""
        if self.tests is None:
            return {}
        setup = f"pip install -e . pytest==8.3.5 {self.needs}".strip()
        return {"setup": setup, "tests": f"python -m pytest -o addopts= {self.tests}"}

    def as_repository(self, folder: Path) -> Path:
        """The base is on `main`, and the head on `change`."""
        repository = new_repository(folder)
        if self.commands:
            commit(repository, {CONTRACT: json.dumps(self.commands)})
        _commit_release(repository, self.package, self.base)
        git(repository, "checkout", "--quiet", "-b", "change")
        _commit_release(repository, self.package, self.head)
        return repository


def read_pairs(file: Path) -> list[Pair]:
    return [Pair(**fields) for fields in tomllib.loads(file.read_text())["pair"]]


def _source_archive(package: str, version: str) -> Path:
    folder = DOWNLOADS / package / version
    if not list(folder.glob("*.tar.gz")):
        fetch = [sys.executable, "-m", "unearth", "--no-binary", "--download", str(folder), f"{package}=={version}"]
        subprocess.run(fetch, check=True, stdout=subprocess.DEVNULL)
    [archive] = folder.glob("*.tar.gz")
    return archive


def _commit_release(repository: Path, package: str, version: str) -> None:
    git(repository, "rm", "-r", "--quiet", "--ignore-unmatch", ".", ":!.maker-checker")
    with tempfile.TemporaryDirectory() as unpacked, tarfile.open(_source_archive(package, version)) as archive:
        archive.extractall(unpacked, filter="data")
        [top] = Path(unpacked).iterdir()
        # Not with their dates: git could take a file of the same date and size for unchanged.
        shutil.copytree(top, repository, dirs_exist_ok=True, copy_function=shutil.copy)
    commit(repository, {})
