"""Runs the runner's steps without a sandbox, under this Python and, as system tests, under Python 3.9."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
OLDEST_PYTHON = CHECKOUT / ".cache/python3.9/bin/python"
NEW_ENVIRONMENT = """
import glob, sys, sysconfig, venv
venv.create(sys.argv[1], symlinks=True)
with open(glob.glob(sys.argv[1] + "/lib/*/site-packages")[0] + "/pytest.pth", "w") as file:
    file.write(sysconfig.get_path("purelib"))
"""


class Project:
    """A folder with its own virtual environment, since steps write into the one that they run in."""

    def __init__(self, folder, python):
        self.root, self.tools, self.venv = folder / "project", folder / "tools", folder / "venv"
        self.root.mkdir()
        self.tools.mkdir()
        self.python = self.venv / "bin/python"
        subprocess.run([python, "-c", NEW_ENVIRONMENT, self.venv], check=True)

    def write(self, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(text)

    def answer(self, step, request, **envelope):
        defaults = {"folder": ".", "env": {}, "services": [], "preload": None, "files": {}, "seconds": 300}
        envelope = {"request": request, "tools": str(self.tools), **defaults, **envelope}
        env = {
            "PATH": f"{self.python.parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.root.parent),
            "TMPDIR": str(self.root.parent),
            "NO_COLOR": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        argv = [self.python, "-I", CHECKOUT / "checker_runner/__main__.py", step]
        done = subprocess.run(argv, input=json.dumps(envelope), cwd=self.root, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def observe(self, step, request, **envelope):
        answer = self.answer(step, request, **envelope)
        assert "error" not in answer, answer
        return answer["evidence"]


@pytest.fixture
def oldest_project(tmp_path):
    assert OLDEST_PYTHON.exists(), "Run scripts/system/runner.sh."
    return Project(tmp_path, OLDEST_PYTHON)


@pytest.fixture(params=["this-python", pytest.param("python-3.9", marks=pytest.mark.system)])
def project(request, tmp_path):
    if request.param == "python-3.9":
        return request.getfixturevalue("oldest_project")
    return Project(tmp_path, sys.executable)
