import pytest

from maker_checker.checks.edge_inputs.evidence import Case, Escaped, Outcome, Pair, Printed, Recording, Result
from maker_checker.checks.edge_inputs.judging import Gap, findings_of, repeats, result_of, shortlist
from maker_checker.checks.edge_inputs.rules import Classifier
from maker_checker.languages.project import Project
from maker_checker.languages.python.changes import ChangedCode
from maker_checker.languages.python.syntax import Location
from tests.support.repos import memory_change

FILE = "shop/text.py"
OLD = "def cut(text):\n    return text[:1]\n"
NEW = "def cut(text):\n    return text[0]\n"
PRINTING = "def cut(text):\n    print('cutting', text)\n"
CALLER = "def label(text):\n    return cut(text)\n"
GUARDING_CALLER = "def label(text):\n    return text and cut(text)\n"
HERE = Location(module="shop.text", line=2)
CASE = Case(code="cut('')", imports=("shop.text:cut",), entry="shop.text.cut", origin="test", varied=True)
BLOCKS, WARNS, SILENT = [True], [False], []


def returned(value):
    return Outcome(ending="returned", value=Result(type=type(value).__name__, shown=repr(value), digest=repr(value)))


def raised(exception="IndexError", **facts):
    return Outcome(**{"ending": "raised", "exception": exception, "frames": (HERE,), **facts})


def printed(line=2, **facts):
    return returned("").but(printed=Printed(text="cutting\n", frames=(HERE.but(line=line),), **facts))


def changed_code(old, new, files=None, edits=None):
    base = {"shop/__init__.py": "", FILE: old, **(files or {})}
    return ChangedCode(memory_change(base, {FILE: new, **(edits or {})}), Project("python"))


def differences(code, head, *, base=None, case=CASE, others=None, tests=None, criteria=""):
    ordinary = [Pair(case.but(code="cut('ab')", varied=False), returned("a"), returned("a"))]
    pairs = [Pair(case, base or returned(""), head), *(ordinary if others is None else others)]
    return shortlist(Classifier(code, tests or Recording(), criteria, pairs).differences())


def judged(head, *, old=OLD, new=NEW, files=None, edits=None, **facts):
    code = changed_code(old, new, files, edits)
    return findings_of(differences(code, head, **facts), code)


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        (returned(""), raised(), BLOCKS),
        (returned(""), raised("ValueError", message="not enough values to unpack"), BLOCKS),
        (returned(""), raised("ValueError", message="invalid literal for int()"), WARNS),
        (returned(""), raised(explicit=True), WARNS),
        (returned(""), raised("RecursionError"), WARNS),
        (returned(""), returned("a"), WARNS),
        (returned(False), returned(None), WARNS),
        (returned(""), Outcome(ending="slow"), WARNS),
        (raised("ValueError", explicit=True), raised(), WARNS),
        (raised("ValueError", explicit=True), raised("ShopError", explicit=True), WARNS),
        (returned([]), returned([]).but(driver="list"), WARNS),
        (raised("ValueError", explicit=True), raised("ShopError", explicit=True, parents=("ValueError",)), SILENT),
        (returned(""), returned(""), SILENT),
        (returned(""), raised("TypeError", frames=()), SILENT),
        (returned(""), Outcome(ending="missing"), SILENT),
        (returned(""), Outcome(ending="effects"), SILENT),
        (Outcome(ending="effects"), raised(), SILENT),
        (raised("KeyError"), raised(), SILENT),
        (raised(), returned(""), SILENT),
    ],
)
def test_how_the_sides_end(base, head, expected):
    assert [finding.blocking for finding in judged(head, base=base)] == expected


HINTED = CASE.but(origin="hints")
CRASHES = {
    "made from hints": ({"case": HINTED}, BLOCKS),
    "outside the declared type": ({"case": CASE.but(doubt="type")}, WARNS),
    "a call that only the base's tests make": ({"case": CASE.but(origin="old-test", varied=False)}, WARNS),
    "a private module": ({"case": CASE.but(imports=("shop.text:_Cutter",))}, WARNS),
    "an untested helper": ({"case": HINTED, "files": {"shop/view.py": CALLER}}, WARNS),
    "a tested helper": ({"files": {"shop/view.py": CALLER}}, BLOCKS),
    "a helper whose caller changed too": ({"old": OLD + CALLER, "new": NEW + GUARDING_CALLER}, WARNS),
    "a helper with a new caller": ({"new": NEW + CALLER}, BLOCKS),
    "exported, though its caller changed": (
        {"old": OLD + CALLER, "new": NEW + GUARDING_CALLER + "__all__ = ['cut']"},
        BLOCKS,
    ),
    "another parameter": ({"new": NEW.replace("text", "words")}, WARNS),
    "another type": ({"old": OLD.replace("text)", "text: str)"), "new": NEW.replace("text)", "text: bytes)")}, WARNS),
    "a new option": ({"new": NEW.replace("text)", "text: str, upper=False)")}, BLOCKS),
    "a new function": ({"old": "", "base": Outcome(ending="missing")}, WARNS),
    "documented": ({"new": "def cut(text):\n    'Raises IndexError.'; return text[0]\n"}, SILENT),
    "expected by a test": ({"tests": Recording(raised=(Escaped(exception="IndexError", place=HERE),))}, SILENT),
    "expected by a criterion": ({"criteria": "cut('') → raises IndexError"}, SILENT),
    "the protocol's own way": ({"new": NEW.replace("cut", "__getitem__")}, SILENT),
}


@pytest.mark.parametrize(("facts", "expected"), CRASHES.values(), ids=CRASHES)
def test_when_a_crash_blocks(facts, expected):
    assert [finding.blocking for finding in judged(raised(), **facts)] == expected


@pytest.mark.parametrize(
    ("exception", "expected"), [("AttributeError", WARNS), ("OperationalError", SILENT), ("NameError", BLOCKS)]
)
def test_a_function_that_never_works_here_may_lack_its_set_up(exception, expected):
    assert [finding.blocking for finding in judged(raised(exception), case=HINTED, others=[])] == expected


OUTPUTS = {
    "left behind": (printed(), {}, BLOCKS),
    "in a helper's ordinary call": (
        printed(),
        {"case": HINTED.but(varied=False), "files": {"shop/view.py": CALLER}},
        BLOCKS,
    ),
    "in a helper's unusual call": (printed(), {"case": HINTED, "files": {"shop/view.py": CALLER}}, WARNS),
    "through a library": (printed(directly=False), {}, SILENT),
    "under a switch": (printed(3), {"new": "def cut(text):\n    if VERBOSE:\n        print(text)\n"}, SILENT),
    "it printed before": (printed(), {"old": "def cut(text):\n    text and print(text)\n"}, SILENT),
    "named for it": (printed(), {"new": PRINTING.replace("cut(", "show_cut(")}, SILENT),
    "captured by a test": (printed(), {"case": CASE.but(output_watched=True)}, SILENT),
    "quoted by a new test": (printed(), {"edits": {"tests/test_cli.py": "assert 'cutting' in run()"}}, SILENT),
    "a script's step": (
        printed(),
        {
            "old": OLD + "def main():\n    print()\n",
            "base": returned("").but(value=Result(type="None", shown="None", digest="''")),
        },
        WARNS,
    ),
}


@pytest.mark.parametrize(("head", "facts", "expected"), OUTPUTS.values(), ids=OUTPUTS)
def test_when_new_output_blocks(head, facts, expected):
    assert [finding.blocking for finding in judged(head, **{"new": PRINTING, **facts})] == expected


def test_long_values_that_start_alike_are_not_shown_as_two():
    old, new = (Outcome(ending="returned", value=Result(type="str", shown="'aaa...", digest=end)) for end in "xy")
    [finding] = judged(new, base=old)
    assert "Both start with `'aaa...`, and differ further on." in finding.message


def test_a_value_that_new_tests_pin_is_no_news():
    facts = {"case": CASE.but(varied=False), "others": [], "edits": {"tests/test_text.py": "assert cut('') == '-'"}}
    assert judged(returned("-"), **facts) == ()


@pytest.mark.parametrize(
    ("head", "base_again", "head_again", "counts"),
    [
        (raised(), returned(""), raised(), True),
        (raised(), returned("by chance"), raised(), True),
        (raised(), raised(), raised(), False),
        (raised(), returned(""), returned(""), False),
        (returned(1), returned(""), returned(1), True),
        (returned(1), returned(""), returned(2), False),
    ],
)
def test_only_what_repeats_counts(head, base_again, head_again, counts):
    [difference] = differences(changed_code(OLD, NEW), head)
    assert repeats(difference, [returned(""), base_again], [head, head_again]) is counts


def test_a_finding_keeps_its_id_when_the_line_and_the_input_change():
    [first] = judged(raised())
    [later] = judged(raised(frames=(HERE.but(line=4),)), new="\n\n" + NEW, case=CASE.but(code="cut(b'')"))
    assert (first.id, first.allow, first.line, later.line) == (later.id, "shop.text.cut", 2, 4)


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        (OLD, NEW, ["cut"]),
        (OLD, "def cut(text: str) -> str:\n    'The start.'\n    return text[:1]  # never fails\n", []),
        (OLD, OLD + CALLER, ["label"]),
        (OLD + CALLER, OLD, []),
        (
            "N = 1\ndef cut(text):\n    return text[:N]\n" + CALLER,
            "N = 2\ndef cut(text):\n    return text[:N]\n" + CALLER,
            ["cut"],
        ),
        ("class A:\n    def f(self, n=1): pass\n", "class A:\n    def f(self, n=2): pass\n", ["A.f"]),
    ],
)
def test_which_functions_count_as_changed(old, new, changed):
    assert [function.qualname for function in changed_code(old, new).functions.values()] == changed


@pytest.mark.parametrize(
    ("new", "entries"),
    [
        ("@functools.cache\n" + NEW, ["cut"]),
        ("@app.get('/{text}')\n" + NEW, []),
        ((NEW + CALLER).replace("cut", "_cut"), ["label"]),
    ],
)
def test_which_functions_get_values_from_hints(new, entries):
    assert [function.qualname for function in changed_code(new.replace("[0]", "[:1]"), new).entries] == entries


def test_what_was_not_searched_is_said():
    pairs = [Pair(CASE, returned(""), returned(""))]
    result = result_of(changed_code(OLD, "def ("), pairs, (), {Gap.BUDGET})
    budget, source = result.not_checked
    assert "ran out of its budget" in budget
    assert "`shop.text`" in source
