"""The functions of one Python module, read without running it."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

Definition = ast.FunctionDef | ast.AsyncFunctionDef
_LIBRARY_DECORATORS = ("functools", "typing", "t", "abc", "contextlib")


@dataclass(frozen=True)
class Function:
    """A function or a method. Whatever is nested in it counts as part of it."""

    module: str
    qualname: str
    node: Definition

    @property
    def name(self) -> str:
        return f"{self.module}.{self.qualname}"

    @property
    def span(self) -> tuple[int, int]:
        first = min(node.lineno for node in (self.node, *self.node.decorator_list))
        return first, self.node.end_lineno or first

    @cached_property
    def body(self) -> list[ast.stmt]:
        return self.node.body[1:] if ast.get_docstring(self.node) is not None else self.node.body

    @cached_property
    def behaviour(self) -> str:
        """The same where only comments, layout, the docstring or the signature's type hints differ."""
        arguments = self.node.args
        names = [node.arg for node in ast.walk(arguments) if isinstance(node, ast.arg)]
        parts = (*self.node.decorator_list, *arguments.defaults, *filter(None, arguments.kw_defaults), *self.body)
        return f"{type(self.node).__name__} {names} {[ast.dump(part) for part in parts]}"

    @property
    def is_called_by_a_framework(self) -> bool:
        """As under `@app.get(...)`. The framework checks its arguments and supplies some of them."""
        decorators = (ast.unparse(getattr(node, "func", node)).rpartition(".") for node in self.node.decorator_list)
        return any(owner and owner not in _LIBRARY_DECORATORS and name != "setter" for owner, _, name in decorators)

    def keeps_parameters_of(self, before: "Function") -> bool:
        """Whether each old parameter has its place, its name, and at least the types that it had."""
        old, new = ([*f.node.args.posonlyargs, *f.node.args.args] for f in (before, self))
        return len(new) >= len(old) and all(
            was.arg == now.arg and (not now.annotation or _hint_words(was) <= _hint_words(now))
            for was, now in zip(old, new, strict=False)
        )

    @cached_property
    def mentions(self) -> frozenset[str]:
        return names_in(self.node)

    @property
    def strings(self) -> list[str]:
        """Those that it looks for or splits on, as opposed to those that it says."""
        used = (node for statement in self.body for node in ast.walk(statement))
        operands = (part for node in used if _tests_text(node) for part in ast.iter_child_nodes(node))
        leaves = (leaf for part in operands for leaf in getattr(part, "elts", (part,)))
        return [leaf.value for leaf in leaves if isinstance(leaf, ast.Constant) and isinstance(leaf.value, str)]


@dataclass(frozen=True)
class Module:
    functions: Mapping[str, Function] = field(default_factory=dict)
    """By qualified name. A property's setter is `name.setter`."""
    constants: Mapping[str, str] = field(default_factory=dict)
    """What is assigned at the top level or in a class."""

    def function_at(self, line: int) -> Function | None:
        return next((found for found in self.functions.values() if found.span[0] <= line <= found.span[1]), None)


def read_module(name: str, text: str) -> Module | None:
    """None if this interpreter cannot parse it."""
    if "def " not in text:
        return Module()
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
        functions: dict[str, Function] = {}
        constants: dict[str, str] = {}
        for prefix, node in _members(tree, ""):
            if isinstance(node, Definition):
                setter = ".setter" * any(getattr(part, "attr", "") == "setter" for part in node.decorator_list)
                functions[prefix + node.name + setter] = Function(name, prefix + node.name, node)
            elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    if isinstance(target, ast.Name):
                        constants[target.id] = constants.get(target.id, "") + ast.dump(node.value)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return Module(functions, constants)


def names_in(tree: ast.AST) -> frozenset[str]:
    named = (node for node in ast.walk(tree) if isinstance(node, ast.Name | ast.Attribute))
    return frozenset(node.id if isinstance(node, ast.Name) else node.attr for node in named)


def is_private(dotted: str) -> bool:
    return any(part.startswith("_") and not part.endswith("__") for part in dotted.replace(":", ".").split("."))


def _hint_words(parameter: ast.arg) -> set[str]:
    """The same however a union or a generic is spelled."""
    hint = ast.unparse(parameter.annotation).lower() if parameter.annotation else ""
    return set(re.findall(r"\w+\b(?!\.)", hint)) - {"optional", "union", "none"}


def _members(scope: ast.AST, prefix: str) -> Iterator[tuple[str, ast.AST]]:
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.ClassDef):
            yield from _members(node, f"{prefix}{node.name}.")
        elif isinstance(node, ast.If | ast.Try | ast.With | ast.ExceptHandler):
            yield from _members(node, prefix)
        else:
            yield prefix, node


def _tests_text(node: ast.AST) -> bool:
    methods = ("split", "rsplit", "partition", "rpartition", "startswith", "endswith", "find", "index", "strip")
    return isinstance(node, ast.Compare) or (isinstance(node, ast.Call) and getattr(node.func, "attr", "") in methods)
