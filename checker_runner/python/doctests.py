"""Run the examples in a project's docstrings and documents, whether or not the project does."""

from __future__ import annotations

import doctest
import functools
import importlib
import re
import time
import traceback
import warnings
from typing import Any

from ..context import Context, Json
from .batch import each_in_turn
from .isolation import enter_project

SECONDS_PER_FILE = 20
SECONDS_IN_ALL = 120
_SETTINGS_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "conftest.py", "docs/conf.py")
_FROM_PYTEST = ("ALLOW_UNICODE", "ALLOW_BYTES", "NUMBER")


def observe(request: Json, context: Context) -> Json:
    """`files` gives each path's module, or null for a document. Only files with examples are answered for."""
    texts = {path: _read(context, path) for path in request["files"]}
    paths = [path for path, text in texts.items() if re.search(r"^\s*>>> ", text, re.MULTILINE)]
    enter = functools.lru_cache(lambda: enter_project(request["roots"], context))
    flags = _flags(context)

    def work(path: str) -> Json:
        warnings.simplefilter("ignore")
        try:
            enter()
            tests = _find(path, request["files"][path], texts[path])
        except BaseException as error:  # noqa: BLE001 - the file is reported as not run
            return {"ended": f"could not be loaded: {error!r}"[:300]}
        runner = _Runner(verbose=False, optionflags=flags)
        for test in tests:
            runner.run(test, out=lambda _text: None)
        return {"examples": runner.examples}

    deadline = time.monotonic() + min(SECONDS_IN_ALL, context.seconds_left)
    answers = each_in_turn(paths, work, seconds_each=SECONDS_PER_FILE, seconds_left=lambda: deadline - time.monotonic())
    answers = {path: answers.get(path, {"ended": "was not reached in time"}) for path in paths}
    return {
        "examples": [{**found, "path": path} for path in paths for found in answers[path].get("examples", ())],
        "not_run": {path: answer["ended"] for path, answer in answers.items() if "ended" in answer},
    }


def _read(context: Context, path: str) -> str:
    file = context.root / path
    return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""


def _flags(context: Context) -> int:
    """Lenient about white space and `...`, and about whatever else the project's settings name."""
    for name in _FROM_PYTEST:
        doctest.register_optionflag(name)
    settings = "".join(_read(context, str(context.folder / name)) for name in _SETTINGS_FILES)
    detail = doctest.IGNORE_EXCEPTION_DETAIL if "IGNORE_EXCEPTION_DETAIL" in settings else 0
    return doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | detail


def _find(path: str, module: str | None, text: str) -> list[doctest.DocTest]:
    if module:
        return doctest.DocTestFinder(parser=_Parser()).find(importlib.import_module(module))
    return [_Parser().get_doctest(text, {"__name__": "__main__"}, path, path, 0)]


class _Parser(doctest.DocTestParser):
    def get_examples(self, string: str, name: str = "<string>") -> list[doctest.Example]:
        """The fence that ends a Markdown block is no part of the expected output."""
        return super().get_examples(re.sub(r"(?m)^[ \t]*(```|~~~).*$", "", string), name)


class _Runner(doctest.DocTestRunner):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.examples: list[Json] = []

    def report_success(self, out: Any, test: doctest.DocTest, example: doctest.Example, got: str) -> None:
        self._add(test, example, passed=True)

    def report_failure(self, out: Any, test: doctest.DocTest, example: doctest.Example, got: str) -> None:
        self._add(test, example, passed=_is_same_exception(example, got), got=got[-1000:])

    def report_unexpected_exception(
        self, out: Any, test: doctest.DocTest, example: doctest.Example, exc_info: Any
    ) -> None:
        error = exc_info[1]
        in_example = (traceback.extract_tb(exc_info[2]) or [None])[-1]
        self._add(
            test,
            example,
            passed=False,
            got="".join(traceback.format_exception_only(type(error), error))[-1000:],
            exception=type(error).__name__,
            undefined_name=isinstance(error, NameError) and bool(in_example and in_example.filename[:8] == "<doctest"),
            needs_surroundings=isinstance(error, (OSError, EOFError, ModuleNotFoundError)),
        )

    def _add(self, test: doctest.DocTest, example: doctest.Example, **facts: object) -> None:
        line = None if test.lineno is None else test.lineno + example.lineno + 1
        self.examples.append(
            {"owner": test.name, "line": line, "source": example.source[:1000], "want": example.want[:1000], **facts}
        )


def _is_same_exception(example: doctest.Example, got: str) -> bool:
    """People leave out the module in front of an exception's name."""
    return bool(example.exc_msg) and got.endswith(f".{example.exc_msg}")
