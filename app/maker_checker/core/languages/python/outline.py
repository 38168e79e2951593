"""Whether an edit stays inside the bodies of functions, where it cannot alter what a module offers."""

import ast
import hashlib
from functools import lru_cache

from maker_checker.core.change import Change, FileChange, text_of
from maker_checker.core.languages.python.metadata import parse_python

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_LARGE_MODULE = 100_000


def outlines(file: FileChange, change: Change) -> tuple[str, str] | None:
    """Digests of a module before and after, without the functions' bodies. None if either cannot be had."""
    if not file.old_path or file.old_path != file.new_path:
        return None
    old, new = (_outline(text_of(tree, file.old_path)) for tree in (change.base, change.head))
    return (old, new) if old and new else None


@lru_cache(maxsize=16)
def _outline(source: str) -> str:
    if len(source) > _LARGE_MODULE and "def " not in source:  # a table of data, which is slow to parse
        return _digest(source)
    module = parse_python(source)
    for node in ast.walk(module):
        if isinstance(node, _Function) and not _shapes_others(node):
            node.body = []
    try:
        return _digest(ast.dump(module)) if module.body else ""
    except RecursionError:
        return ""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _shapes_others(function: _Function) -> bool:
    """Lazy names, decorators and factories decide what exists, and how it can be called."""
    inner = [node for statement in function.body for node in ast.walk(statement)]
    return function.name in ("__getattr__", "__init_subclass__", "__new__") or any(
        isinstance(node, _Function | ast.ClassDef | ast.Global)
        or (isinstance(node, ast.Name) and node.id in ("globals", "setattr"))
        for node in inner
    )
