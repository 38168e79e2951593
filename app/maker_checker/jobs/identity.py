"""A worker's name. DBOS runs a job twice if two living workers share one."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

from maker_checker.locks import locked


@contextmanager
def worker_name(data_dir: Path) -> Iterator[str]:
    """Take the first name in the data folder that no living worker holds.

    A restarted worker so finds its own unfinished jobs at once, and need not wait until it is taken for dead.
    """
    with ExitStack() as stack:
        for slot in itertools.count():
            file = data_dir / "workers" / str(slot)
            try:
                stack.enter_context(locked(file, wait=False))
            except BlockingIOError:
                continue
            if not file.read_text():
                file.write_text(uuid4().hex)
            yield file.read_text()
            return
