"""Both sides' packages, and how their files relate to the repository's."""

import ast
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from maker_checker.core.change import Change, Tree, text_of
from maker_checker.core.checks.package.evidence import Package
from maker_checker.core.checks.package.scope import BUILD_FILES
from maker_checker.core.findings import Finding
from maker_checker.core.languages.python.layout import Layout, layout_of
from maker_checker.core.languages.python.metadata import Metadata, parse_python
from maker_checker.core.project import Folder, Project

_READS_RESOURCES = re.compile(r"__file__|__path__|resources|pkgutil|template")
_INSTALL = 'T=$(mktemp -d) && uv build --out-dir "$T" && cd "$T" && uv venv && uv pip install ./*.whl'


@dataclass(frozen=True)
class Sides:
    base: Package | None
    """None where the base has nothing to build."""
    head: Package
    change: Change
    project: Project

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.change.head, self.project)

    @cached_property
    def base_layout(self) -> Layout:
        return layout_of(self.change.base, self.project)

    @cached_property
    def metadata(self) -> Metadata:
        return Metadata(Folder(self.change.head, self.project.path))

    @property
    def build_file(self) -> str:
        paths = [path for path in map(self.project.in_repository, BUILD_FILES) if path in self.change.head.paths]
        return min(paths, key=lambda path: path not in self.change.paths, default=self.project.path)

    @cached_property
    def strings(self) -> frozenset[str]:
        """The parts of every path that the head's modules may spell out."""
        return _strings(text_of(self.change.head, path) for path in self.layout.modules.values())

    @cached_property
    def resource_strings(self) -> frozenset[str]:
        """Those of the modules that look for files beside themselves, and not only for their user's."""
        sources = (text_of(self.change.head, path) for path in self.layout.modules.values())
        return _strings(filter(_READS_RESOURCES.search, sources))

    def on_head(self, shipped: str) -> str | None:
        """The repository's path of a file of the wheel."""
        return self._source(shipped, self.change.head, self.layout)

    def on_base(self, shipped: str) -> str | None:
        return self._source(shipped, self.change.base, self.base_layout)

    def _source(self, shipped: str, tree: Tree, layout: Layout) -> str | None:
        paths = (self.project.in_repository(f"{root}/{shipped}") for root in layout.roots)
        return next((path for path in paths if path in tree.paths), None)

    def finding(self, rule: str, subject: str, message: str, *, then: str = "", blocking: bool = True) -> Finding:
        """`then` shows the fault, in a new environment that has the package."""
        return Finding(
            check="package",
            rule=rule,
            subject=subject,
            message=message,
            blocking=blocking,
            path=self.build_file,
            reproduce=self.project.as_typed(f"{_INSTALL}\n{then}".strip()),
            wrong_behaviour=blocking,
            allow=subject,
        )


def importing(module: str) -> str:
    return f".venv/bin/python -c {shlex.quote(f'import {module}')}"


def _strings(sources: Iterable[str]) -> frozenset[str]:
    nodes = (node for source in sources for node in ast.walk(parse_python(source)))
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return frozenset(part for text in texts if " " not in text for part in text.split("/"))
