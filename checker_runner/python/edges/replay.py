"""Run given cases, in order. With `apart`, each has a process of its own, so that none sees another's state."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from ...context import Json
from ..isolation import isolated
from .running import Stage, load

_SECONDS_PER_PROCESS = 30


def search(request: Json) -> Iterator[Json]:
    stage = Stage(request)
    for case in request["cases"]:
        if request["apart"]:
            load(case["imports"])
            outcome = isolated(functools.partial(stage.run, case), _SECONDS_PER_PROCESS).answer
            yield {"outcome": outcome or {"ending": "effects"}}
        else:
            yield {"outcome": stage.run(case)}
