"""The replies to commands that need no more than the list of commands."""

from maker_checker.core.commands import COMMANDS
from maker_checker.render.safe import code, prose, table


def render_help() -> str:
    rows = [[code(usage.syntax), usage.role.value, usage.does] for usage in COMMANDS.values()]
    reviewer = "A reviewer has write access, is no bot, and is not the author unless an admin."
    return f"{table(['Command', 'Who', 'What it does'], rows)}\n\n{reviewer}"


def render_suggestion(name: str) -> str:
    return f"That is not a command, so nothing was done. Did you mean {code(COMMANDS[name].syntax)}?"


def render_refusal(name: str, why: str) -> str:
    return f"{code(COMMANDS[name].syntax)} was not carried out: {prose(why)}"
