"""Write a repository's first contract."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from maker_checker.core.contract.files import STANDING_PATH, spellings
from maker_checker.core.errors import UserError
from maker_checker.core.first_contract import detected_projects, first_contract
from maker_checker.core.project import Project
from maker_checker.git.working_tree import WorkingTree


@dataclass(frozen=True)
class Written:
    contract: Path
    projects: list[Project]


def write_first_contract(path: Path) -> Written:
    """Nothing that exists is overwritten."""
    tree = WorkingTree(path)
    for existing in (tree.root / name for name in spellings(STANDING_PATH)):
        if existing.exists() or existing.is_symlink():
            raise UserError(f"{existing} exists already, and was left as it is. To start anew, delete it first.")
    projects = detected_projects(tree)
    contract = tree.root / STANDING_PATH
    schema = contract.with_name("schema.json")
    try:
        contract.parent.mkdir(exist_ok=True)
        if not schema.exists() and not schema.is_symlink():
            _create(schema, files("maker_checker.core.contract").joinpath("schema.json").read_text("utf-8"))
        _create(contract, first_contract(projects, tree))
    except OSError as error:
        raise UserError(f"Cannot write {error.filename}: {error.strerror}.") from None
    return Written(contract, projects)


def _create(file: Path, text: str) -> None:
    with file.open("x", encoding="utf-8", errors="replace", newline="\n") as stream:
        stream.write(text)
