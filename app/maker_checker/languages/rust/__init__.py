"""Rust crates and Cargo workspaces."""

import posixpath
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from maker_checker.change import Tree, text_of
from maker_checker.languages import Language, compiler
from maker_checker.languages.project import Folder, Project
from maker_checker.languages.rust.test_syntax import TEST_SYNTAX

_MANIFEST = "Cargo.toml"
_TEST = re.compile(r"#\[(cfg\(test\)|[\w:]*test\b)|^\s*//[/!] ?```(rust)?\s*$", re.MULTILINE)
_BUILD_FILE = re.compile(r"(^|/)(Cargo\.(toml|lock)|rust-toolchain(\.toml)?|\.cargo/config(\.toml)?)$")
_WATCHED = ("**/*.{rs,snap,stderr}", "**/Cargo.{toml,lock}", "rust-toolchain*", ".cargo")


def _has_manifest(folder: Tree) -> bool:
    return _MANIFEST in folder.paths


def _manifest(folder: Tree, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text_of(folder, path))
    except (ValueError, RecursionError):
        return {}  # Cargo says what is wrong with it


def _path_dependencies(table: dict[str, Any], depth: int = 0) -> Iterator[str]:
    """Every `path` in a table of dependencies or patches, as under `[target.X.dev-dependencies]`."""
    for key, value in table.items():
        if isinstance(value, dict) and depth < 4:
            if depth and key not in ("lib", "metadata") and isinstance(value.get("path"), str):
                yield value["path"]
            yield from _path_dependencies(value, depth + 1)


def _detect(folder: Folder) -> Project:
    if not _has_manifest(folder):
        return Project(LANGUAGE.name)
    paths = sorted(folder.paths)
    has_tests = any(_TEST.search(text_of(folder, path)) for path in paths if path.endswith(".rs"))
    linked = {
        posixpath.normpath(posixpath.join(posixpath.dirname(path), dependency))
        for path in paths
        if posixpath.basename(path) == _MANIFEST
        for dependency in _path_dependencies(_manifest(folder, path))
    }
    outside = sorted(folder.in_tree(path) for path in linked if path.startswith(".."))
    members: list[object] = []
    if isinstance(workspace := _manifest(folder, _MANIFEST).get("workspace"), dict):
        listed = workspace.get("members")
        members = [*(listed if isinstance(listed, list) else ()), *sorted(linked)]
    return Project(
        LANGUAGE.name,
        setups=("cargo fetch --locked", "cargo fetch") if "Cargo.lock" in folder.paths else ("cargo fetch",),
        tests="cargo test --workspace" if has_tests else None,
        has_tests=has_tests,
        dependency_files=tuple(filter(_BUILD_FILE.search, paths)),
        members=tuple(each for each in members if isinstance(each, str) and not re.fullmatch(r"\.|\.\..*", each)),
        uses=tuple(path for path in outside if not path.startswith("..")),
        watched=_WATCHED,
    )


LANGUAGE: Language = Language(
    name="rust",
    has_manifest=_has_manifest,
    has_sources=lambda folder: _has_manifest(folder) and any(path.endswith(".rs") for path in folder.paths),
    detect=_detect,
    programs=re.compile(r"\bcargo\b"),
    type_checker=compiler("cargo build --workspace --message-format=short --color=never"),
    test_syntax=TEST_SYNTAX,
    virtual_env=False,
    compiles=True,
    variables={"CARGO_HOME": "{home}/.cargo", "CARGO_INCREMENTAL": "0"},
    registry_hosts=("index.crates.io", "static.crates.io"),
)
