"""What only runs under Python 3.9. Every test that uses the `project` fixture runs under it too."""

import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.system

CHECKOUT = Path(__file__).parents[2]
IMPORT_ALL = """
import importlib, runpy, sys
runpy.run_path("checker_runner/__main__.py")["load_package"]()
for name in sys.argv[1:]:
    try:
        importlib.import_module(name.replace("checker_runner", "_maker_checker_runner"))
    except ModuleNotFoundError as error:
        assert name.endswith("_tool") and error.name in ("django", "alembic", "sqlalchemy"), (name, error)
print(*sys.version_info[:2])
"""


def test_every_module_can_be_imported(oldest_project):
    files = [file.relative_to(CHECKOUT).with_suffix("") for file in CHECKOUT.glob("checker_runner/**/*.py")]
    modules = [".".join(file.parts).removesuffix(".__init__") for file in files]
    assert "checker_runner.python.edges.worker" in modules
    argv = [oldest_project.python, "-c", IMPORT_ALL, *modules]
    done = subprocess.run(argv, cwd=CHECKOUT, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("3 9\n", "")


def test_markers_show_what_each_test_runs(oldest_project):
    shop = "def used():\n    return 1\ndef unused():\n    return 2\n"
    tests = "import shop\ndef test_used(): shop.used()\ndef test_unused(): shop.unused()\n"
    oldest_project.write({"shop.py": shop, "test_shop.py": tests})
    packages = next(oldest_project.venv.glob("lib/*/site-packages/pytest.pth")).read_text()
    (oldest_project.tools / "coverage").symlink_to(packages)
    to_mark = {"shop.py": {"name": "m", "lines": [2], "functions": [], "installed": "shop.py"}}
    run = oldest_project.observe("tests", {"command": "python -m pytest", "to_mark": to_mark})
    assert [test["seen"] for test in run["results"]] == [["m:2", "m:changed"], ["m:other"]]
    assert run["seen_outside_tests"] == ["m"]
