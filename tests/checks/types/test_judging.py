import pytest

from maker_checker.checks.types.judging import judge
from maker_checker.languages import TypeCheck
from maker_checker.languages.project import Project
from maker_checker.languages.results import TypeRun
from tests.support.repos import memory_change

FILES = {"a.ts": "", "shop/cart.py": "", "shop/config.py": ""}
WRONG = "a.ts(1,1): error TS2322: Type 'string' is not assignable to type 'number'."
NOT_GENERATED = "a.ts(1,1): error TS2307: Cannot find module './{}.svg'."
IN_DEPENDENCY = "node_modules/x/index.d.ts(1,1): error TS2304: Cannot find name 'Buffer'."
UNTYPED = 'shop/cart.py:1: error: Skipping analyzing "{}": missing library stubs  [import-untyped]'


def judged(base, head):
    old, new = (TypeRun(exit_code=len(lines), output="\n".join(lines), timed_out=False) for lines in (base, head))
    change = memory_change(FILES, {"shop/config.py": None})
    return judge(new, old, TypeCheck("check", True, ()), Project("node"), change)


@pytest.mark.parametrize(
    ("base", "head", "blocking"),
    [
        ([], [WRONG, WRONG], [True]),
        ([NOT_GENERATED.format("a")], [NOT_GENERATED.format("b").replace("(1,", "(2,")], [False]),
        ([NOT_GENERATED.format("a")], [WRONG], [True]),
        ([IN_DEPENDENCY], [IN_DEPENDENCY], []),
        ([IN_DEPENDENCY], [IN_DEPENDENCY, WRONG], [True]),
        ([], [UNTYPED.format("yaml")], [False]),
        ([], [UNTYPED.format("shop.config")], [True]),
    ],
)
def test_which_new_errors_block(base, head, blocking):
    result = judged(base, head)
    assert ([finding.blocking for finding in result.findings], result.not_checked) == (blocking, ())


def test_a_compiler_that_stops_at_a_syntax_error_has_not_checked_the_rest():
    unreadable = ["a.ts(1,1): error TS1005: ';' expected."]
    assert "stopped" in judged(unreadable, unreadable).not_checked[0]


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("app/(shop) [id]/a.ts(1,1): error TS2322: No.", "app/(shop) [id]/a.ts"),
        ("\x1b[96mapp/(shop) [id]/a.ts\x1b[0m:1:1 - error TS2322: No.\r", "app/(shop) [id]/a.ts"),
        ("@acme/web:typecheck: src/b.ts(1,1): error TS2322: No.", "web/src/b.ts"),
        ("> api@1.0.0 typecheck\n\nsrc/b.ts(1,1): error TS2322: No.", "api/src/b.ts"),
    ],
)
def test_an_error_is_traced_to_its_file_and_one_in_another_member_does_not_excuse_it(line, path):
    old = "old/c.ts(1,1): error TS2322: Old."
    base, head = (TypeRun(exit_code=1, output=output, timed_out=False) for output in (old, f"{old}\n{line}"))
    change = memory_change(dict.fromkeys(["app/(shop) [id]/a.ts", "web/src/b.ts", "api/src/b.ts", "old/c.ts"], ""), {})
    result = judge(head, base, TypeCheck("check", True, ()), Project("node", members=("api", "old", "web")), change)
    assert [finding.path for finding in result.findings if finding.blocking] == [path]


def test_a_failure_that_cannot_be_traced_is_not_called_clean():
    old, new = "gen/a.ts(1,1): error TS2322: Old.", "gen/b.ts(1,1): error TS2322: New."
    unchanged = judged([old], [old.replace("(1,", "(2,")])
    assert (unchanged.summary, unchanged.undecided) == ("errors outside its code", ())
    assert "gen/b.ts" in judged([WRONG, old], [WRONG, old, new]).undecided[0]
