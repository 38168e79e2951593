"""Run the project's code in a process of its own, so that nothing it does reaches the next observation."""

from __future__ import annotations

import importlib.metadata
import json
import os
import select
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..context import Context, Json

KEPT_OUTPUT_BYTES = 3000


class Isolated(NamedTuple):
    answer: Json | None
    """None if the process ended, or was ended, without one."""
    ending: str
    """Why there is no answer, in words."""
    output: str


def isolated(work: Callable[[], Json], seconds: float) -> Isolated:
    with tempfile.TemporaryFile() as answer, tempfile.TemporaryFile() as output:
        reading, writing = os.pipe()
        child = os.fork()
        if child == 0:
            _work_and_exit(work, answer.fileno(), output.fileno(), writing)
        os.close(writing)
        in_time = select.select([reading], [], [], seconds)[0]
        os.close(reading)
        if not in_time:
            os.kill(child, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        output.seek(max(output.seek(0, os.SEEK_END) - KEPT_OUTPUT_BYTES, 0))
        printed = output.read(KEPT_OUTPUT_BYTES).decode(errors="replace")
        answer.seek(0)
        if in_time and (text := answer.read()):
            return Isolated(json.loads(text), "", printed)
    ending = f"ended its process with {f'signal {-code}' if code < 0 else f'exit code {code}'}"
    return Isolated(None, ending if in_time else f"did not end within {seconds:.0f} s", printed)


def _work_and_exit(work: Callable[[], Json], answer: int, output: int, done: int) -> None:
    own_id = os.getpid()
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(output, 1)
        os.dup2(output, 2)
        text = json.dumps(work()).encode()
        if os.getpid() == own_id:
            os.write(answer, text)
    except BaseException:  # noqa: BLE001 - the parent reports that there is no answer
        traceback.print_exc()
    finally:
        try:
            os.write(done, b".")  # a process that the work forked may keep the pipe open
            sys.stdout.flush()
        finally:
            os._exit(1)


def enter_project(roots: Sequence[str], context: Context) -> None:
    """Make the project importable, as its own commands see it, and run its `preload`."""
    folders = [*os.environ.get("PYTHONPATH", "").split(os.pathsep), *roots, "."]
    paths = list(dict.fromkeys(str((context.folder / folder).resolve()) for folder in folders if folder))
    # An installed copy may hold built files that the tree lacks.
    position = len(sys.path) if _is_installed_as_copy(context) else 0
    sys.path[position:position] = paths
    sys.argv[:] = ["python"]
    if context.preload:
        exec(compile(context.preload, "<preload>", "exec"), {})


def _is_installed_as_copy(context: Context) -> bool:
    origins = (json.loads(dist.read_text("direct_url.json") or "{}") for dist in importlib.metadata.distributions())
    return any(
        origin.get("url") == context.folder.as_uri() and not origin.get("dir_info", {}).get("editable")
        for origin in origins
    )


def describe_exception(error: BaseException, context: Context) -> Json:
    """An exception, placed at the innermost line of the repository that it passed through."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not _is_ours(frame.filename)]
    places: list[tuple[str | None, int | None]] = [(frame.filename, frame.lineno) for frame in frames]
    if isinstance(error, SyntaxError):
        places.append((error.filename, error.lineno))
    own = [(path, line) for file, line in places if (path := context.locate(file))]
    path, line = own[-1] if own else (None, None)
    detail = "".join(traceback.format_list(frames) + traceback.format_exception_only(type(error), error))
    return {
        "exception": type(error).__name__,
        "message": str(error).strip().partition("\n")[0][:500],
        "path": path,
        "line": line,
        "detail": detail[-3000:],
    }


def _is_ours(file: str) -> bool:
    return file.startswith(("<frozen ", __file__.rsplit("/", 2)[0])) or file.endswith("/importlib/__init__.py")
