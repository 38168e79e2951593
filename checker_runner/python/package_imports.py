"""Import every module of an installed package."""

from __future__ import annotations

import functools
import importlib
import sys
import traceback
import warnings

from ..context import Context, Json
from .batch import each_in_turn
from .isolation import describe_exception, enter_project, isolated

SECONDS_PER_MODULE = 30


def observe(request: Json, context: Context) -> Json:
    if context.preload and isolated(lambda: _enter(context), SECONDS_PER_MODULE).answer is None:
        context = context._replace(preload=None)  # it needs what only the source tree or the tests have
    enter = functools.lru_cache(lambda: _enter(context))

    failed: dict[str, Json] = {}

    def work(module: str) -> Json:
        # A package that fails half-way leaves some of its modules behind, which would then seem to work.
        if cause := next((failure for name, failure in failed.items() if module.startswith(f"{name}.")), None):
            return cause
        try:
            enter()
            importlib.import_module(module)
        except BaseException as error:  # noqa: BLE001 - whatever the import raises is the evidence
            failed[module] = _describe(error, context)
        return failed.get(module, {})

    answers = each_in_turn(
        request["modules"], work, seconds_each=SECONDS_PER_MODULE, seconds_left=lambda: context.seconds_left
    )
    return {
        "modules": {
            name: {"message": answer["ended"], "detail": answer["output"]} if "ended" in answer else answer or None
            for name, answer in answers.items()
        }
    }


def _enter(context: Context) -> Json:
    warnings.simplefilter("ignore")
    enter_project([], context)
    return {}


def _describe(error: BaseException, context: Context) -> Json:
    installed = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(sys.prefix)]
    causes = (error, error.__cause__, error.__context__)
    failure = describe_exception(error, context)
    return {
        **failure,
        "message": failure["message"].replace(sys.prefix, "VENV"),
        "missing_module": next((cause.name for cause in causes if isinstance(cause, ModuleNotFoundError)), None),
        "frames": [[frame.filename.rpartition("site-packages/")[2], frame.lineno or 1] for frame in installed],
    }
