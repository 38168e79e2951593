"""What a package offers: the modules that its users load, and its commands."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from maker_checker.core.change import Tree
from maker_checker.core.languages.node.manifest import Package

_LOADED_BY_NODE = ("", ".js", ".cjs", ".mjs", ".node")
_IMPLIED_ENDINGS = ("", ".js", ".json", ".node", "/index.js")
_HOSTS = {"electron", "expo", "next", "nuxt", "react-native", "react-scripts", "@angular/core", "@types/vscode"}
_BUNDLERS = {"parcel", "vite", "webpack"}


@dataclass(frozen=True)
class Entry:
    way: str
    """`import` or `require`."""
    subpath: str
    """What follows the package's name, such as `/utils`."""
    file: str
    """From the package's folder, perhaps without its ending."""


def entries_of(package: Package, folder: Tree) -> list[Entry]:
    """Those that Node itself can load, which leaves out TypeScript sources, styles and patterns."""
    if _runs_elsewhere(package, folder):
        return []
    entries = []
    for subpath, target in _exports(package, folder).items():
        files = {way: _resolve(target, way) for way in ("import", "require")}
        if files["import"] == files["require"]:
            del files["require" if _is_module(package, files["import"] or "") else "import"]
        entries += [Entry(way, subpath[1:], posixpath.normpath(file)) for way, file in files.items() if file]
    return [e for e in entries if "*" not in e.subpath and posixpath.splitext(e.file)[1] in _LOADED_BY_NODE]


def commands_of(package: Package) -> dict[str, str]:
    """The file of each."""
    return {package.name.rpartition("/")[2]: package.text("bin")} if package.text("bin") else package.table("bin")


def declared_files(package: Package) -> list[str]:
    """From the package's folder: every file that its manifest points to."""
    named = [package.text(field) for field in ("main", "module", "types", "typings")]
    files = [*named, *_leaves(package.fields.get("exports")), *commands_of(package).values()]
    return sorted({posixpath.normpath(file) for file in files if file and "*" not in file and file[-1] != "/"})


def is_committed(package: Package, file: str, folder: Tree) -> bool:
    return any(package.file(file + ending) in folder.paths for ending in _IMPLIED_ENDINGS)


def _runs_elsewhere(package: Package, folder: Tree) -> bool:
    """Whether it is an application for a browser, a phone or an editor, and so has no entry point for Node."""
    has_page = any(package.file(f"{where}/index.html") in folder.paths for where in (".", "public", "src"))
    is_library = "exports" in package.fields or "files" in package.fields
    return not is_library and bool(package.dependencies & _HOSTS or (has_page and package.dependencies & _BUNDLERS))


def _exports(package: Package, folder: Tree) -> Mapping[str, object]:
    exports = package.fields.get("exports")
    if isinstance(exports, dict) and any(key.startswith(".") for key in exports):
        return {key: target for key, target in exports.items() if not key.endswith("/")}
    if exports is not None:
        return {".": exports}
    main = package.text("main") or "index.js"
    # `npm init` writes this name whether or not there is such a file.
    is_stub = main == "index.js" and not is_committed(package, main, folder)
    is_built = is_committed(package, "index.ts", folder) and "main" in package.fields
    return {} if is_stub and not is_built else {".": main}


def _resolve(target: object, way: str) -> str | None:
    """As Node does: the first condition that applies."""
    if isinstance(target, dict):
        target = [value for condition, value in target.items() if condition in (way, "node", "default")]
    if isinstance(target, list):
        return next(filter(None, (_resolve(option, way) for option in target)), None)
    return target if isinstance(target, str) else None


def _is_module(package: Package, file: str) -> bool:
    return file.endswith(".mjs") or (package.text("type") == "module" and not file.endswith(".cjs"))


def _leaves(target: object) -> Iterator[str]:
    if isinstance(target, str):
        yield target
    elif isinstance(target, dict | list):
        for value in target.values() if isinstance(target, dict) else target:
            yield from _leaves(value)
