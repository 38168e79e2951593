"""YAML's traps, explained to someone who only wanted to write down a test."""

import re

from ruamel.yaml.error import MarkedYAMLError

from maker_checker.core.contract.problems import Problem

QUOTE_IT = "Put the whole value in single quotes (doubling any inside it), or on a line of its own below `|`."
_ALIGN = "Line it up with the other keys of its block; if it is, put the whole value in quotes."

# By a part of the parser's own words: the cause, and the fix.
_EXPLANATIONS = (
    ("character '\\t'", "YAML does not allow a tab here.", "Use spaces."),
    ("escape", "In double quotes, a backslash starts an escape.", "Use single quotes around this value."),
    ("quoted scalar", "A quote that opens here is never closed.", "Close it."),
    ("mapping values are not", "YAML takes the `: ` on this line as the end of a key, where no key can be.", _ALIGN),
    ("simple key", "This line is neither `key: value` nor a list item.", "Add the `: ` or the `- ` that it lacks."),
    ("alias", "YAML takes a leading `*` as an alias.", QUOTE_IT),
    ("flow sequence", "The list that opens with `[` here is broken.", "Close it, and put its items in quotes."),
    ("flow mapping", "The mapping that opens with `{` here is broken.", "Close it, and put its values in quotes."),
    ("cannot start any token", "A value without quotes cannot start with this character.", QUOTE_IT),
    ("but found '<scalar>'", "Text follows a closing quote or bracket, or this line is out of place.", QUOTE_IT),
    ("<block end>", "This line does not fit the block that it stands in.", _ALIGN),
)
# The parser notices these late; the mistake is where the construct began.
_LOCATED_AT_START = ("quoted scalar", "simple key", "flow sequence", "flow mapping")
_STRING = re.compile(r"""'[^']*'|"[^"]*"|\\.""")
_COMMENT = re.compile(r"[ \t]+#([^\n]*)")


def syntax_problem(error: MarkedYAMLError, text: str, path: str) -> Problem:
    said = f"{error.context or ''} {error.problem or ''}".strip()
    unknown = ("", f"This is not valid YAML: {said[:200]}.", _ALIGN)
    sign, cause, fix = next((row for row in _EXPLANATIONS if row[0] in said), unknown)
    mark = (error.context_mark if sign in _LOCATED_AT_START else None) or error.problem_mark or error.context_mark
    lines = text.rstrip("\n").split("\n")
    line = min(mark.line + 1, len(lines))
    if lines[line - 1].startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return Problem(path, line, "This is a marker of a merge conflict.", "Finish the merge.")
    if lines[line - 1].startswith("```"):
        return Problem(path, line, "This is a Markdown code fence.", "Remove it, and the one that matches it.")
    return Problem(path, line, cause, fix)


def cut_by_comment(value: str, text: str, end: int) -> bool:
    """Whether a comment began inside the quotes of `f('a #b')`, leaving a value that its writer never meant."""
    comment = _COMMENT.match(text, end)
    if not comment:
        return False
    left_open = set(_STRING.sub("", value)) & {"'", '"'}
    return any(quote in comment[1] for quote in left_open)
