import pytest

from maker_checker.checks.types.judging import judge
from maker_checker.evidence import NoEvidenceError
from maker_checker.languages import TypeCheck
from maker_checker.languages.project import Project
from maker_checker.languages.python.mypy import type_check
from maker_checker.languages.results import Diagnostic, TypeRun, new_diagnostics
from tests.support.repos import MemoryTree, memory_change

CHANGE = memory_change({"a.py": "old\n", "b.py": "old\n"}, {"b.py": "new\n"})
PROJECT = Project("python")


def at(path, line, message="wrong"):
    return Diagnostic(path=path, line=line, code="code", message=message)


@pytest.mark.parametrize(
    ("base", "head", "new"),
    [
        ([at("a.py", 1)], [at("a.py", 9)], []),
        ([at("a.py", 1)], [at("b.py", 1)], []),
        ([at("a.py", 1, "see line 3")], [at("a.py", 1, "see line 4")], []),
        ([at("a.py", 1)], [at("a.py", 1), at("b.py", 5)], [at("b.py", 5)]),
        ([at("b.py", 1)], [at("b.py", 1), at("b.py", 7)], [at("b.py", 1)]),
        ([at("a.py", 1, "in Old")], [at("a.py", 1, "in New")], []),
        ([at("b.py", 1, "in Old")], [at("b.py", 1, "in New")], [at("b.py", 1, "in New")]),
        ([at("a.py", 1)], [at("a.py", 1), at("a.py", 1, "more")], [at("a.py", 1, "more")]),
    ],
)
def test_an_old_diagnostic_may_move_but_not_multiply(base, head, new):
    assert new_diagnostics(head, base, CHANGE) == new


def mypy_said(*codes, exit_code=None):
    output = "".join(f"a.py:1: error: about {code}  [{code}]\n" for code in codes)
    return TypeRun(exit_code=int(bool(codes)) if exit_code is None else exit_code, output=output, timed_out=False)


@pytest.mark.parametrize(
    ("configured", "base", "head", "blocks"),
    [
        (True, ["index"], ["index", "arg-type"], True),
        (True, [], ["import-untyped", "no-any-return"], False),
        (False, ["import-untyped"], ["import-untyped", "arg-type"], True),
        (False, ["index"], ["index", "arg-type"], False),
        (False, [], ["var-annotated"], False),
    ],
)
def test_which_new_type_errors_block(configured, base, head, blocks):
    check = TypeCheck("mypy", configured, ())

    assert judge(mypy_said(*head), mypy_said(*base), check, PROJECT, CHANGE).blocks is blocks


def test_a_checker_that_crashes_only_on_the_head_gives_no_pass():
    with pytest.raises(NoEvidenceError):
        judge(mypy_said(exit_code=2), mypy_said(), TypeCheck("mypy", True, ()), PROJECT, CHANGE)


@pytest.mark.parametrize(
    ("files", "targets"),
    [
        ({"shop/a.py": "def f(x):\n    pass\n"}, None),
        ({"shop/a.py": "def f(x: int) -> None:\n    pass\n", "tests/test_a.py": ""}, ["shop"]),
        ({"shop/__init__.py": "", "shop/py.typed": ""}, ["shop"]),
        ({"setup.py": "", "setup.cfg": "[mypy]\nstrict = True\n", "src/shop/__init__.py": ""}, ["src/shop"]),
        ({"mypy.ini": "[mypy]\nfiles = shop\n", "shop/a.py": ""}, []),
        ({"mypy.ini": "[mypy]\nfiles = shop.py\n", "shop/__init__.py": ""}, ["shop"]),
    ],
)
def test_mypy_runs_where_a_project_is_configured_or_annotated(files, targets):
    tree = MemoryTree(files)
    check = type_check(tree, tree, PROJECT)

    assert (check and [word for word in check.command.split()[3:] if not word.startswith("--")]) == targets
