"""Try what the service needs of its machine."""

import shutil
import threading
from collections.abc import Iterator

from maker_checker.sandbox.backends import open_sandbox
from maker_checker.sandbox.interface import Command, Ending
from maker_checker.sandbox.settings import SandboxSettings
from maker_checker.settings import PREFIX
from maker_checker.store.database import Database
from maker_checker.workflows.doctor.diagnosis import Diagnosis, Health


def examine_git() -> Iterator[Diagnosis]:
    if program := shutil.which("git"):
        yield Diagnosis("git", Health.OK, f"Found at {program}.")
    else:
        yield Diagnosis(
            "git", Health.FAILED, "git is not on the PATH.", "Install it with the system's package manager."
        )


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
