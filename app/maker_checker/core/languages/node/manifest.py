"""`package.json` files, and the workspaces that they form. They are untrusted: a field of a wrong type is absent."""

import json
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from maker_checker.core.change import Tree, text_of
from maker_checker.core.globs import matches

MANIFEST = "package.json"
PNPM_WORKSPACE = "pnpm-workspace.yaml"
_NEEDED_TO_RUN = ("dependencies", "peerDependencies", "optionalDependencies")


@dataclass(frozen=True)
class Package:
    path: str
    """Its folder, from the project's."""
    fields: Mapping[str, Any]

    def text(self, field: str) -> str:
        value = self.fields.get(field)
        return value if isinstance(value, str) else ""

    def table(self, field: str) -> dict[str, str]:
        value = self.fields.get(field)
        return {key: item for key, item in value.items() if isinstance(item, str)} if isinstance(value, dict) else {}

    def file(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.path, path))

    @property
    def name(self) -> str:
        return self.text("name")

    @property
    def scripts(self) -> dict[str, str]:
        return self.table("scripts")

    @property
    def needs(self) -> set[str]:
        """The packages that its users get with it."""
        return {name for field in _NEEDED_TO_RUN for name in self.table(field)}

    @property
    def dependencies(self) -> set[str]:
        return self.needs | self.table("devDependencies").keys()

    @property
    def is_published(self) -> bool:
        return bool(self.name and self.text("version")) and self.fields.get("private") not in (True, "true")


def read_package(folder: Tree, path: str = ".") -> Package:
    try:
        fields = json.loads(text_of(folder, posixpath.normpath(f"{path}/{MANIFEST}")))
    except (ValueError, RecursionError):
        fields = {}  # the install will say what is wrong with it
    return Package(path, fields if isinstance(fields, dict) else {})


def packages_of(folder: Tree) -> list[Package]:
    """The project's own package, then the members of its workspace."""
    patterns = _workspace_patterns(folder)
    wanted = [f"{pattern.rstrip('/')}/{MANIFEST}" for pattern in patterns if not pattern.startswith("!")]
    unwanted = ["**/node_modules", *(pattern[1:] for pattern in patterns if pattern.startswith("!"))]
    manifests = sorted(path for path in folder.paths if path.endswith(f"/{MANIFEST}"))
    members = [posixpath.dirname(path) for path in manifests if matches(path, wanted) and not matches(path, unwanted)]
    return [read_package(folder, path) for path in (".", *members)]


def dependencies_first(packages: Sequence[Package]) -> list[Package]:
    by_name = {package.name: package for package in packages}
    seen: set[str] = set()

    def visit(package: Package) -> Iterator[Package]:
        if package.path not in seen:
            seen.add(package.path)
            for name in sorted(package.dependencies & by_name.keys()):
                yield from visit(by_name[name])
            yield package

    return [ordered for package in packages for ordered in visit(package)]


def _workspace_patterns(folder: Tree) -> list[str]:
    listed = read_package(folder).fields.get("workspaces")
    if PNPM_WORKSPACE in folder.paths:
        try:
            listed = YAML(typ="safe", pure=True).load(text_of(folder, PNPM_WORKSPACE))
        except (YAMLError, ValueError, RecursionError):
            return []
    listed = listed.get("packages") if isinstance(listed, dict) else listed
    return [pattern for pattern in listed if isinstance(pattern, str)] if isinstance(listed, list) else []
