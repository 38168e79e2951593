"""Markers in Python files run with their statements, and change nothing else."""

import ast
import inspect
import textwrap
from collections import defaultdict

import pytest

from checker_runner.python.coverage import Marking
from checker_runner.python.coverage_recorder import MARKERS, Markers

SIZE = '''\
def size(n):
    """Size."""
    if n < 0: return "é"
    elif(m := n) >= 9:
        with open(__file__) as file, open(__file__):
            for each in *file, 1:
                try:
                    return 9
                finally:
                    pass
    while True:
        match n:
            case _:
                return n
'''


def marking(code, lines):
    every = range(1, code.count("\n") + 2)
    return Marking(code, every, {"name": "m", "lines": list(lines or every), "functions": []})


def test_a_marker_runs_only_with_its_statement():
    seen = defaultdict(type(None))
    names = {MARKERS: seen, "__file__": __file__}
    exec(marking(SIZE, [4, 6, 12]).text(), names)

    def run(n):
        seen.clear()
        return names["size"](n), sorted(seen)

    assert run(-1) == ("é", ["m:changed"])
    assert run(9) == (9, ["m:4", "m:6", "m:changed"])
    assert run(3) == (3, ["m:12", "m:4", "m:changed"])
    assert names["size"].__doc__ == "Size."


@pytest.mark.parametrize("module", [textwrap, inspect, ast])
def test_a_whole_module_keeps_its_lines_and_its_behaviour(module):
    code = inspect.getsource(module)
    marked, names = marking(code, None).text(), {MARKERS: defaultdict(type(None)), "__name__": module.__name__}
    exec(marked, names)

    assert marked.count("\n") == code.count("\n")
    assert names["__doc__"] == module.__doc__
    assert {name for name in vars(module) if name[0] != "_"} <= names.keys()


@pytest.mark.parametrize(("body", "in_functions"), [("return b", [2]), ("...", [])])
def test_a_new_parameter_needs_a_call_unless_the_function_only_declares_types(body, in_functions):
    assert marking(f"def f(a, b):\n    {body}\n", [1]).description()["in_functions"] == in_functions


def test_a_marker_is_reported_once_a_test_until_too_many_tests_have_run_it():
    reports = []
    markers = Markers(lambda *report: reports.append(report))
    for _ in range(300):
        markers.start_test("test", None)
        assert [markers[name] for name in ("m:1", "m:changed") * 2] == [None] * 4

    assert [reports.count(each) for each in (("m:1", False), ("m:1", True), ("m:changed", False))] == [200, 1, 300]
