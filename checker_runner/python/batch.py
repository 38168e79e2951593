"""Work through many items in one process, and in a new one whenever an item ends it or takes too long."""

from __future__ import annotations

import functools
import json
import os
import signal
import tempfile
from collections.abc import Callable, Sequence

from ..context import Json
from .isolation import isolated


def each_in_turn(
    items: Sequence[str], work: Callable[[str], Json], *, seconds_each: int, seconds_left: Callable[[], float]
) -> dict[str, Json]:
    """An item that ended its process has the answer `{"ended": WHY}`. One that was not reached in time has none."""
    answers: dict[str, Json] = {}
    while (waiting := [item for item in items if item not in answers]) and seconds_left() > 0:
        with tempfile.TemporaryFile() as log:
            done = isolated(functools.partial(_work_through, waiting, work, log.fileno(), seconds_each), seconds_left())
            log.seek(0)
            finished = [json.loads(line) for line in log if line.endswith(b"\n")]
        answers.update(zip(waiting, finished))
        if len(finished) < len(waiting) and seconds_left() > 0:
            too_slow = done.ending.endswith(f"signal {signal.SIGALRM:d}")
            ending = f"did not end within {seconds_each} s" if too_slow else done.ending
            answers[waiting[len(finished)]] = {"ended": ending, "output": done.output}
    return answers


def _work_through(items: Sequence[str], work: Callable[[str], Json], log: int, seconds_each: int) -> Json:
    own_id = os.getpid()
    for item in items:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(seconds_each)
        answer = work(item)
        if os.getpid() != own_id:  # the item forked
            break
        os.write(log, json.dumps(answer).encode() + b"\n")
    return {}
