"""Python imports this as it starts, in every process of a test command."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from typing import Any


def _start() -> None:
    here = os.path.dirname(__file__)  # noqa: PTH120 - importing pathlib would slow every process
    sys.path[:] = [entry for entry in sys.path if entry != here]
    if "MAKER_CHECKER_TEST_EVENTS" in os.environ:
        runner = _load("__main__", [f"{here}/../.."], name="_maker_checker_loader")
        runner["load_package"]()
        importlib.import_module(f"{runner['NAME']}.python.recording").start_recording()
    _load("sitecustomize", sys.path, name="sitecustomize")  # the one that this file hides


def _load(module_name: str, path: list[str], name: str) -> dict[str, Any]:
    found = importlib.machinery.PathFinder.find_spec(module_name, path)
    spec = found and importlib.util.spec_from_file_location(name, found.origin)
    if not (spec and spec.loader):
        return {}
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return vars(module)


_start()
