"""The edge-input search: writing calls as source, varying them, and running them."""

import ast
import datetime
from typing import Literal

import pytest

from checker_runner.python.edges.describing import describe_value
from checker_runner.python.edges.signatures import UNDECLARED, example_call, hint_allows
from checker_runner.python.edges.source import SourceWriter, UnwritableError, replace_node
from checker_runner.python.edges.variations import edge_values, interleaved

SHOP = """\
def initial(name: "str | None") -> str:
    return (name if name is not None else "?")[0]
class Cart:
    def __init__(self): self.items = []
    def add(self, item): self.items.append(item)
    def count(self): return len(self.items)
def save(): open("saved", "w")
def talk(): print("hello")
"""
TESTS = """\
import unittest, shop
class Shop(unittest.TestCase):
    def test_cart(self):
        cart = shop.Cart()
        cart.add("tea")
        self.assertEqual(cart.count(), 1)
    def test_blank(self):
        self.assertRaises(IndexError, shop.initial, "")
"""
COMMON = {"roots": ["."], "modules": {"shop": "shop.py"}, "seconds": 30, "seed": 0}


@pytest.mark.parametrize(
    ("value", "source", "imports"),
    [
        ({"a": (1,), "b": {2, 1}}, "{'a': (1,), 'b': set([1, 2])}", set()),
        (float("inf"), "float('inf')", set()),
        ([datetime.date(2024, 2, 29)], "[datetime.date(2024, 2, 29)]", {"datetime"}),
    ],
)
def test_a_value_is_written_as_source(value, source, imports):
    writer = SourceWriter(())
    assert (writer.write(value), writer.imports) == (source, imports)


@pytest.mark.parametrize("value", [lambda: 1, list(range(41)), "a" * 2001], ids=["function", "list", "text"])
def test_a_value_that_is_foreign_or_too_large_is_not_written(value):
    with pytest.raises(UnwritableError):
        SourceWriter(()).write(value)


def test_a_node_is_replaced_after_letters_of_several_bytes():
    code = "f('é', 1)"
    assert replace_node(code, ast.parse(code).body[0].value.args[1], "None") == "f('é', None)"


@pytest.mark.parametrize(
    ("hint", "value", "allowed"),
    [
        (int | None, None, True),
        (float, 1, True),
        (list[int], ["a"], False),
        (tuple[int, int], (1,), False),
        (Literal["a"], "b", False),
        (UNDECLARED, 1, None),
    ],
)
def test_a_hint_allows_a_value_or_does_not_say(hint, value, allowed):
    assert hint_allows(hint, value) is allowed


def test_an_example_call_passes_the_required_parameters():
    def order(items: list[int], note: str | None, *, paid: bool, count=1): ...

    assert example_call("order", order, SourceWriter(())) == "order([3, 3], 'some text', paid=True)"


@pytest.mark.parametrize("value", ["ab", [1, 2]])
def test_a_number_in_the_change_is_tried_as_a_length(value):
    assert {20, 21} <= {len(edge) for edge, valid in edge_values(value, type(value), (20,)) if valid}


def test_edge_values_keep_to_the_hint_and_doubt_a_resized_record():
    assert [value for value, _ in edge_values(5, int, ())] == [0, -1, 1, -5, 6, 4, 10_000]
    assert list(edge_values("a", Literal["a", ""], ())) == [("", True)] * 4
    assert next(edge_values((1, 2), UNDECLARED, ())) == ((), False)


def test_sources_take_turns():
    assert "".join(interleaved(map(iter, ["abc", "", "x", "12"]))) == "ax1b2c"


def test_a_description_ignores_order_addresses_and_rounding():
    assert describe_value({"b": object(), "a": 0.1 + 0.2}) == describe_value({"a": 0.3, "b": object()})
    assert describe_value([1, 2])["digest"] != describe_value([2, 1])["digest"]


def search(project, name, **request):
    project.write({"shop.py": SHOP})
    found = project.observe("python.edges.worker", {**COMMON, "search": name, **request})
    assert (found["timed_out"], found["died"]) == (False, False)
    return found["runs"]


def test_an_object_is_recorded_as_the_calls_that_made_it(project):
    project.write({"shop.py": SHOP, "test_shop.py": TESTS})
    request = {**COMMON, "command": "python -m unittest", "changed": [], "spared": []}
    found = project.observe("python.edges.record", request)
    calls = {call["entry"]: call["code"] for call in found["calls"]}
    assert calls["shop.Cart.count"] == "a = Cart()\na.add('tea')\na.count()"
    assert found["raised"] == [{"exception": "IndexError", "place": {"module": "shop", "line": 2}}]
    assert found["failing"] == []


def test_exploring_from_hints_finds_the_input_that_crashes(project):
    changed = {"entries": [["shop", "initial"]], "spans": {"shop": [[1, 2]]}}
    runs = search(project, "explore", calls=[], words=[], examples=[], **changed)
    crashes = {run["case"]["code"]: run["outcome"] for run in runs if run["outcome"]["ending"] == "raised"}
    assert list(crashes) == ["initial('')"]
    assert crashes["initial('')"]["frames"] == [{"module": "shop", "line": 2}]
    assert "initial(None)" in [run["case"]["code"] for run in runs]


@pytest.mark.parametrize("apart", [False, True])
def test_a_replay_says_how_each_case_ended_and_stops_side_effects(project, apart):
    calls = {"initial": "initial('tea')", "save": "save()", "talk": "talk()", "gone": "gone()"}
    cases = [{"code": code, "imports": [f"shop:{name}"]} for name, code in calls.items()]
    outcomes = [run["outcome"] for run in search(project, "replay", cases=cases, apart=apart)]
    assert [outcome["ending"] for outcome in outcomes] == ["returned", "effects", "returned", "missing"]
    assert (outcomes[0]["value"]["shown"], outcomes[2]["printed"]["text"]) == ("'t'", "hello\n")
    assert not (project.root / "saved").exists()


def test_a_probe_loses_its_expected_value_and_is_doubted_if_it_breaks_the_hints(project):
    runs = search(project, "probes", probes=["initial('') -> 'x'", "initial(5)", "absent_name()", "1 + 1"])
    assert [(run["case"]["code"], run["case"]["doubt"]) for run in runs] == [
        ("initial('')", ""),
        ("initial(5)", "type"),
    ]
