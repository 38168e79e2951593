"""What a checkout does not bring by itself: submodules, and files in Git LFS."""

import posixpath
import re

from maker_checker.core.change import Tree, text_of
from maker_checker.core.globs import matches

_POINTER = b"version https://git-lfs"


def submodules_of(tree: Tree) -> tuple[str, ...]:
    listed = re.findall(r'^\s*path\s*=\s*"?(.*?)"?\s*$', text_of(tree, ".gitmodules"), re.MULTILINE)
    return tuple(sorted(tree.paths.intersection(listed)))


def files_in_lfs(tree: Tree) -> list[str]:
    """One file is read for each pattern, to tell whether the pattern is really in use."""
    found: set[str] = set()
    for attributes in (path for path in tree.paths if posixpath.basename(path) == ".gitattributes"):
        for pattern in re.findall(r"^([^#\s]\S*)\s.*\bfilter=lfs\b", text_of(tree, attributes), re.MULTILINE):
            anchored = pattern.lstrip("/") if "/" in pattern else f"**/{pattern}"
            rooted = posixpath.join(posixpath.dirname(attributes), anchored).replace("{", r"\{")
            ending = re.split(r"[*?\]]", anchored)[-1]
            paths = sorted(path for path in tree.paths if path.endswith(ending) and matches(path, [rooted]))
            if paths and (tree.read(paths[0], len(_POINTER)) or b"") == _POINTER:
                found.update(paths)
    return sorted(found)
