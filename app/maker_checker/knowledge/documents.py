"""YAML, and Markdown with YAML at its top, read as people write them and changed without losing their edits."""

import io
import re
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from maker_checker.core.contract.document import read_document
from maker_checker.core.contract.encoding import tidy
from maker_checker.core.contract.problems import ContractError
from maker_checker.knowledge.draft import BrokenFileError

Model = TypeVar("Model", bound=BaseModel)

_OPENING = re.compile(r"\s*---[^\S\n]*\n")
_CLOSING = re.compile(r"^---[^\S\n]*(?:\n|\Z)", re.MULTILINE)
_START = "<!-- maker-checker: start. What stands between this line and its end is rewritten. -->"
_END = "<!-- maker-checker: end -->"
_BLOCK = re.compile(r"<!-- maker-checker: start(?:(?!<!-- maker-checker: start).)*?^" + _END, re.DOTALL | re.MULTILINE)


def read_yaml(text: str) -> dict[str, Any]:
    try:
        # The contract's reader explains mistakes, and bounds depth and aliases; this one keeps comments.
        read_document(text, "")
        fields = _yaml().load(tidy(text, ""))
    except ContractError as error:
        raise broken(error) from None
    except MarkedYAMLError as error:
        raise BrokenFileError(f"it is not valid YAML: {error.problem}") from None
    except (YAMLError, ValueError, TypeError, AssertionError) as error:
        raise BrokenFileError(f"it is not valid YAML: {str(error).splitlines()[0]}") from None
    if not isinstance(fields, dict | None):
        raise BrokenFileError("it should hold `key: value` lines")
    return {} if fields is None else fields


def broken(error: ContractError) -> BrokenFileError:
    first = error.problems[0]
    return BrokenFileError(f"line {first.line}: {first.cause} {first.fix}")


def write_yaml(fields: Mapping[str, Any]) -> str:
    output = io.StringIO()
    _yaml().dump(fields, output)
    return output.getvalue()


def validated(model: type[Model], fields: Mapping[str, Any] | str) -> Model:
    """From YAML's fields, or from JSON text."""
    try:
        if isinstance(fields, str):
            return model.model_validate_json(fields)
        return model.model_validate({key: value for key, value in fields.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            raise BrokenFileError(f"`{key}` is not one of its keys: {', '.join(model.model_fields)}") from None
        raise BrokenFileError(f"`{key}`: {first['msg']}" if key else first["msg"]) from None


def split(text: str) -> tuple[str, str]:
    """The front matter, which keeps its line numbers, and the body."""
    opening = _OPENING.match(text)
    if opening is None:
        return "", text
    closing = _CLOSING.search(text, opening.end())
    if closing is None:
        raise BrokenFileError("its front matter has no closing `---` line")
    return "\n" * opening[0].count("\n") + text[opening.end() : closing.start()], text[closing.end() :]


def document(fields: Mapping[str, Any], body: str) -> str:
    return f"---\n{write_yaml(fields).lstrip()}---\n{body}"


def with_fields(text: str, **changes: object) -> str:
    """Other keys, comments and the body stay as they are."""
    front, body = split(text)
    fields = read_yaml(front)
    fields.update(changes)
    return document(fields, body)


def appended(text: str, section: str) -> str:
    return f"{text.rstrip()}\n\n{section.strip()}\n"


def with_block(text: str, content: str, newline: str = "\n") -> str:
    """Replace our part of a file that people also write in, or add it at the end."""
    inert = content.strip().replace("<!-- maker-checker:", "<!-- maker-checker;")
    block = f"{_START}\n\n{inert}\n\n{_END}".replace("\n", newline)
    if found := _BLOCK.search(text):
        return text[: found.start()] + block + text[found.end() :]
    gap = newline * (1 if text.endswith("\n") else 2) if text else ""
    return text + gap + block + newline


def _yaml() -> YAML:
    yaml = YAML()
    yaml.width = 10_000
    yaml.indent(sequence=4, offset=2)
    return yaml
