"""Try what the service needs of its machine."""

import re
import shutil
import subprocess
import threading
from collections.abc import Iterator

from maker_checker.sandbox.backends import open_sandbox
from maker_checker.sandbox.interface import Command, Ending
from maker_checker.sandbox.settings import SandboxSettings
from maker_checker.settings import PREFIX
from maker_checker.store.database import Database
from maker_checker.workflows.doctor.diagnosis import Diagnosis, Health

_OLDEST_GIT = (2, 38)
_INSTALL_GIT = f"Install git {'.'.join(map(str, _OLDEST_GIT))} or later with the system's package manager."


def examine_git() -> Iterator[Diagnosis]:
    program = shutil.which("git")
    if program is None:
        yield Diagnosis("git", Health.FAILED, "git is not on the PATH.", _INSTALL_GIT)
        return
    version = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout.strip()
    if tuple(map(int, re.findall(r"\d+", version)[:2])) >= _OLDEST_GIT:
        yield Diagnosis("git", Health.OK, f"{version}, at {program}.")
    else:
        yield Diagnosis("git", Health.FAILED, f"{version or program} is too old to try a merge.", _INSTALL_GIT)


def examine_sandbox(settings: SandboxSettings) -> Iterator[Diagnosis]:
    sandbox, cancel = open_sandbox(settings), threading.Event()
    toolchain = sandbox.toolchain(None, None, cancel)
    outcome = sandbox.run(Command((toolchain.python, "-I", "-c", "import ssl, venv"), toolchain, seconds=60), cancel)
    if outcome.ending is not Ending.EXITED or outcome.exit_code:
        cause = outcome.limit or outcome.stderr.decode(errors="replace").strip()[-500:]
        remedy = f"Use a complete Python, with its ssl and venv modules, or another {PREFIX}SANDBOX."
        yield Diagnosis("sandbox", Health.FAILED, f"Python does not run in {sandbox.name}: {cause}", remedy)
        return
    yield Diagnosis("sandbox", Health.OK, f"{sandbox.name} runs Python {toolchain.python_version}.")
    limits = [f"{limit.name}: {limit.value}{'' if limit.strict else ', measured'}" for limit in sandbox.limits()]
    if not all(limit.strict for limit in sandbox.limits()):
        limits.append("A measured limit can be passed for a moment before the command is ended.")
    yield Diagnosis("limits", Health.OK, "\n".join(limits))


def describe_database(database: Database) -> Diagnosis:
    url = database.engine.url
    place = f"SQLite in {url.database}" if database.is_sqlite else f"PostgreSQL's {url.database} on {url.host}"
    return Diagnosis("database", Health.OK, f"{place} is usable and up to date.")
