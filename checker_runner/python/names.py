"""Find the objects that a criterion's names stand for."""

from __future__ import annotations

import ast
import builtins
import importlib
import importlib.util
import pkgutil
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .statement import bound_name


class MissingNameError(Exception):
    pass


class AmbiguousNameError(Exception):
    pass


class Binding(NamedTuple):
    value: object
    origin: str
    """A dotted name for `imports:`; empty for a built-in."""


class Names:
    """`sources` holds the text of the project's modules, and `base_sources` that of the base's."""

    def __init__(self, sources: Mapping[str, str], base_sources: Mapping[str, str]) -> None:
        self._sources = sources
        self._base_sources = base_sources

    def resolve(self, names: Sequence[str], imports: Sequence[str]) -> dict[str, Binding]:
        listed = {dotted: _import_dotted(dotted) for dotted in imports}
        # Some module's `list` command must not hide the built-in from a test that is about something else.
        about_something_else = any(not hasattr(builtins, name) for name in names)
        bindings = {}
        for name in names:
            binding = _from_imports(name, listed)
            if not binding and not (hasattr(builtins, name) and about_something_else and not self._exported(name)):
                binding = self._defined(name)
            bindings[name] = binding or self._elsewhere(name)
        return bindings

    def _exported(self, name: str) -> bool:
        top_level = {module: text for module, text in self._sources.items() if "." not in module}
        return any(_homes(top_level, name, imported=imported) for imported in (False, True))

    def _defined(self, name: str) -> Binding | None:
        """The base's home of a name comes first, so that a change cannot swap in another object."""
        kept = [module for module in _homes(self._base_sources, name) if module in self._sources]
        return _only(name, kept) or _only(name, _homes(self._sources, name))

    def _elsewhere(self, name: str) -> Binding:
        if hasattr(builtins, name):
            return Binding(getattr(builtins, name), "")
        if any(module.partition(".")[0] == name for module in self._sources):
            return Binding(importlib.import_module(name), name)
        if binding := _only(name, _homes(self._sources, name, imported=True)[:5]):
            return binding
        if importlib.util.find_spec(name):
            return Binding(importlib.import_module(name), name)
        submodules = [module for module in self._sources if module.endswith(f".{name}")]
        if binding := _single(name, [Binding(importlib.import_module(module), module) for module in submodules]):
            return binding
        raise MissingNameError(f"no module of the project has `{name}`")

    def modules_in(self, code: str) -> list[str]:
        """The modules that some code spells out, which their package may not import by itself."""
        spelled = set(re.findall(r"\w+(?:\.\w+)+", code))
        return [m for m in self._sources if "." in m and any(f"{dotted}.".startswith(f"{m}.") for dotted in spelled)]


def _import_dotted(dotted: str) -> object:
    try:
        return pkgutil.resolve_name(dotted)
    except (AttributeError, ValueError) as error:
        raise MissingNameError(f"`{dotted}` under `imports:` does not exist: {error}") from None


def _from_imports(name: str, listed: Mapping[str, object]) -> Binding | None:
    exact = [Binding(value, dotted) for dotted, value in listed.items() if re.split("[.:]", dotted)[-1] == name]
    inside = [
        Binding(getattr(value, name), f"{dotted}.{name}") for dotted, value in listed.items() if hasattr(value, name)
    ]
    return _single(name, exact or inside)


def _only(name: str, modules: Sequence[str]) -> Binding | None:
    imported = {module: importlib.import_module(module) for module in modules}
    return _single(
        name, [Binding(getattr(m, name), f"{module}.{name}") for module, m in imported.items() if hasattr(m, name)]
    )


def _single(name: str, bindings: Sequence[Binding]) -> Binding | None:
    distinct = list({id(binding.value): binding for binding in reversed(bindings)}.values())[::-1]
    if len(distinct) > 1:
        listing = " and ".join(f"`{binding.origin}`" for binding in distinct)
        raise AmbiguousNameError(f"`{name}` could be {listing}. Choose one, as in `imports: [{distinct[0].origin}]`")
    return distinct[0] if distinct else None


def _homes(sources: Mapping[str, str], name: str, *, imported: bool = False) -> list[str]:
    """The modules that define a name at their top level or, with `imported`, that import it."""
    word = re.compile(rf"\b{re.escape(name)}\b")
    homes = []
    for module, text in sources.items():
        if not word.search(text):
            continue
        try:
            nodes = list(_top_level(ast.parse(text)))
        except (SyntaxError, ValueError):
            homes.append(module)  # importing it will tell what is wrong
            continue
        if any(bound_name(node) == name and isinstance(node, ast.alias) == imported for node in nodes):
            homes.append(module)
    return sorted(homes, key=lambda module: (module.count("."), module))


def _top_level(node: ast.AST) -> Iterator[ast.AST]:
    scopes = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.comprehension)
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, scopes):
            yield from _top_level(child)
