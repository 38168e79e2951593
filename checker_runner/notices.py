"""Tell the app of failing tests while their run goes on, so that it can confirm and show one early."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

_MOST_NOTICES = 200
_POLL_SECONDS = 0.1


@contextmanager
def following_failures(file: Path, notify: Callable[[str], None]) -> Iterator[None]:
    """While the block runs, pass on the id of each test that fails."""
    stop = threading.Event()

    def failures() -> Iterator[str]:
        with file.open("rb") as events:
            rest, is_last = b"", False
            while not is_last:
                is_last = stop.wait(_POLL_SECONDS)
                *lines, rest = (rest + events.read()).split(b"\n")
                suspects = (json.loads(line) for line in lines if b'"failed"' in line or b'"error"' in line)
                yield from (event["id"] for event in suspects if event.get("outcome") in ("failed", "error"))

    def follow() -> None:
        for name in islice(filter(str.isprintable, failures()), _MOST_NOTICES):
            notify(name)

    (thread := threading.Thread(target=follow, daemon=True)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
