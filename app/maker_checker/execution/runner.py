"""Run one step of `checker_runner` in a new container, and validate its answer, which is untrusted."""

import base64
import json
import re
import shlex
import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from maker_checker.evidence import EvidenceT, NoEvidenceError, Step
from maker_checker.execution.log import CommandRecord
from maker_checker.languages import Language
from maker_checker.languages.project import Project
from maker_checker.languages.registry import LANGUAGES, language_named
from maker_checker.sandbox.addresses import Credential
from maker_checker.sandbox.interface import (
    RUNNER,
    TOOLS,
    Access,
    Command,
    ExitReason,
    Mount,
    Outcome,
    Sandbox,
    SandboxError,
    Toolchain,
)
from maker_checker.value import Value

TREE, ENV, DOWNLOADS, TOOL_CACHE = "/checkout", "/env", "/downloads", "/tool-cache"
"""Paths in the sandbox. They are the same for base and head, so that an environment can serve another commit."""

_SHARE_OF_TIME_LIMIT = 0.95
_NOTICE = re.compile(rb"^notice (.*)\n?", re.MULTILINE)
_OFFLINE = {"UV_OFFLINE": "1", "npm_config_offline": "true", "npm_config_update_notifier": "false"}
"""Without these, `npx` tries for over a minute to download a program that is not installed."""

Files = Mapping[str, bytes | None]
"""Edits to the tree, for one step alone. None deletes a file."""
OnNotice = Callable[[str], None] | None
"""Given what a step reports while it still runs. That is untrusted, and no evidence."""
CommandLog = list[CommandRecord] | None
"""A list to which the commands that a step runs are added."""


@dataclass(frozen=True)
class Workspace:
    """One revision's folders on the host."""

    tree: Path
    env: Path | None = None
    """None where nothing is installed."""
    downloads: Path | None = None
    python: str | None = None
    """The Pythons that its dependencies demand, if the project's usual one is too old for them."""
    edits: Files = field(default_factory=dict)
    """If the folders are the base's: the files that the head changes, which each step writes first."""
    git: Path | None = None
    """If the folders are the base's: the head's `.git`."""


@dataclass(frozen=True)
class Runner:
    """Runs steps for one project, each in a new container."""

    sandbox: Sandbox
    project: Project
    cancel: threading.Event
    credentials: tuple[Credential, ...] = ()
    origin: str = ""
    """The repository's own address, which relative submodules start from."""
    head: Project | None = None
    """For a base: the head, whose Python stands in for one that cannot be had. The change may be what leaves it."""
    _others: dict[str, "Runner"] = field(default_factory=dict, init=False, compare=False, repr=False)

    @property
    def language(self) -> Language:
        return language_named(self.project.language)

    @property
    def toolchain(self) -> Toolchain:
        """Found when first needed, so that a project that is not run may want one that the machine lacks."""
        return self._toolchain[0]

    @property
    def borrows_python(self) -> bool:
        return self._toolchain[1]

    @cached_property
    def _toolchain(self) -> tuple[Toolchain, bool]:
        try:
            return self.sandbox.toolchain(self.project.python, self.project.image, self.cancel), False
        except SandboxError:
            if not self.head or self.head.python == self.project.python:
                raise
            return self.sandbox.toolchain(self.head.python, self.project.image, self.cancel), True

    def on_python(self, python: str | None) -> "Runner":
        if not python or python == self.project.python:
            return self
        return self._others.setdefault(python, replace(self, project=replace(self.project, python=python), head=None))

    def observe(
        self,
        step: Step[EvidenceT],
        workspace: Workspace,
        files: Files,
        *more: Mount,
        log: CommandLog = None,
        on_notice: OnNotice = None,
    ) -> EvidenceT:
        """Run a step and return its evidence. Whatever it writes in the workspace is thrown away."""
        folders = {TREE: workspace.tree, ENV: workspace.env, DOWNLOADS: workspace.downloads if step.downloads else None}
        folders[f"{TREE}/.git"], files = workspace.git, {**workspace.edits, **files}
        mounts = tuple(Mount(folder, target, Access.SCRATCH) for target, folder in folders.items() if folder)
        runner = self.on_python(workspace.python)
        python = f"{ENV}/venv/bin/python" if workspace.env and self.language.virtual_env else runner.toolchain.python
        outcome = runner.call(step, (*mounts, *more), python, files, log, on_notice)
        evidence: EvidenceT = evidence_of(outcome, step.evidence)
        return evidence

    def call(
        self,
        step: Step[Any],
        mounts: tuple[Mount, ...],
        python: str,
        files: Files,
        log: CommandLog = None,
        on_notice: OnNotice = None,
    ) -> Outcome:
        envelope = {
            "request": vars(step),
            "folder": self.project.path,
            "tools": TOOLS,
            "env": dict(self.project.env),
            "services": self.project.services if step.starts_services else (),
            "preload": self.project.preload,
            "files": {path: None if data is None else base64.b64encode(data).decode() for path, data in files.items()},
            "seconds": self.sandbox.step_seconds * _SHARE_OF_TIME_LIMIT,
            "sends_notices": bool(on_notice),
        }
        command = Command(
            argv=(python, "-I", f"{RUNNER}/__main__.py", step.module),
            toolchain=self.toolchain,
            mounts=mounts,
            cwd=TREE,
            env=self.variables({mount.target for mount in mounts}, downloads=step.downloads),
            stdin=json.dumps(envelope, default=dict).encode(),
            install=step.downloads,
            credentials=self.credentials if step.downloads else (),
            hosts=self._registry_hosts if step.downloads else (),
            on_stdout=partial(_pass_on_notice, on_notice) if on_notice else None,
        )
        outcome = self.sandbox.run(command, self.cancel)
        if log is not None:
            log += commands_of(outcome, shlex.join(command.argv))
        return outcome

    @property
    def _registry_hosts(self) -> tuple[str, ...]:
        return self.language.registry_hosts + (LANGUAGES["rust"].registry_hosts if self.project.builds_rust else ())

    def variables(self, mounted: Collection[str], *, downloads: bool) -> dict[str, str]:
        variables = {"CI": "true", "NO_COLOR": "1"} | ({} if downloads else _OFFLINE)
        for language in LANGUAGES.values():  # a contract's commands may call any language's tools
            if downloads:
                variables |= {name: f"{DOWNLOADS}/{folder}" for name, folder in language.download_caches.items()}
            if TOOL_CACHE in mounted:
                variables |= {name: f"{TOOL_CACHE}/{folder}" for name, folder in language.tool_caches.items()}
        if ENV in mounted:
            variables["HOME"] = f"{ENV}/home"  # so that what an install puts there is still there for the tests
            for language in LANGUAGES.values():
                variables |= {name: value.format(home=f"{ENV}/home") for name, value in language.variables.items()}
            variables["PATH"] = f"{ENV}/home/.local/bin:{self.toolchain.path}"
        if ENV in mounted and self.language.virtual_env:
            variables["PATH"] = f"{ENV}/venv/bin:{variables['PATH']}"
            variables["VIRTUAL_ENV"] = variables["UV_PROJECT_ENVIRONMENT"] = f"{ENV}/venv"
            variables["UV_NO_SYNC"] = "1"  # `uv run` would otherwise want the network in every step
        return variables


class _Failure(Value):
    reason: str
    output: str


def _pass_on_notice(on_notice: Callable[[str], None], line: bytes) -> None:
    if notice := _NOTICE.match(line):
        on_notice(notice[1].decode(errors="replace"))


def _answer(stdout: bytes) -> Any:
    answer = json.loads(text := _NOTICE.sub(b"", stdout).decode(errors="replace"))
    if "\\ud" not in text and "\\uD" not in text:
        return answer
    # Lone surrogates, which a project's messages may hold, could be neither stored nor sent.
    return json.loads(json.dumps(answer, ensure_ascii=False).encode(errors="replace"))


def commands_of(outcome: Outcome, runner_command: str) -> list[CommandRecord]:
    """The commands that the runner has run. It is listed itself if it ran none, failed, or printed something."""
    try:
        commands = [CommandRecord.model_validate(logged) for logged in _answer(outcome.stdout)["commands"]]
    except (ValueError, TypeError, KeyError, RecursionError):
        commands = []
    if commands and not outcome.exit_code and not outcome.stderr.strip():
        return commands
    own = CommandRecord(
        command=runner_command,
        exit_code=outcome.exit_code,
        output=outcome.stderr.decode(errors="replace"),
        timed_out=outcome.ending is ExitReason.TIMED_OUT,
        seconds=outcome.seconds,
    )
    return [*commands, own]


def evidence_of(outcome: Outcome, shape: type[EvidenceT]) -> EvidenceT:
    """Validate the runner's answer. Raises `NoEvidenceError`."""
    errors = outcome.stderr.decode(errors="replace")
    if outcome.ending is not ExitReason.EXITED:
        raise NoEvidenceError(f"it hit a limit: {outcome.limit}", timed_out=outcome.ending is ExitReason.TIMED_OUT)
    if outcome.exit_code:
        raise NoEvidenceError(f"the step ended with exit code {outcome.exit_code}", errors)
    try:
        answer = _answer(outcome.stdout)
        if "error" in answer:
            failure = _Failure.model_validate(answer["error"])
            raise NoEvidenceError(failure.reason, failure.output)
        return shape.model_validate(answer["evidence"])
    except (ValueError, TypeError, KeyError, RecursionError):
        raise NoEvidenceError("its result was malformed", errors) from None
