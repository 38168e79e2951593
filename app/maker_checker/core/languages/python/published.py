"""Whether a project is a library, and which of its names others may rely on."""

import re

from maker_checker.core.change import text_of
from maker_checker.core.languages.python.metadata import Metadata, strings, table

_INTERNAL = {"internal", "internals", "vendor", "vendored", "migrations"}
_ADDRESSES = ("urls", "url", "project_urls", "homepage", "home-page", "repository", "documentation")


def is_published(metadata: Metadata) -> bool:
    """Applications have names, versions and build back ends too. Classifiers and links are for an index's page."""
    tables = [table(metadata.pyproject, "project"), table(metadata.setup_cfg, "metadata"), metadata.setup_arguments]
    tables += [table(metadata.pyproject, "tool", "poetry"), table(metadata.pyproject, "tool", "flit", "metadata")]
    classifiers = [classifier for found in tables for classifier in strings(found.get("classifiers"))]
    if not metadata.is_package or any(classifier.startswith("Private ::") for classifier in classifiers):
        return False
    return bool(classifiers) or any(key in found for found in tables for key in _ADDRESSES)


def command_modules(metadata: Metadata) -> set[str]:
    """The modules in which its console scripts start."""
    tool = table(metadata.pyproject, "tool")
    tables = (table(metadata.pyproject, "project"), table(tool, "poetry"), table(tool, "flit"))
    declared = [str(target) for found in tables for target in table(found, "scripts").values()]
    declared += map(str, table(metadata.pyproject, "project", "entry-points", "console_scripts").values())
    for name in ("setup.cfg", "setup.py"):
        declared += re.findall(r"console_scripts\W+((?:[\w.-]+ *= *[\w.]+:[\w.]+\W+)+)", text_of(metadata.folder, name))
    return set(re.findall(r"([\w.]+):", " ".join(declared)))


def is_public(dotted: str) -> bool:
    *modules, last = dotted.split(".")
    hidden_module = any(part.startswith("_") or part in _INTERNAL for part in modules)
    return not hidden_module and (not last.startswith("_") or last == "__call__")


def is_public_module(dotted: str) -> bool:
    return is_public(f"{dotted}.name")
