"""Signs in the source that a function is meant to print."""

import ast
import re

from maker_checker.core.checks.edge_inputs.functions import Function, names_in

_PRINTING_WORDS = {"print", "pprint", "echo", "secho", "stdout"}
_PRINTING_NAME = re.compile(
    r"(^|[._])(main|cli|commands?|cmd|print\w*|pprint|echo|show|display|report|log|debug|trace|warn|say|usage|help)([._]|$)"
)
_SWITCH = re.compile(r"verbos|debug|quiet|silent|trace|progress|dry_?run|print|show|echo", re.IGNORECASE)
_SHORTEST_TELLING_TEXT = 4


def prints(function: Function) -> bool:
    return bool(_PRINTING_WORDS & function.mentions)


def is_named_for_printing(function: Function) -> bool:
    """By its own name or its module's. The package's name says nothing."""
    return bool(_PRINTING_NAME.search(f"{function.module.partition('.')[2] or function.module}.{function.node.name}"))


def prints_on_request(function: Function, line: int) -> bool:
    """Whether the line runs only under a switch such as `verbose`."""
    branches = (node for node in ast.walk(function.node) if isinstance(node, ast.If) and _holds(node, line))
    return any(_SWITCH.search(name) for branch in branches for name in names_in(branch.test))


def fixed_texts(function: Function, line: int) -> list[str]:
    """The literal parts of what the line prints."""
    calls = (node for node in ast.walk(function.node) if isinstance(node, ast.Call) and _holds(node, line))
    constants = (node.value for call in calls for node in ast.walk(call) if isinstance(node, ast.Constant))
    texts = (
        part.strip(" :") for text in constants if isinstance(text, str) for part in re.split(r"%\w|{.*?}|\n", text)
    )
    return [text for text in texts if len(text) >= _SHORTEST_TELLING_TEXT]


def _holds(node: ast.stmt | ast.expr, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)
