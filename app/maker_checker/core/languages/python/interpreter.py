"""Which Python a project asks for."""

import re

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from maker_checker.core.change import text_of
from maker_checker.core.languages.python.metadata import Metadata, table
from maker_checker.core.languages.python.poetry import specifier
from maker_checker.core.project import Folder

_OLDEST_MINOR = 9


def wanted_python(metadata: Metadata) -> str | None:
    """A series such as `3.12`, or a range. A pinned patch release is rarely at hand, so its series stands for it."""
    allowed = _allowed(metadata)
    series = _pinned(metadata.folder)
    if series is None or (allowed and not any(allowed.contains(f"{series}.{patch}") for patch in range(40))):
        return str(allowed) if allowed else None
    return series if not allowed or allowed.contains(f"{series}.0") else str(allowed & f"=={series}.*")


def _pinned(folder: Folder) -> str | None:
    """Names of other implementations and of environments, and versions that the checks do not run on, are passed by."""
    for path in folder.lineage:
        if text := text_of(Folder(folder.tree, path), ".python-version"):
            minors = re.findall(r"^\s*(?:c?python[-@]?)?3\.(\d{1,2})\b", text.replace("\0", ""), re.MULTILINE)
            return next((f"3.{minor}" for minor in minors if int(minor) >= _OLDEST_MINOR), None)
    return None


def _allowed(metadata: Metadata) -> SpecifierSet | None:
    poetry = table(metadata.pyproject, "tool", "poetry", "dependencies").get("python")
    written = metadata.requires_python or (specifier(poetry) if isinstance(poetry, str) else "")
    written = re.sub(r"([<>]=?\s*[\d.]+)\.\*", r"\1", written)  # installers once put up with `>=3.6.*`
    try:
        return SpecifierSet(re.sub(r"^==\s*(3\.\d+)$", r"==\1.*", written))
    except InvalidSpecifier:
        return None  # the install will say what is wrong with it
