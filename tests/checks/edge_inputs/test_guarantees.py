"""When a changed value blocks, through the real sandbox."""

import pytest

from maker_checker.change import Task
from maker_checker.checks.edge_inputs.evidence import Case, Kind, Outcome, Pair, Result
from maker_checker.checks.edge_inputs.guarantees import Guarantees, documented_calls
from maker_checker.languages.project import Project
from tests.support import checking
from tests.support.repos import memory_change

OLD = """\
import json
from dataclasses import dataclass

def slug(text):
    return "-".join(text.lower().replace("&", "and").split())

def is_blank(text: str) -> bool:
    return bool(text) and text.isspace()

def dumps(words):
    return json.dumps(words)

def loads(text):
    return json.loads(text)

def smallest(numbers):
    return sorted(numbers)[0]

def fee(cents, member):
    if cents > 5000:
        return 0 if member else 100
    return 300

def width(text):
    return len(text)

@dataclass
class Timer:
    seconds: int

    def reset(self):
        self.seconds = 0
"""
EDITS = [
    ('.replace("&", "and")', ""),
    ("bool(text) and", "text and"),
    ("json.dumps(words)", "json.dumps([word for word in words if word])"),
    ("return sorted(numbers)[0]", "numbers.sort(); return numbers[0]"),
    ("0 if member else 100", "100"),
    ("len(text)", "len(text.encode())"),
    ("self.seconds = 0", "self.seconds = None"),
]
TESTS = """\
from kit import *

def test_all():
    assert slug("A b") == "a-b" and is_blank(" ") and width("ab") == 2
    assert dumps(["a", "b"]) == '["a", "b"]' and loads('["c"]') == ["c"]
    assert smallest([1, 2]) == 1 and fee(100, False) == 300
    Timer(3).reset()
"""
BASE = {
    "requirements.txt": "",
    "README.md": 'print(kit.slug("Salt & Pepper"))  # => "salt-and-pepper"\n',
    "kit/__init__.py": OLD,
    "tests/test_kit.py": TESTS,
}
BACKED = {
    "slug": ("changed-value", True),
    "is_blank": ("changed-type", True),
    "dumps": ("broken-round-trip", True),
}


def findings(folder, title):
    new = OLD
    for before, after in EDITS:
        new = new.replace(before, after)
    report = checking.check(folder, BASE, {"kit/__init__.py": new}, checks=["edge_inputs"], task=Task(title))
    return {each.subject.removeprefix("kit."): each for each in reversed(checking.findings_of(report, "edge_inputs"))}


def test_a_value_blocks_where_a_document_a_type_or_a_round_trip_backs_the_base(tmp_path):
    found = findings(tmp_path, "feat: new rules")
    assert {name: (each.rule, True) for name, each in found.items() if each.blocking} == BACKED
    assert "loads(dumps(value)) == value` is `False`" in found["dumps"].message
    assert "add a criterion whose test is `width(" in found["width"].message


def test_a_refactoring_must_keep_the_results_of_ordinary_inputs(tmp_path):
    found = findings(tmp_path, "refactor(kit): tidy up")
    assert {name: (each.rule, each.blocking) for name, each in found.items()} == {
        **BACKED,
        "smallest": ("changed-argument", True),
        "fee": ("changed-value", True),
        "width": ("changed-value", False),
        "Timer.reset": ("changed-attribute", False),
    }
    assert "`fee(5001, True)` is now `100`" in found["fee"].message


def returned(value):
    return Outcome(ending="returned", value=Result(type="str", shown=repr(value), digest=value))


def pair(code, old="a", new="b", **facts):
    return Pair(Case(**{"code": code, "entry": "kit.f", "origin": "test", **facts}), returned(old), returned(new))


def guarantee(code, *, title="perf: faster", document="", tested="a"):
    change = memory_change({"README.md": document}, {"kit.py": ""})
    change = type(change)(change.base, change.head, change.files, Task(title))
    tried = pair(code, varied=True)
    pairs = [pair("f('1.2', 3)", new=tested), tried]
    return Guarantees(change, Project("python"), pairs, adds_tests=True).broken_by(Kind.VALUE, tried)


@pytest.mark.parametrize("code", ["f('10.2', 3)", "f('1.2', 0)", 'f("a.B", 1000)'])
def test_an_input_like_a_tests_is_ordinary(code):
    assert "title promises" in guarantee(code)


@pytest.mark.parametrize("code", ["f('1.', 3)", "f('1.2', -1)", "f('1.2\\x00', 3)", "f('é1.2', 3)", "f('1.2', 1e-09)"])
def test_an_odd_input_is_not(code):
    assert guarantee(code) == ""


@pytest.mark.parametrize("facts", [{"title": "refactor!: drop it"}, {"title": "Fix the refactor: f"}, {"tested": "b"}])
def test_nothing_is_promised_by_another_title_or_beside_a_test_of_new_behaviour(facts):
    assert guarantee("f('1.3', 3)", **facts) == ""


@pytest.mark.parametrize(
    ("document", "backs"),
    [
        ("kit.f(1);\n//=> 'a'", True),
        ('`f(1)` returns `"a"`', True),
        ("f(1)  # 'b'", False),
        ("half(1)  # 'a'", False),
        (">>> f(1)\n'a'", False),
    ],
)
def test_only_an_example_with_the_bases_result_backs_it(document, backs):
    assert bool(guarantee("kit.f(1)", title="", document=document)) is backs


@pytest.mark.parametrize(("call", "backs"), [("f('x', 1)", True), ("f(' x ', 1)", False)])
def test_spaces_count_inside_an_examples_strings_and_not_between_its_words(call, backs):
    assert bool(guarantee(call, title="", document='f( "x",1 )  //=>  "a"')) is backs


def test_calls_are_read_from_lines_that_show_a_result():
    assert documented_calls("print(kit.f(g(1)))  # 2\nexit()\nx = h('a') -> 3") == ["f(g(1))", "h('a')"]


def test_a_dependencys_update_is_judged_by_the_recorded_calls(tmp_path):
    base = {
        "requirements.txt": "idna==3.6\n",
        "kit/__init__.py": "import idna\n\ndef describe(name):\n    return f'{name} {idna.__version__}'\n",
        "tests/test_kit.py": "from kit import describe\n\ndef test_it():\n    assert describe('a')\n",
    }
    report = checking.check(tmp_path, base, {"requirements.txt": "idna==3.7\n"}, checks=["edge_inputs"])
    [finding] = checking.findings_of(report, "edge_inputs")
    assert (finding.subject, finding.rule, finding.blocking) == ("kit.describe", "changed-value", False)
    assert " 3.7'`, where the base returned" in finding.message
