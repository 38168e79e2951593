"""Pairs of published releases, each of which stands for one pull request."""

import json
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from benchmarks.repositories import CONTRACT, commit, git, new_repository

UNSEEN, KNOWN = (Path(__file__).with_name(name) for name in ("releases.toml", "known-releases.toml"))
DOWNLOADS = Path(__file__).parents[1] / ".cache" / "releases"
# Old releases' linters and publishing tools often no longer install.
NPM_SETUP = (
    "cp package.json /tmp/package.json && npm pkg delete devDependencies"
    " && npm install --no-save --no-package-lock --ignore-scripts --legacy-peer-deps {needs}"
    " && cp /tmp/package.json package.json"
)


@dataclass(frozen=True)
class Pair:
    package: str
    base: str
    head: str
    reproducer: str | None = None
    mention: str | None = None
    needs: str = ""
    tests: str | None = None
    registry: str = "pypi"
    half: str = ""
    """`first` for a pair that the checks could be fitted to, and `second` for one that was only measured."""

    @property
    def commands(self) -> dict[str, str]:
        """For the contract. Empty where they are left to detection."""
        if self.registry == "npm":
            setup = NPM_SETUP.format(needs=shlex.join(self.needs.split()))
            return {"setup": setup, "tests": self.tests or "node --eval 0"}
        if self.tests is None:
            return {}
        setup = f"pip install -e . pytest==8.3.5 {self.needs}".strip()
        return {"setup": setup, "tests": f"python -m pytest -o addopts= {self.tests}"}

    def as_repository(self, folder: Path) -> Path:
        """The base is on `main`, and the head on `change`."""
        repository = new_repository(folder)
        if self.commands:
            commit(repository, {CONTRACT: json.dumps(self.commands)})
        _commit_release(repository, self._archive(self.base))
        git(repository, "checkout", "--quiet", "-b", "change")
        _commit_release(repository, self._archive(self.head))
        return repository

    def reproduces(self) -> bool:
        """Whether the reproducer fails on the later release alone. It runs outside the sandbox."""
        return [self._works(version) for version in (self.base, self.head)] == [True, False]

    def _works(self, version: str) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            if self.registry == "npm":
                install = [
                    "npm",
                    "install",
                    "--silent",
                    "--ignore-scripts",
                    "--prefix",
                    ".",
                    f"{self.package}@{version}",
                ]
                run = ["node", "--eval", self.reproducer]
            else:
                install = [find_uv_bin(), "pip", "install", "-q", "--target", ".", f"{self.package}=={version}"]
                install, run = [*install, "--python", sys.executable], [sys.executable, "-S", "-c", self.reproducer]
            subprocess.run(install, cwd=folder, check=True)
            return subprocess.run(run, cwd=folder, capture_output=True).returncode == 0

    def _archive(self, version: str) -> Path:
        folder = DOWNLOADS / self.package / version
        if not list(folder.glob("*gz")):
            folder.mkdir(parents=True, exist_ok=True)
            if self.registry == "npm":
                fetch = ["npm", "pack", "--silent", f"{self.package}@{version}"]
            else:
                fetch = [
                    sys.executable,
                    "-m",
                    "unearth",
                    "--no-binary",
                    "--download",
                    ".",
                    f"{self.package}=={version}",
                ]
            subprocess.run(fetch, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        [archive] = folder.glob("*gz")
        return archive


def read_pairs(file: Path) -> list[Pair]:
    return [Pair(**fields) for fields in tomllib.loads(file.read_text())["pair"]]


def _commit_release(repository: Path, file: Path) -> None:
    git(repository, "rm", "-r", "--quiet", "--ignore-unmatch", ".", ":!.maker-checker")
    with tempfile.TemporaryDirectory() as unpacked, tarfile.open(file) as archive:
        archive.extractall(unpacked, filter="data")
        [top] = Path(unpacked).iterdir()
        # Not with their dates: git could take a file of the same date and size for unchanged.
        shutil.copytree(top, repository, dirs_exist_ok=True, copy_function=shutil.copy)
    commit(repository, {})
