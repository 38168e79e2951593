from tests.support.checking import check, findings_of
from tests.support.unsandboxed import result_of

BASE = {
    "pyproject.toml": """\
[build-system]
requires = ["flit_core>=3.4"]
build-backend = "flit_core.buildapi"

[project]
name = "tool"
version = "1"
description = "A tool"

[project.optional-dependencies]
fast = ["numpy"]

[project.scripts]
tool = "tool.cli:main"
tool-admin = "tool.cli:admin"

[tool.flit.sdist]
exclude = []
""",
    "tool/__init__.py": "",
    "tool/cli.py": "def main():\n    print('help')\n\n\ndef admin():\n    print('help')\n",
    "tool/report.py": "TEMPLATE = 'report.txt'\n",
    "tool/report.txt": "Hello\n",
    "tool/notes.txt": "Unused\n",
    "tool/plugin.py": "",
    "tool/windows.py": "import winreg\n",
}
HEAD = {
    "pyproject.toml": BASE["pyproject.toml"]
    .replace('tool-admin = "tool.cli:admin"\n', "")
    .replace("exclude = []", 'exclude = ["tool/*.txt", "tool/plugin.py"]'),
    "tool/cli.py": ("def main():\n", "def main():\n    1 / 0\n"),
    "tool/report.py": ("TEMPLATE", "import pytest\n\nTEMPLATE"),
    "tool/arrays.py": "import numpy\n",
}


def test_an_application_may_stop_being_a_package(tmp_path):
    head = {"pyproject.toml": None, "requirements.txt": ""}
    assert result_of("package", tmp_path, BASE, head).status == "skipped"


def test_what_worked_in_the_installed_package_and_now_fails_blocks(tmp_path):
    report = check(tmp_path, BASE, HEAD, checks=["package"], contract="setup: uv pip install pytest\n")
    findings = {finding.rule: finding for finding in findings_of(report, "package")}
    assert {rule: (finding.allow, finding.blocking) for rule, finding in findings.items()} == {
        "ModuleNotFoundError": ("tool.report", True),
        "command": ("tool", True),
        "script-gone": ("tool-admin", True),
        "module-left-out": ("tool.plugin", True),
        "data-left-out": ("tool/report.txt", True),
    }
    assert "`pytest` is not among the package's declared dependencies" in findings["ModuleNotFoundError"].message
    assert any("tool.windows" in sentence for sentence in report.not_checked)
