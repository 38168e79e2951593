"""`python -I __main__.py STEP`: read a request on standard input, and write the evidence on standard output."""

import importlib
import importlib.util
import sys
from pathlib import Path

NAME = "_maker_checker_runner"


def load_package() -> None:
    spec = importlib.util.spec_from_file_location(NAME, Path(__file__).with_name("__init__.py"))
    assert spec is not None and spec.loader is not None
    sys.modules[NAME] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[NAME])


if __name__ == "__main__":
    load_package()
    importlib.import_module(f"{NAME}.step").main(sys.argv[1])
