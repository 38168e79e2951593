"""Prompts are the files in `prompts/`. Everyone else's text goes between marks that it cannot imitate."""

import re
import secrets
import tomllib
from dataclasses import dataclass, field
from importlib.resources import files
from string import Template

from maker_checker.core.change import Task
from maker_checker.render.safe import clip, plain

_PROMPTS = files(__package__) / "prompts"
_TASK_BYTES = 10_000
# Some servers read a chat template's own tokens in a message, which would let a diff start a turn of its own.
_CHAT_TOKEN = re.compile(r"<(?=[|｜][\w▁]+[|｜]>|(?:start|end)_of_turn>)|\[(?=/?(?:INST|SYSTEM_PROMPT)])")
# A model reads the tag characters, which no reviewer sees. `plain` would drop an escape with all that it encloses.
_HIDDEN = re.compile("[\x1b\U000e0000-\U000e007f]")


@dataclass(frozen=True)
class Fence:
    """One for each conversation."""

    mark: str = field(default_factory=lambda: secrets.token_hex(6))

    def around(self, name: str, text: str) -> str:
        text = plain(_HIDDEN.sub(lambda found: ascii(found[0])[1:-1], text))
        # The model knows the mark, and could hand it to the code under review in a probe.
        text = _CHAT_TOKEN.sub(r"\g<0> ", text).replace(self.mark, "(mark)")
        return f"<data-{self.mark} {name}>\n{text}\n</data-{self.mark}>"

    def sections(self, **texts: str) -> str:
        """Those that are not empty."""
        return "\n\n".join(self.around(name, text) for name, text in texts.items() if text.strip())

    def instructions(self, *names: str) -> str:
        parts = ((_PROMPTS / f"{name}.md").read_text("utf-8") for name in (*names, "data"))
        return Template("\n".join(parts)).substitute(mark=self.mark)


def task_text(task: Task) -> str:
    return clip(f"{task.title}\n\n{task.description}".strip(), _TASK_BYTES)


def tool_description(name: str) -> str:
    return str(tomllib.loads((_PROMPTS / "tools.toml").read_text("utf-8"))[name]).strip()
