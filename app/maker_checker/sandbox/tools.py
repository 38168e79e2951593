"""Installs what every container needs: the checking tools, and compiled copies of the runner and the supervisor."""

import shlex
import threading
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from maker_checker.sandbox import folders
from maker_checker.sandbox.backend import Platform
from maker_checker.sandbox.executor import SUPERVISOR, Executor
from maker_checker.sandbox.interface import RUNNER, TOOLS, Access, Command, ExitReason, Mount, SandboxError, Toolchain
from maker_checker.settings import PREFIX

_UV_VERSION = "0.13.15"
_VERSIONS = {"ruff": "0.17.8", "mypy": "2.5.0", "coverage": "7.18.0", "pip": "26.3.1"}
"""A Python that is too old for one of these gets the last release that supports it."""
_NEEDS_NO_BYTECODE = r"^mypy/mypyc?/(?!__)"  # it ships compiled to C


class ToolInstaller:
    def __init__(self, executor: Executor, home: Path) -> None:
        self._executor = executor
        self._home = home
        self._sources = dict(_runner_and_supervisor_files())

    def prepare(self, platform: Platform, cancel: threading.Event) -> tuple[Toolchain, tuple[Mount, ...]]:
        script = _install_script(platform.python)
        identity = folders.digest(platform.identity, script)
        toolchain = Toolchain(platform.python, platform.python_version, identity, f"{TOOLS}/bin:{platform.path}")
        code = folders.build_once(
            self._home / "code" / folders.digest(platform.python_build, self._sources),
            lambda draft: self._copy_code(draft, toolchain, platform, cancel),
            cancel,
        )
        supervisor = Mount(code / "supervisor", SUPERVISOR)

        def install(draft: Path) -> None:
            command = Command(("sh", "-ec", script), toolchain, (Mount(draft, TOOLS, Access.WRITE),), install=True)
            self._setup(command, platform, (supervisor,), cancel)

        tools = folders.build_once(
            self._home / "tools" / folders.digest(platform.python_build, script), install, cancel
        )
        return toolchain, (supervisor, Mount(code / "checker_runner", RUNNER), Mount(tools, TOOLS))

    def _copy_code(self, draft: Path, toolchain: Toolchain, platform: Platform, cancel: threading.Event) -> None:
        """Copy and compile our code, where the sandbox's user can read it and a Docker engine can find it."""
        for name, content in self._sources.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
        argv = (platform.python, "-I", "-m", "compileall", "-q", "--invalidation-mode", "unchecked-hash", "/code")
        command = Command(argv, toolchain, (Mount(draft, "/code", Access.WRITE),))
        self._setup(command, platform, (Mount(draft / "supervisor", SUPERVISOR),), cancel)

    def _setup(self, command: Command, platform: Platform, mounts: tuple[Mount, ...], cancel: threading.Event) -> None:
        outcome = self._executor.run(command, platform, mounts, cancel)
        if outcome.ending is ExitReason.EXITED and outcome.exit_code == 0:
            return
        cause = (outcome.stdout + outcome.stderr).decode(errors="replace")[-1500:].strip()
        if outcome.limit:
            cause = f"It exceeded the limit of {outcome.limit}. Raise that setting."
        elif outcome.blocked_hosts:
            cause += f"\nAdd {', '.join(outcome.blocked_hosts)} to {PREFIX}INSTALL_HOSTS."
        elif command.install:
            cause += "\nCheck that this machine can reach the package index that its pip is set to use."
        raise SandboxError(f"Cannot set up the checking tools for Python {platform.python_version}.\n{cause}")


def _install_script(python: str) -> str:
    """Return a shell script that installs the tools in parallel."""
    install = shlex.join(["bin/uv", "pip", "install", "--quiet", "--no-config", "--python", python])
    lines = [f"cd {TOOLS}", shlex.join([python, "-I", f"{SUPERVISOR}/inside/fetch_uv.py", _UV_VERSION, "bin"])]
    for name, version in _VERSIONS.items():
        compiled = shlex.join([python, "-I", "-m", "compileall", "-q", "-x", _NEEDS_NO_BYTECODE, name])
        lines.append(f"({install} --target {name} '{name}<={version}' && {compiled}) & {name}=$!")
    lines += [f"wait ${name}" for name in _VERSIONS]
    lines += ["mv ruff/bin/ruff bin", "rm -r ruff"]
    lines += [shlex.join(["ln", "-s", python, f"bin/{name}"]) for name in ("python", "python3")]
    return "\n".join(lines)


def _runner_and_supervisor_files() -> Iterable[tuple[str, bytes]]:
    spec = find_spec("checker_runner")
    if spec is None or spec.origin is None:
        raise SandboxError("The package checker_runner is missing. Install Maker-Checker again.")
    packages = {"checker_runner": Path(spec.origin).parent, "supervisor/inside": Path(__file__).with_name("inside")}
    for name, root in packages.items():
        for path in sorted(root.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                yield f"{name}/{path.relative_to(root)}", path.read_bytes()
