"""From a file's bytes to its text, however an editor saved it."""

import codecs
import re

from maker_checker.core.contract.problems import ContractError, Problem

MAX_BYTES = 128 * 1024

# The little-endian mark of UTF-32 starts with that of UTF-16, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_INDENT = re.compile("^[ \xa0]*(?:-[ \xa0]+)?(?:[\\w-]+:\xa0[ \xa0]*)?", re.MULTILINE)


def decode(data: bytes, path: str) -> str:
    if len(data) > MAX_BYTES:
        cause = f"The file is larger than {MAX_BYTES // 1024} KB."
        raise ContractError(Problem(path, 1, cause, "Move long checks into scripts, and call them with `run:`."))
    encoding = _encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, errors="replace").count("\n") + 1
        cause = f"This line is not valid {encoding.upper()} text."
        raise ContractError(Problem(path, line, cause, "Save the file as UTF-8.")) from None


def tidy(text: str, path: str) -> str:
    """Undo what editors and web pages add unseen: marks, line ends, no-break spaces in the layout."""
    text = re.sub(r"\r\r?\n|\r", "\n", text.lstrip("\ufeff"))
    if control := _CONTROL.search(text):
        line = text.count("\n", 0, control.start()) + 1
        cause = f"This line has the control character U+{ord(control[0]):04X}."
        raise ContractError(Problem(path, line, cause, "Remove it, and save the file as plain UTF-8 text."))
    text = re.sub(r"(?m)^[ \t\xa0]+$", "", text)
    return _INDENT.sub(lambda indent: indent[0].replace("\xa0", " "), text)


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # A contract starts with an ASCII character, so a zero byte beside it gives UTF-16 away.
    if data[1:2] == b"\0":
        return "utf-16-le"
    return "utf-16-be" if data[:1] == b"\0" else "utf-8"
