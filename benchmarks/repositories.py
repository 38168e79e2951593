"""Repositories for the benchmarks, and the command that checks one."""

import os
import subprocess
import sys
from pathlib import Path

from maker_checker.report import Report

CONTRACT = ".maker-checker/contract.yml"
PROGRAM = Path(sys.executable).with_name("maker-checker")


def git(repository: Path, *arguments: str) -> str:
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
    env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}  # a user's hooks and signing have no place here
    return subprocess.check_output(["git", *identity, *arguments], cwd=repository, env=env, text=True).strip()


def new_repository(folder: Path) -> Path:
    git(folder, "init", "--quiet", "--initial-branch=main", "repository")
    return folder / "repository"


def commit(repository: Path, files: dict[str, str]) -> str:
    for name, text in files.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(text)
    git(repository, "add", "--all", "--force")
    git(repository, "commit", "--quiet", "--allow-empty", "--message", "Change")
    return git(repository, "rev-parse", "HEAD")


def check(repository: Path, base: str, head: str, task: str = "", **settings: object) -> Report:
    """Keyword arguments are the operator's settings, without their prefix."""
    env = os.environ | {f"MAKER_CHECKER_{name.upper()}": str(value) for name, value in settings.items()}
    command = [PROGRAM, "check", repository, "--base", base, "--head", head, "--task", task, "--format", "json"]
    return Report.model_validate_json(subprocess.run(command, stdout=subprocess.PIPE, env=env).stdout)
