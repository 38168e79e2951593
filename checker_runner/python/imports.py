"""Import modules, each as the first import of a new process, and list the names that they leave undefined."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
import runpy
import socket
import traceback
from pathlib import Path
from typing import TypedDict

from ..context import Context, Json
from .isolation import describe_exception, enter_project, run_isolated
from .undefined import undefined_names

SECONDS_PER_MODULE = 60


class _OptionalKeys(TypedDict, total=False):
    sources: dict[str, str]
    """The path of each module in which to look for undefined names."""


class Request(_OptionalKeys):
    modules: list[str]
    roots: list[str]


def observe(request: Request, context: Context) -> Json:
    failures: dict[str, Json | None] = {}
    undefined = {}
    for module in request["modules"]:
        if context.seconds_left < SECONDS_PER_MODULE and failures:
            break
        work = functools.partial(_try_import, module, request, context)
        done = run_isolated(work, min(SECONDS_PER_MODULE, context.seconds_left))
        failures[module] = done.answer["failure"] if done.answer else {"message": done.ending, "detail": done.output}
        if done.answer and done.answer["undefined"]:
            undefined[module] = done.answer["undefined"]
    return {"modules": failures, "undefined": undefined}


def _try_import(module: str, request: Request, context: Context) -> Json:
    failure, namespace = None, None
    try:
        enter_project(request["roots"], context)
        hidden = _hidden_file(module, request["roots"], context)
        namespace = (
            runpy.run_path(str(hidden)) if hidden else getattr(importlib.import_module(module), "__dict__", None)
        )
    except BaseException as error:  # noqa: BLE001 - whatever the import raises is the evidence
        causes = _causes(error)
        missing = next((cause.name for cause in causes if isinstance(cause, ModuleNotFoundError)), None)
        details = {"missing_module": missing, "needs_surroundings": any(map(_needs_outside_resources, causes))}
        failure = {**describe_exception(error, context), **details}
    path = request.get("sources", {}).get(module)
    is_reported = failure and failure["exception"] == "NameError"
    undefined = undefined_names(context.root / path, namespace) if path and not is_reported else []
    return {"failure": failure, "undefined": undefined}


def _hidden_file(module: str, roots: list[str], context: Context) -> Path | None:
    """The file of a module whose folder is no package, and is named like an installed one, as `alembic/` is."""
    top, *rest = module.split(".")
    for folder in (context.folder / root / top for root in roots if rest):
        file = folder.joinpath(*rest).with_suffix(".py")
        if file.is_file() and not (folder / "__init__.py").exists():
            found = importlib.util.find_spec(top)
            return file if found and found.has_location and not context.locate(found.origin) else None
    return None


def _causes(error: BaseException) -> list[BaseException]:
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    return causes


def _needs_outside_resources(error: BaseException) -> bool:
    """Tell whether the import needs a network, an environment variable, arguments or input, which it lacks here."""
    if isinstance(error, (ConnectionError, socket.gaierror, EOFError, SystemExit)):
        return True
    frames = traceback.extract_tb(error.__traceback__)
    if isinstance(error, KeyError) and frames:
        return frames[-1].filename in (os.__file__, "<frozen os>")
    return isinstance(error, IndexError) and bool(frames) and "argv[" in (frames[-1].line or "")
