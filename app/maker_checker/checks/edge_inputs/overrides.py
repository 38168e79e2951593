"""Write the subclasses that a library's users may have: each overrides a public method as the base declares it."""

import ast
from collections.abc import Iterator

from maker_checker.languages.python.changes import ChangedCode
from maker_checker.languages.python.syntax import Function, is_private


def overriding_subclasses(code: ChangedCode) -> Iterator[tuple[str, str]]:
    """For each method whose parameters change, its class's name and the source of a class called `Subclass`."""
    for function in code.functions.values():
        owner, _, name = function.qualname.partition(".")
        before = code.before(function)
        is_plain = name.isidentifier() and not name.startswith("_") and not function.node.decorator_list
        if not (before and is_plain and isinstance(before.node, ast.FunctionDef)) or is_private(owner):
            continue
        if (old := _parameters(before)) and old != _parameters(function):
            passed = ", ".join(_arguments(before.node.args))
            yield owner, f"class Subclass({owner}):\n    def {name}({old}):\n        return super().{name}({passed})\n"


def _parameters(function: Function) -> str:
    """Without hints. Empty if a default is more than a constant, which a subclass elsewhere could not name."""
    arguments = ast.parse(f"def f({ast.unparse(function.node.args)}): ...").body[0].args  # type: ignore[attr-defined]
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    defaults = filter(None, (*arguments.defaults, *arguments.kw_defaults))
    return ast.unparse(arguments) if all(isinstance(default, ast.Constant) for default in defaults) else ""


def _arguments(declared: ast.arguments) -> Iterator[str]:
    yield from (each.arg for each in (*declared.posonlyargs, *declared.args)[1:])
    yield from [f"*{declared.vararg.arg}"] if declared.vararg else []
    yield from (f"{each.arg}={each.arg}" for each in declared.kwonlyargs)
    yield from [f"**{declared.kwarg.arg}"] if declared.kwarg else []
