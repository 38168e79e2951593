"""Go modules."""

import posixpath
import re

from maker_checker.change import Tree, text_of
from maker_checker.languages import Language, compiler
from maker_checker.languages.go.test_syntax import TEST_SYNTAX
from maker_checker.languages.project import Folder, Project

_LOCAL_PATH = re.compile(
    r"""(?:=>|^\s*use\b|^)[ \t]*["`]?(\.\.?(?:/[^\s"`]*)?)["`]?[ \t]*(?://.*)?\r?$""", re.MULTILINE
)
"""A folder in a `replace` or `use` directive."""
_MODULE = re.compile(r'^\s*module\s+"?([^\s"]+)', re.MULTILINE)
_WATCHED = ("**/*.{go,s,c,h}", "**/go.{mod,sum,work}", "**/testdata")


def _has_manifest(folder: Tree) -> bool:
    return "go.mod" in folder.paths


def _sources(folder: Tree) -> list[str]:
    """The files that `./...` includes."""
    left_out = re.compile(r"(^|/)(vendor/|testdata/|[._])")
    return [path for path in folder.paths if path.endswith(".go") and not left_out.search(path)]


def _detect(folder: Folder) -> Project:
    if not _has_manifest(folder):
        return Project(LANGUAGE.name)
    has_tests = any(path.endswith("_test.go") for path in _sources(folder))
    workspace = next((above for above in folder.lineage if "go.work" in Folder(folder.tree, above).paths), None)
    shared = [posixpath.normpath(f"{workspace}/{name}") for name in ("go.work", "go.work.sum")] if workspace else []
    used = _used_modules(folder, workspace)
    inputs = [*shared, *(f"{module}/go.mod" for module in used)]
    return Project(
        LANGUAGE.name,
        setups=("go list ./..." if "vendor/modules.txt" in folder.paths else "go mod download",),
        tests="go test ./..." if has_tests else None,
        has_tests=has_tests,
        dependency_files=("go.mod", "go.sum", *map(folder.from_tree, inputs)),
        uses=(*used, *shared),
        watched=_WATCHED,
    )


def _used_modules(folder: Folder, workspace: str | None) -> list[str]:
    """The repository's other modules that it builds with: those it replaces, and the workspace's that it names."""
    used = {folder.in_tree(path) for path in _LOCAL_PATH.findall(text_of(folder, "go.mod"))}
    if workspace:
        root = Folder(folder.tree, workspace)
        code = "\n".join(text_of(folder, path) for path in ("go.mod", *_sources(folder)))
        for path in _LOCAL_PATH.findall(text_of(root, "go.work")):
            if (name := _MODULE.search(text_of(root, f"{path}/go.mod"))) and name[1] in code:
                used.add(root.in_tree(path))
    return sorted(path for path in used - {folder.path} if not path.startswith(".."))


LANGUAGE: Language = Language(
    name="go",
    has_manifest=_has_manifest,
    has_sources=lambda folder: _has_manifest(folder) and bool(_sources(folder)),
    detect=_detect,
    programs=re.compile(r"(?<![\w./-])(go (test|mod|build|vet|run|generate)|gotestsum)\b"),
    type_checker=compiler("go build ./..."),
    test_syntax=TEST_SYNTAX,
    virtual_env=False,
    compiles=True,
    variables={"GOPATH": "{home}/go", "GOCACHE": "{home}/.cache/go-build"},
    # The module proxy redirects to the last of these for large modules.
    registry_hosts=("proxy.golang.org", "sum.golang.org", "storage.googleapis.com"),
)
