"""Reach the runner from another Python process, to which it is not importable."""

from __future__ import annotations

from pathlib import Path

_LOADER = str(Path(__file__).parents[1] / "__main__.py")


def bootstrap(module: str, function: str, argument: str) -> str:
    """One line of Python that calls a function of this package."""
    return (
        f"import importlib, runpy; runpy.run_path({_LOADER!r})['load_package'](); "
        f"importlib.import_module('{__package__}.{module}').{function}({argument!r})"
    )
