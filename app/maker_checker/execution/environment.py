"""Check out and install one revision of a project, starting from a cached environment where one fits.

The install command may build or copy the project's own code. So it runs for the head too, unless it opened none of the
changed files on the base.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from pathlib import Path

from maker_checker.evidence import NoEvidenceError, Step
from maker_checker.execution import reuse
from maker_checker.execution.cache import CacheFolder
from maker_checker.execution.log import Memo, StepLogger, StepRecord
from maker_checker.execution.newer_python import got_further, newer_python
from maker_checker.execution.runner import DOWNLOADS, ENV, TREE, CommandLog, Runner, Workspace, evidence_of
from maker_checker.execution.slots import Slots
from maker_checker.git.tree import GitTree, check_out
from maker_checker.languages.results import Installation, InstallAttempt
from maker_checker.sandbox import folders
from maker_checker.sandbox.folders import digest
from maker_checker.sandbox.interface import Access, Mount, SandboxError

_NEEDS_SETUPTOOLS = re.compile(r"\bsetup\.py\b|--no-build-isolation")

Installed = tuple[Installation, Workspace]


class Install(Step[Installation], module="install"):
    starts_services = False
    downloads = True
    commands: Sequence[str]
    virtual_env: bool
    seed: bool
    """Whether the virtual environment starts with pip and setuptools."""
    package_manager: str
    node: str
    node_required: bool
    members: Sequence[str]
    submodules: Sequence[str]
    chooses_runner: bool
    language: str
    origin: str
    tests: str
    """It is not run, but says how to compile."""


@dataclass(frozen=True)
class Storage:
    """Where one revision keeps its files."""

    folder: Path
    """For its checkouts and environments, until the check ends."""
    cache: CacheFolder
    """Where what its code wrote may be kept for later checks."""
    held: ExitStack
    """Keeps cache entries from being removed until the check ends."""
    log: StepLogger
    shared: bool = False
    """Whether other changes use the same cache, as they do the base's. Only then is all of its evidence kept."""
    fresh: bool = False
    """Use no evidence from the cache, and replace what it has."""
    slots: Slots = field(default_factory=Slots)


class Environment:
    """Nothing is checked out or installed until it is needed, and nothing twice. Safe to use from several threads."""

    def __init__(
        self, name: str, tree: GitTree, runner: Runner, storage: Storage, base: "Environment | None" = None
    ) -> None:
        """The head starts from the `base`'s environment where that fits, so that both have the same dependencies."""
        self.name, self.tree, self.runner, self.storage, self._base = name, tree, runner, storage, base
        self._project = runner.project
        self._made_at: float | None = None
        self._memo = Memo()
        self._numbers = itertools.count()

    @property
    def key(self) -> str:
        return self._memo.get("key", lambda: environment_key(self.tree, self.runner))

    @property
    def is_cached(self) -> bool:
        return self.storage.cache.has(self.key)

    def key_for(self, subject: object) -> str:
        """The cache key of something made in this environment. The next one's dependencies may be newer."""
        if not self._made_at:
            self._made_at = next(filter(None, (folder.made_at(self.key) for folder in self._caches)), None)
        return digest(_runner_version(), self.key, self._made_at, self._project, subject)

    def install(self) -> Installation:
        installation = self._installed()[0]
        if self._base and self._base.runner.project.python != self._project.python and self._base.runner.borrows_python:
            wanted, used = self._base.runner.project.python, self._base.runner.toolchain.python_version
            borrowed = f"The base asks for Python `{wanted}`, which cannot be had, so it was run with {used}."
            return installation.but(shortfalls=(*installation.shortfalls, borrowed))
        return installation

    def install_from_scratch(self) -> Installation:
        """Install without the cache. Later steps do not use the result."""
        return self._from_scratch()[0]

    def workspace(self) -> Workspace:
        """The installed project. Raises `NoEvidenceError` if it does not install."""
        installation, workspace = self._installed()
        if not installation.succeeded:
            raise NoEvidenceError(f"the {self.name} does not install", installation.attempts[0].output)
        return workspace

    def checkout(self) -> Workspace:
        """The project's files, with nothing installed."""
        return self._memo.get("checkout", lambda: Workspace(self._check_out()))

    @property
    def _caches(self) -> list[CacheFolder]:
        """Where a cached environment is looked for. The base's comes first, if that one fits."""
        if self._base and self._base.key == self.key:
            return [self._base.storage.cache, self.storage.cache]
        return [self.storage.cache]

    def _installed(self) -> Installed:
        if not self._project.setups:
            return Installation(attempts=()), self.checkout()
        reusable = self.storage.shared and not self.storage.fresh
        return self._memo.get("installed", self._install_and_keep if reusable else self._install_or_reuse)

    def _install_or_reuse(self) -> Installed:
        return self._as_base_installed() or self._install_with_cache()

    def _as_base_installed(self) -> Installed | None:
        base, runner = self._base, self.runner
        if not base or runner.language.compiles or self._project.needs_history:
            return None
        same = (base.key, base._project.path, _install_step(base.runner)) == (
            self.key,
            self._project.path,
            _install_step(runner),
        )
        if not same or (paths := reuse.edited_paths(base.tree, self.tree)) is None:
            return None
        installation, workspace = base._installed()
        opened = installation.opened if installation.succeeded else None
        if opened is None or reuse.could_matter(paths, base.tree, self.tree, opened, self._project.path):
            return None
        own = self.checkout().tree
        record = StepRecord(self.name, self._project.path, _install_step(runner), 0.0, installation, cached=True)
        self.storage.log.append(record)
        return installation, replace(workspace, edits=reuse.contents(paths, own), git=own / ".git")

    def _from_scratch(self) -> Installed:
        return self._memo.get("scratch", self._install_anew) if self._project.setups else self._installed()

    def _install_and_keep(self) -> Installed:
        """Every push of every change is compared with the base, so its installed tree is cached too."""
        subject, folder = ("installed", self.tree.commit), self.storage.cache
        key = self.key_for(subject)
        if not (folder.has(key) and self.is_cached):
            installation, workspace = self._install_with_cache()
            key = self.key_for(subject)  # there may have been no environment before
            if not installation.is_flawless or (folder.folder / key).exists():
                return installation, workspace
            keep_installed(installation, workspace, key, folder, self.runner)
        entry, environment = (self.storage.held.enter_context(folder.hold(name)) for name in (key, self.key))
        return kept_installed(entry, environment) if entry and environment else self._install_with_cache()

    def _install_with_cache(self) -> Installed:
        key, caches = self.key, self._caches
        if self._base and self._base.storage.cache in caches and not any(folder.has(key) for folder in caches):
            self._base.install()
        cached = self.storage.held.enter_context(cached_environment(key, caches))
        installation, workspace = self._install(cached, kept_python(cached)) if cached else self._install_anew()
        if cached and not installation.succeeded:
            cached, (installation, workspace) = None, self._from_scratch()
        if installation.succeeded and not cached:
            keep_environment(self.runner, workspace, key, self.storage.cache)
            kept = self.storage.held.enter_context(self.storage.cache.hold(key))
            workspace = replace(workspace, downloads=kept / "downloads") if kept else workspace
        return installation, workspace

    def _install_anew(self) -> Installed:
        """Install with the project's usual Python, and then with newer ones for as long as dependencies demand them."""
        installation, workspace = self._install(None, None)
        while True:
            current = self.runner.on_python(workspace.python).toolchain.python_version
            python = newer_python(installation, current, self._project.python)
            if not python or self._must_keep_python():
                return installation, workspace
            try:
                newer = self._install(None, python)
            except SandboxError:
                if not installation.succeeded:
                    raise
                lack = f"Some dependencies need Python `{python}`, which cannot be had."
                return installation.but(shortfalls=(*installation.shortfalls, lack)), workspace
            if not got_further(newer[0], installation):
                return installation, workspace
            installation, workspace = newer

    def _must_keep_python(self) -> bool:
        """A head must install on a Python that it declares, if the base does."""
        if not self._base or not self._project.python:
            return False
        base = self._base.install()
        return base.is_flawless and not base.python

    def _install(self, cached: Path | None, python: str | None) -> Installed:
        runner = self.runner.on_python(python)
        version = runner.toolchain.python_version
        record = StepRecord(self.name, self._project.path, _install_step(self.runner), 0.0)
        with self.storage.slots.taken(), self.storage.log.running(record) as result:
            installation, workspace = install(runner, self._check_out(), cached, result.commands)
            result.evidence = installation
        notes = (f"The project ran on Python {version}, because its dependencies need it.",) if python else ()
        return installation.but(python=python, notes=(*installation.notes, *notes)), replace(workspace, python=python)

    def _check_out(self) -> Path:
        tree = self.storage.folder / str(next(self._numbers)) / "tree"
        check_out(self.tree, tree, history=self._project.needs_history)
        return tree


def environment_key(tree: GitTree, runner: Runner) -> str:
    project = runner.project
    inputs = {path: tree.entries[path].oid for path in project.dependency_files if path in tree.entries}
    commands = (project.setups, project.package_manager, project.chooses_runner, project.node, project.node_required)
    # The members of a workspace have the same inputs, and so share an environment.
    return digest(runner.toolchain.identity, commands, dict(project.env), inputs or project.path)


@contextmanager
def cached_environment(key: str, owners: Sequence[CacheFolder]) -> Iterator[Path | None]:
    with ExitStack() as held:
        yield next(filter(None, (held.enter_context(owner.hold(key)) for owner in owners)), None)


def install(runner: Runner, tree: Path, cached: Path | None, log: CommandLog = None) -> Installed:
    """Run the install in a new environment beside `tree`, which starts as a copy of the `cached` one."""
    env, downloads = tree.with_name("env"), cached / "downloads" if cached else tree.with_name("downloads")
    if cached:
        runner.sandbox.copy(cached / "env", env)
    else:
        env.mkdir()
        downloads.mkdir()
    mounts = (
        Mount(tree, TREE, Access.WRITE),
        Mount(env, ENV, Access.WRITE),
        Mount(downloads, DOWNLOADS, Access.SCRATCH if cached else Access.WRITE),
    )
    outcome = runner.call(_install_step(runner), mounts, runner.toolchain.python, {}, log)
    try:
        installation = evidence_of(outcome, Installation)
    except NoEvidenceError as error:
        command, output = runner.project.setups[0], f"{error.output}\nerror: {error.reason}"
        attempt = InstallAttempt(command=command, exit_code=1, output=output, timed_out=error.timed_out)
        installation = Installation(attempts=(attempt,))
    return installation.but(blocked_hosts=outcome.blocked_hosts), Workspace(tree, env, downloads)


def keep_environment(runner: Runner, workspace: Workspace, key: str, owner: CacheFolder) -> None:
    def fill(entry: Path) -> None:
        folders.copy(workspace.tree.with_name("env"), entry / "env", link=True)  # no step writes to either again
        workspace.tree.with_name("downloads").rename(entry / "downloads")
        if workspace.python:
            (entry / "python").write_text(workspace.python, encoding="utf-8")

    owner.put(key, fill, runner.cancel)


def kept_python(entry: Path) -> str | None:
    return (entry / "python").read_text(encoding="utf-8") if (entry / "python").exists() else None


def keep_installed(
    installation: Installation, workspace: Workspace, key: str, owner: CacheFolder, runner: Runner
) -> None:
    """Move the workspace into the cache. It must not be used again."""

    def fill(entry: Path) -> None:
        for name in ("tree", "env"):
            workspace.tree.with_name(name).rename(entry / name)
        (entry / "installation.json").write_text(installation.model_dump_json(), encoding="utf-8")

    owner.put(key, fill, runner.cancel)


def kept_installed(entry: Path, environment: Path) -> Installed:
    installation = Installation.model_validate_json((entry / "installation.json").read_bytes())
    return installation, Workspace(entry / "tree", entry / "env", environment / "downloads", installation.python)


def _install_step(runner: Runner) -> Install:
    project = runner.project
    return Install(
        commands=project.setups,
        virtual_env=runner.language.virtual_env,
        seed=any(map(_NEEDS_SETUPTOOLS.search, project.setups[:1])),
        package_manager=project.package_manager,
        node=project.node or "",
        node_required=project.node_required,
        members=project.members,
        submodules=project.submodules,
        chooses_runner=project.chooses_runner,
        language=project.language,
        origin=runner.origin,
        tests=project.tests or "",
    )


@cache
def _runner_version() -> str:
    """Evidence from another version of the runner may have another shape or meaning."""
    sources = sorted(Path(str(files("checker_runner"))).rglob("*"))
    return digest([path.read_bytes() for path in sources if path.suffix in (".py", ".js", ".mjs", ".cjs")])
