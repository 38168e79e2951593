"""Differences that the first round of variations, or a look at the function alone, would miss."""

import pytest

from maker_checker.change import Task
from tests.support import checking

OLD = """\
def _require_role(role, wanted):
    if wanted is not None and role != wanted:
        raise PermissionError("wrong role")

def greet(role, wanted=None, name=""):
    _require_role(role, wanted)
    return "Hello"

def setting(line):
    key, _, value = line.partition("=")
    return key, value

def row(cells, fill=None, width=None):
    cells = cells + [fill] * ((width or 0) - len(cells))
    return [cell for cell in cells if cell is not None]
"""
TESTS = """\
from kit import *

def test_all():
    assert greet("admin", "admin") == "Hello" and setting("a=b") == ("a", "b")
    assert row(["a"], fill="-") == ["a"] and row(["a"], width=3) == ["a"]
"""
BASE = {"requirements.txt": "", "kit/__init__.py": OLD, "tests/test_kit.py": TESTS}
LOOSER = OLD.replace(" and role != wanted:", ":\n        if role in wanted:\n            return")


def findings(folder, head, title=""):
    report = checking.check(folder, BASE, head, checks=["edge_inputs"], task=Task(title))
    return {each.subject.removeprefix("kit."): each for each in checking.findings_of(report, "edge_inputs")}


def test_a_dropped_refusal_is_traced_to_its_line_beside_a_tested_feature(tmp_path):
    code = LOOSER.replace('return "Hello"', 'return f"Hello {name}".strip()')
    tests = TESTS + '    assert greet("guest", name="Ann") == "Hello Ann"\n'

    finding = findings(tmp_path, {"kit/__init__.py": code, "tests/test_kit.py": tests})["greet"]

    assert (finding.rule, finding.blocking, finding.line) == ("newly-accepted", False, 4)
    assert "-> raises PermissionError" in finding.message
    assert "The likely cause is in `_require_role`" in finding.message


@pytest.mark.system
def test_a_refactoring_may_not_drop_a_refusal(tmp_path):
    finding = findings(tmp_path, {"kit/__init__.py": LOOSER}, "refactor: roles")["greet"]

    assert (finding.rule, finding.blocking) == ("newly-accepted", True)


def test_punctuation_and_the_options_of_other_tests_are_tried(tmp_path):
    code = OLD.replace("return key, value", "return key, [value][key[-1:].count(chr(126))]")
    code = code.replace(
        "[fill] * ((width or 0) - len(cells))", "[fill and fill[width or 0]] * ((width or 0) - len(cells))"
    )

    found = findings(tmp_path, {"kit/__init__.py": code})

    assert {name: (each.rule, each.blocking) for name, each in found.items()} == {
        "setting": ("IndexError", True),
        "row": ("IndexError", True),
    }
