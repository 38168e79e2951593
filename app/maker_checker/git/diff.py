"""What differs between two commits, line by line."""

import re
from collections.abc import Iterator

from maker_checker.core.change import FileChange, Hunk
from maker_checker.git.repository import GitError, Repository
from maker_checker.git.tree import decode_path

MAX_DIFF_BYTES = 200_000_000

_DIFF = ("diff-tree", "-r", "--find-renames", "-l5000", "--no-ext-diff", "--no-textconv")
# Lines of content start with a sign, so neither of these can be forged by a file.
_FILE_HEADER = re.compile(rb"^diff --git .*\n", re.MULTILINE)
_HUNK_HEADER = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,\d+)? @@.*\n", re.MULTILINE)


def diff(repository: Repository, old: str, new: str) -> tuple[FileChange, ...]:
    patch = repository.first_bytes(*_DIFF, "--patch", "--unified=0", old, new, limit=MAX_DIFF_BYTES)
    if len(patch) == MAX_DIFF_BYTES:
        raise GitError(f"The diff is larger than {MAX_DIFF_BYTES // 10**6} MB, which is too large to check.")
    sections = iter(_FILE_HEADER.split(patch)[1:])
    fields = map(decode_path, repository.run(*_DIFF, "--name-status", "-z", old, new).split(b"\0")[:-1])
    changes = []
    for status in fields:
        old_path = next(fields)
        new_path = next(fields) if status.startswith("R") else old_path
        if status == "T":
            next(sections)  # a file that turns into a link is shown as a removal and an addition
        hunks = tuple(_hunks(next(sections)))
        changes.append(FileChange(None if status == "A" else old_path, None if status == "D" else new_path, hunks))
    return tuple(changes)


def _hunks(section: bytes) -> Iterator[Hunk]:
    parts = _HUNK_HEADER.split(section)[1:]
    for index in range(0, len(parts), 4):
        old_start, removed, new_start, body = parts[index : index + 4]
        added = (line[1:].removesuffix(b"\r") for line in body.split(b"\n") if line.startswith(b"+"))
        lines = tuple(line.decode(errors="replace") for line in added)
        yield Hunk(int(old_start), 1 if removed is None else int(removed), int(new_start), lines)
