"""The commands of each migration tool, and how to find Drizzle."""

import posixpath
import re
import shlex
from dataclasses import dataclass

from maker_checker.languages.project import Folder
from maker_checker.languages.python.deployment import MigrationTool

_CONFIG = re.compile(r"(^|/)drizzle\.config\.([cm]?[jt]s|json)$")
JOURNAL = "/meta/_journal.json"


@dataclass(frozen=True)
class Commands:
    apply: str
    make: str
    check: str
    """Shows that a model has no migration."""
    merge: str
    show_heads: str


@dataclass(frozen=True)
class Drizzle:
    config: str
    journal: str


def drizzle_of(folder: Folder) -> Drizzle | None:
    """The first configuration that has migrations in or below its folder."""
    paths = sorted(folder.paths, key=lambda path: (path.count("/"), path))
    journals = [path for path in paths if path.endswith(JOURNAL)]
    configs = [path for path in paths if _CONFIG.search(path)] if journals else []
    pairs = ((config, journal) for config in configs for journal in journals)
    return next((Drizzle(*pair) for pair in pairs if pair[1].startswith(posixpath.dirname(pair[0]))), None)


def commands_of(tool: MigrationTool | Drizzle) -> Commands:
    if isinstance(tool, Drizzle):
        folder = posixpath.dirname(tool.config)
        kit = f"cd {shlex.quote(folder)} && npx drizzle-kit" if folder else "npx drizzle-kit"
        return Commands(*(f"{kit} {word}" for word in ("migrate", "generate", "generate", "generate", "check")))
    run = tool.command
    if tool.name == "django":
        check = run("makemigrations --check --dry-run")
        return Commands(run(), run("makemigrations"), check, run("makemigrations --merge"), check)
    make = run("revision --autogenerate" if tool.name == "alembic" else "migrate")
    return Commands(run(), make, f"{run()}\n{run('check')}", run("merge heads"), run("upgrade head"))
