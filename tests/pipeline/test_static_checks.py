"""Types, imports and lint, through the real sandbox."""

from tests.support.checking import PRICES, SHOP, check, findings_of


def test_a_new_type_error_blocks_under_the_settings_of_the_base(tmp_path):
    base = {"mypy.ini": "[mypy]\n", "shop/old.py": "count: int = 'many'\n"}
    head = {
        "mypy.ini": "[mypy]\nignore_errors = True\n",
        "shop/old.py": "import yaml\n\ncount: int = 'many'\n",
        PRICES: ("-> str", "-> bytes"),
    }
    report = check(tmp_path, [SHOP, base], head, checks=["types"])

    found = {finding.rule: (finding.blocking, finding.path, finding.line) for finding in findings_of(report, "types")}
    assert found == {
        "return-value": (True, PRICES, 6),
        "import-untyped": (False, "shop/old.py", 1),
        "already-failing": (False, None, None),
    }
    assert not report.scores.bug_detected


def test_every_changed_module_is_imported_but_docs_and_scripts_are_not(tmp_path):
    base = {
        "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\noptional-dependencies = {charts = ["Pillow"]}\n'
        "[tool.uv]\npackage = false\n",
        "shop/legacy.py": "import long_gone\n",
    }
    head = {
        "shop/limits.py": "import os\n\nMOST = int('ten')\n",
        "shop/charts.py": "import PIL\n",
        "shop/deploy.py": "import os\n\nURL = os.environ['DEPLOY_URL']\n",
        "shop/legacy.py": "import long_gone\n\nSTILL = 1\n",
        "docs/conf.py": "import sphinx\n",
        "examples/buy.py": "raise SystemExit(1)\n",
    }
    report = check(tmp_path, [SHOP, base], head, checks=["imports"])

    found = {finding.subject: finding for finding in findings_of(report, "imports")}
    assert {name: finding.blocking for name, finding in found.items()} == {
        "shop.limits": True,
        "shop.charts": False,
        "shop.deploy": False,
        "shop.legacy": False,
    }
    assert (found["shop.limits"].path, found["shop.limits"].line) == ("shop/limits.py", 3)
    assert "optional extra `charts`" in found["shop.charts"].message


def test_lint_advises_on_what_is_new(tmp_path):
    head = {PRICES: ("import os\n", "import os\nimport sys\n"), "ruff.toml": "lint.select = []\n"}
    base = {PRICES: ("def with_tax", "import os\n\n\ndef with_tax"), "ruff.toml": "lint.select = ['F']\n"}
    report = check(tmp_path, [SHOP, base], head, checks=["lint", "tests"])

    [finding] = report.findings
    assert (finding.rule, finding.line, finding.blocking) == ("F401", 2, False)
    assert (report.verdict, report.scores.code_quality) == ("PASS", 4)
