"""Look up dotted names, as an import would."""

from __future__ import annotations

import functools
import importlib
import inspect
import warnings
from typing import Any

from ..context import Context, Json
from .api import SECONDS_PER_MODULE, is_absent
from .batch import each_in_turn
from .isolation import enter_project


def observe(request: Json, context: Context) -> Json:
    """`found` names exist. `missing` gives, for others, the first part that does not. The rest cannot be told."""
    enter = functools.lru_cache(lambda: enter_project(request["roots"], context))

    def work(name: str) -> Json:
        warnings.simplefilter("ignore")
        try:
            enter()
            return {"missing": _first_missing(name)}
        except BaseException as error:  # noqa: BLE001 - a module that cannot be imported tells nothing
            return {"ended": repr(error)}

    answers = each_in_turn(
        request["names"], work, seconds_each=SECONDS_PER_MODULE, seconds_left=lambda: context.seconds_left
    )
    return {
        "found": [name for name, answer in answers.items() if answer.get("missing") == ""],
        "missing": {name: answer["missing"] for name, answer in answers.items() if answer.get("missing")},
    }


def _first_missing(name: str) -> str:
    value: Any = None
    parts = name.split(".")
    for count, part in enumerate(parts, 1):
        so_far = ".".join(parts[:count])
        if count == 1 or inspect.ismodule(value):
            try:
                value = importlib.import_module(so_far)
                continue
            except ModuleNotFoundError as error:
                if not is_absent(error, so_far):
                    raise
        if count == 1 or not hasattr(value, part):
            return so_far
        value = getattr(value, part)
    return ""
