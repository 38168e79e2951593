"""Load the runner into other Python processes, which cannot import it by name."""

import os
import sys
import sysconfig
from pathlib import Path

STARTUP_FOLDER = str(Path(__file__).with_name("startup"))
MAIN_SCRIPT = str(Path(__file__).parents[1] / "__main__.py")


def code_to_call(module: str, function: str, argument: str) -> str:
    """Return one line of Python that loads the runner and calls one of its functions with a string."""
    return (
        f"import importlib, runpy; runpy.run_path({MAIN_SCRIPT!r})['load_package'](); "
        f"importlib.import_module('{__package__}.{module}').{function}({argument!r})"
    )


def run_at_startup(name: str, code: str) -> None:
    """Make every new process of this environment run a line of code, which must start with `import`."""
    Path(sysconfig.get_path("purelib"), f"maker_checker_{name}.pth").write_text(f"{code}\n")


def recording_environment(events_file: str = "") -> dict[str, str]:
    """Put the runner's `sitecustomize` on the path in two ways: a command may set PYTHONPATH, or use another venv."""
    if sys.prefix != sys.base_prefix:
        code = f"import sys; sys.path.insert(0, {STARTUP_FOLDER!r}); sys._maker_checker_events = {events_file!r}"
        run_at_startup("recording", code)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [STARTUP_FOLDER, os.environ.get("PYTHONPATH")]))}
