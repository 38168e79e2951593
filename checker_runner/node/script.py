"""Run one of our scripts in Node, and take its answer."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

from ..context import Context, Json
from ..shell import Finished, run_program

_SECONDS = 60
_SCRIPTS = Path(__file__).with_name("scripts")


class Answer(NamedTuple):
    facts: Json | None
    """None if the process ended without giving any."""
    run: Finished

    @property
    def ending(self) -> str:
        return "ran out of time" if self.run.timed_out else f"ended the process with exit code {self.run.exit_code}"


def ask(script: str, request: Json, context: Context) -> Answer:
    """The answer comes in a file, since the project's code writes to the streams."""
    with tempfile.TemporaryDirectory() as folder:
        question, answer = Path(folder, "question"), Path(folder, "answer")
        setting = {"root": str(context.root), "project": str(context.folder), "preload": context.preload}
        question.write_text(json.dumps({**request, **setting, "answer": str(answer)}))
        argv = ["node", "--enable-source-maps", "--no-warnings", *_plug_and_play(context), str(_SCRIPTS / script)]
        run = run_program(argv, min(_SECONDS, context.seconds_left), env={"MAKER_CHECKER_QUESTION": str(question)})
        return Answer(json.loads(answer.read_text(encoding="utf-8")) if answer.exists() else None, run)


def _plug_and_play(context: Context) -> list[str]:
    """Yarn's way of installing leaves no `node_modules`, but these files."""
    hooks = {"--require": context.folder / ".pnp.cjs", "--experimental-loader": context.folder / ".pnp.loader.mjs"}
    return [f"{option}={file}" for option, file in hooks.items() if file.is_file()]
