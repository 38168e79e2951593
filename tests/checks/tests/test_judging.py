"""Which test failures count against a change."""

import pytest
from markdown_it import MarkdownIt

from maker_checker.change import Change, FileChange, Hunk
from maker_checker.checks.tests.inherited import classify, lookalikes
from maker_checker.checks.tests.judging import judge, new_failures, still_failing
from maker_checker.evidence import Located
from maker_checker.languages.project import Project
from maker_checker.languages.results import WHOLE_RUN, TestResult, TestRun
from maker_checker.render.safe import prose

PROJECT = Project("python", tests="python -m pytest")
WHOLE = WHOLE_RUN


def run(outcomes, exit_code=None, **rest):
    """An outcome may be followed by its message, which starts with the exception."""
    results = []
    for name, text in outcomes.items():
        outcome, _, message = text.partition(" ")
        facts = {"path": name.partition("::")[0], "exception": message.partition(":")[0], "message": message}
        results.append(TestResult(id=name, outcome=outcome, **facts))
    failed = int(any(result.failing for result in results))
    facts = {"runner": "pytest", "output": "", "timed_out": False, **rest}
    return TestRun(exit_code=failed if exit_code is None else exit_code, results=results, **facts)


OK = {"ok.py::t": "passed"}


@pytest.mark.parametrize(
    ("base", "head", "new"),
    [
        (run({"a.py::t": "passed"}), run({"a.py::t": "failed"}), ["a.py::t"]),
        (run({"a.py::t": "failed"}), run({"a.py::t": "error"}), []),
        (run({"a.py::t": "skipped"}), run({"a.py::t": "failed"}), ["a.py::t"]),
        (run(OK), run({"a.py::new": "failed"}), ["a.py::new"]),
        (run({"a.py::t": "passed", "b.py": "error OSError: x"}), run({"a.py": "error OSError: x"}), ["a.py"]),
        (
            run({"a.py::t": "failed AssertionError: no"}),
            run({"a.py::t": "failed", "a.py::new": "failed AssertionError: no"}),
            ["a.py::new"],
        ),
        (run({"a.py": "error ImportError: x"}), run({}, exit_code=4, finished=False), []),
        (run(OK), run(OK, exit_code=1), [WHOLE]),
        (run(OK), run({}, finished=False), [WHOLE]),
        (run(OK), run(OK, never_ran=3), [WHOLE]),
        (run(OK, exit_code=1), run(OK, exit_code=1), []),
        (run({}, runner=None), run({}, runner=None, exit_code=2), [WHOLE]),
    ],
)
def test_new_failures(base, head, new):
    assert [failure.id for failure in new_failures(head, base)] == new


def judged(head, base, confirmed=True):
    return judge(head, base, new_failures(head, base) if confirmed else [], PROJECT)


def test_the_cases_of_one_test_make_one_finding():
    names = [f"a.py::t[{number}]" for number in range(3)]
    [finding] = judged(run(dict.fromkeys(names, "failed")), run(dict.fromkeys(names, "passed"))).findings

    assert finding.subject == "a.py::t"
    assert "2 other cases" in finding.message
    assert finding.reproduce == "python -m pytest 'a.py::t[0]'"


def test_a_failure_that_a_rerun_does_not_confirm_is_named_as_flaky():
    [finding] = judged(run({**OK, "a.py::t": "failed"}), run({"a.py::t": "passed"}), confirmed=False).findings

    assert not finding.blocking
    assert finding.message.startswith("Flaky")


def with_facts(test_run, **facts):
    """The same run, in which the last test has these fields."""
    *others, last = test_run.results
    return test_run.but(results=(*others, last.but(**facts)))


def listed_run(*exit_codes):
    commands = [
        {"command": f"sh {number}.sh", "exit_code": code, "output": "oops", "has_failing_tests": False}
        for number, code in enumerate(exit_codes, 1)
    ]
    return run({}, runner=None, exit_code=1, commands=commands)


def test_each_command_of_a_list_is_judged():
    result = judged(listed_run(1, 2, None), listed_run(1, 0, None))

    [new] = [finding for finding in result.findings if finding.blocking]
    assert (new.subject, new.reproduce) == (WHOLE, "sh 1.sh\nsh 2.sh")
    assert "`sh 2.sh` exited with 2: oops" in new.message
    assert "`sh 3.sh`" in result.not_checked[0]


def test_an_old_failing_command_does_not_confirm_a_new_one():
    suspects = new_failures(listed_run(1, 2), listed_run(1, 0))

    assert still_failing(suspects, listed_run(1, 2), in_doubt=True) == suspects
    assert still_failing(suspects, listed_run(1, 0), in_doubt=True) == []


RED, ALIKE = "failed KeyError: 3", {"a.py::t": "failed KeyError: 3", "b.py::new": "failed KeyError: 3"}
NO_IMPORT = {"b.py": "error ImportError: no"}


@pytest.mark.parametrize(
    ("base", "head", "on_base", "line", "kind"),
    [
        ({"a.py::t": RED}, {"a.py::renamed": RED}, {"a.py::renamed": RED}, 1, "inherited"),
        ({"a.py::t": RED}, {"b.py::t": "failed KeyError: 4"}, NO_IMPORT, 1, "inherited"),
        ({"a.py::t": RED}, {"a.py::other": RED}, {"a.py::other": "passed"}, 1, "new"),
        ({"a.py::t": RED}, {"b.py::u": "failed KeyError: 4"}, {"b.py::u": "failed KeyError: 4"}, 1, "new"),
        ({"a.py": "error"}, {"a.py::t": RED}, {"a.py": "error"}, 1, "inherited"),
        ({"a.py::t": RED}, ALIKE, {"b.py::new": RED}, 1, "inherited"),
        ({"a.py::t": RED}, ALIKE, {"b.py::new": "passed"}, 1, "new"),
        ({"a.py::t": RED}, ALIKE, NO_IMPORT, 5, "new"),
        ({"a.py::t": RED}, ALIKE, NO_IMPORT, 1, "unclear"),
        ({"a.py::t": "error OSError: db"}, {"a.py::t": "error", "b.py::u": "error OSError: db"}, {}, 1, "inherited"),
    ],
)
def test_the_base_code_decides_whether_a_failure_under_a_new_id_is_old(base, head, on_base, line, kind):
    base, head = run(base), with_facts(run(head), raised_at=Located(path="code.py", line=line))
    change = Change(None, None, (FileChange("code.py", "code.py", (Hunk(4, 0, 5, ("added",)),)),))
    found = classify(lookalikes(new_failures(head, base), head, base), head, base, run(on_base), change, PROJECT)

    assert ("inherited" if found.inherited else "unclear" if found.unclear else "new") == kind


def test_a_new_test_needs_the_network_only_if_it_tried_to_reach_it():
    outcomes = {**OK, "a.py::t": "failed OSError: Temporary failure in name resolution"}
    result = judged(with_facts(run(outcomes), seen=("network",)), run(OK))

    assert judged(run(outcomes), run(OK)).blocks
    assert not result.blocks
    assert "a.py::t" in result.not_checked[0]


@pytest.mark.parametrize(
    ("same", "doubtful"),
    [
        (run({"a.py::t": "skipped"}), True),
        (run({}, exit_code=5), True),
        (run({}, runner=None, exit_code=1), True),
        (run({"a.py::one": "passed", "a.py::two": "passed", "b.py": "error", "c.py": "error"}), True),
        (run({**OK, "a.py::t": "failed", "a.py::u": "failed"}), False),
        (run({}, runner=None), False),
    ],
)
def test_a_person_decides_when_no_test_passes_or_most_cannot_start(same, doubtful):
    assert bool(judged(same, same).undecided) is doubtful


@pytest.mark.parametrize("name", ["a.js::keeps `x` as it is", "a.py::t[`]", "a.js::ends in ``y``"])
def test_a_backtick_in_an_id_does_not_end_its_code_span(name):
    head = run({name: "failed"})

    [finding] = judge(head, run({name: "passed"}), head.failures, PROJECT).findings

    [line] = MarkdownIt().parseInline(prose(finding.message))
    assert [token.content for token in line.children if token.type == "code_inline"] == [name]
