"""`maker-checker make`, with a few lines of shell as the Maker."""

import os
import re
import shlex
from pathlib import Path

import pytest

from maker_checker.maker.rounds import Round, final_report, render_rounds
from maker_checker.report import Finding, Report
from tests.support.checking import only
from tests.support.making import KEY, TWELVE, teach
from tests.support.model_server import ModelServer, Say, answer
from tests.support.repos import commit, git, write

SPRINT = ".maker-checker/sprints/charge-twelve.yml"
ONE_ROUND = f"max_iterations: 1\n{TWELVE}"
LONG_TASK = "Charge twelve\n\nThe price has been ten for years. From now on it is to be twelve, in each of our shops."
ADD_ONE = "cat > brief.txt; echo $(($(cat price.txt) + 1)) > price.txt"


def test_work_carries_over_until_it_passes_and_the_checkout_is_untouched(repo, make):
    commit(repo, {"long.txt": "line\n" * 401, "short.txt": "line\n" * 400})
    teach(repo, {"skills/maker/count/SKILL.md": "---\nname: count\ndescription: Counting\n---\n\nCount slowly.\n"})
    write(repo, {"price.txt": "uncommitted\n"})
    before = git(repo, "status", "--porcelain", "--branch"), (repo / ".git/index").read_bytes()

    made = make("Charge twelve\n\n```\n# Rules\n$(date) $limit", maker_command=ADD_ONE)

    assert (made.exit_code, made.file("price.txt"), made.file(SPRINT)) == (0, "12", TWELVE.strip())
    assert made.recorded_verdicts() == ["REQUEST_CHANGES", "PASS"]
    assert (repo / ".git/index").read_bytes() == before[1]
    assert (git(repo, "status", "--porcelain", "--branch"), (repo / "price.txt").read_text()) == (
        before[0],
        "uncommitted\n",
    )
    assert "uncommitted changes" in made.said and "Round 1 of 3: REQUEST_CHANGES" in made.said
    brief = made.file("brief.txt")
    assert "````text\nCharge twelve\n\n```\n# Rules\n$(date) $limit\n````" in brief
    for part in ("round 2 of 3", "run: grep -x 12 price.txt", "Count slowly.", '"reproduce"', '"not_checked"'):
        assert part in brief
    assert "long.txt (401 lines)" in brief and "short.txt" not in brief


def test_the_maker_runs_the_tests_in_the_projects_environment_and_commits_nothing_of_it(repo, make):
    setup = "setup: pip install pytest && mkdir built && echo 7 > built/seven && echo 5 > five\n"
    setup += "tests: python -m pytest -q\n"
    test = "def test_built():\n    assert open('built/seven').read() + open('five').read() == '7\\n5\\n'\n"
    commit(repo, {"requirements.txt": "", "tests/test_built.py": test, ".maker-checker/contract.yml": setup})
    script = "grep -q 'python -m pytest -q' && python -m pytest -q && echo 12 > price.txt && touch built/more"

    made = make(maker_command=script, contract=ONE_ROUND)

    assert (made.file("price.txt"), made.changed()) == ("12", [SPRINT, "price.txt"])


def test_only_code_is_kept(repo, make):
    commit(repo, {".gitignore": "*.log\n", "docs/guide.md": "Guide\n", "old.txt": "Old\n"})
    script = f"""
        echo 12 > price.txt; rm old.txt; echo new > 'a:b?.txt'; echo '#!/bin/sh' > run; chmod +x run
        echo 'criteria: []' > {SPRINT}; rm tests/price.txt
        mkdir -p .github/workflows; echo x > .github/workflows/ci.yml
        ln -s /tmp link; rm -r docs; ln -s /tmp docs; mkfifo pipe; git config user.name Maker; git init -q inner
        echo x > debug.log; mkdir __pycache__; echo x > __pycache__/a.pyc
    """

    made = make(maker_command=script)

    assert (made.exit_code, made.changed()) == (0, [SPRINT, "a_b_.txt", "old.txt", "price.txt", "run"])
    assert git(repo, "ls-tree", "made", "run").startswith("100755")
    dropped = " ".join(note.partition(": Dropped")[2].rpartition(": ")[0] for note in made.report["notes"])
    assert set(re.findall("`(.+?)`", dropped)) == {
        *(SPRINT, "tests/price.txt", ".github/workflows/ci.yml", ".git/config", "inner/.git"),
        *("link", "docs", "docs/guide.md", "pipe", "debug.log"),
    }
    assert "Renamed `a:b?.txt` to `a_b_.txt`" in made.notes


def test_files_that_the_maker_left_alone_stay_byte_for_byte(repo, make):
    (repo / "link").symlink_to("tests/")
    (repo / os.fsdecode(b"caf\xe9.dat")).write_text("Latin\n")
    commit(repo, {".gitattributes": "*.txt text eol=crlf\n"})

    made = make(maker_command="touch *.txt; sed -i s/10/12/ price.txt", contract="criteria: [{id: a, run: 'true'}]")

    assert (made.exit_code, made.changed(), made.notes.count("Dropped")) == (0, [SPRINT, "price.txt"], 0)
    assert git(repo, "cat-file", "-s", "made:price.txt") == "3"


def test_rounds_that_time_out_crash_or_change_nothing_are_failed_rounds(make):
    script = """
        case "$(cat)" in
            *"round 1 of"*) echo 11 > price.txt;;
            *"round 2 of"*) echo 12 > price.txt; sleep 600;;
            *"round 3 of"*"passed the limit"*) echo 12 > price.txt; echo Out of ideas >&2; exit 5;;
        esac
    """

    made = make(maker_command=script, maker_seconds=3, contract=f"max_iterations: 4\n{TWELVE}")

    assert (made.exit_code, made.file("price.txt")) == (3, "11")
    assert made.reasons.startswith("The Maker did not meet the gate in 4 rounds")
    assert [finding["subject"] for finding in made.report["findings"] if finding["blocking"]] == ["twelve"]
    assert "Round 2: The Maker passed the limit of 3 seconds (MAKER_CHECKER_MAKER_SECONDS)." in made.notes
    assert "Round 3: The Maker exited with 5: Out of ideas." in made.notes
    assert "Round 4: The Maker changed nothing." in made.notes


def test_any_command_reaches_the_model_through_the_relay_and_never_has_the_key(make):
    agent = (
        "import json, os, urllib.request as http\n"
        "body = json.dumps({'model': 'another', 'messages': [dict(os.environ)]}).encode()\n"
        "answer = json.load(http.urlopen(os.environ['OPENAI_BASE_URL'] + '/chat/completions', body))\n"
        "print(answer['choices'][0]['message']['content'])"
    )
    with ModelServer([Say("12")]) as server:
        settings = {"maker_model": "coder", "maker_base_url": server.url, "maker_api_key": KEY}
        made = make(maker_command=f"python -c {shlex.quote(agent)} > price.txt", **settings)

    [request] = server.requests
    assert (made.exit_code, request.body["model"], request.headers["authorization"]) == (0, "coder", f"Bearer {KEY}")
    assert request.body["messages"][0]["MAKER_MODEL"] == "coder" and KEY not in request.text


def test_a_long_task_without_a_contract_or_a_model_is_asked_for_one(repo, make):
    made = make(LONG_TASK, contract=None, maker_command=ADD_ONE)

    assert (made.exit_code, git(repo, "branch", "--format=%(refname:short)")) == (3, "main")
    assert "needs a sprint contract" in made.reasons and "--contract" in made.reasons


def test_a_drafted_contract_binds_only_once_confirmed_and_a_declined_one_is_kept(repo, make):
    draft = answer(sprint="twelve", criteria=[{"id": "twelve", "description": "Twelve", "run": "grep -x 12 price.txt"}])
    with ModelServer(lambda request: draft if "sprint" in str(request.tools) else answer()) as server:
        settings = {"checker_model": "judge", "checker_base_url": server.url, "maker_command": "echo 12 > price.txt"}
        declined = make(LONG_TASK, contract=None, typed="n\n", **settings)
        assert (declined.exit_code, git(repo, "branch", "--list", "made")) == (3, "")
        confirmed = make(LONG_TASK, contract=None, typed="y\n", **settings)

    kept = Path(re.search("--contract (.+)`", declined.reasons)[1])
    assert kept.read_text().strip() == confirmed.file(SPRINT)
    assert "grep -x 12 price.txt" in confirmed.said
    assert (confirmed.exit_code, confirmed.report["criteria"][0]["status"]) == (0, "passed")


def test_a_contract_that_is_committed_already_is_not_added_again(repo, make):
    commit(repo, {".maker-checker/sprints/price.yaml": ONE_ROUND})

    made = make(LONG_TASK, contract=ONE_ROUND, maker_command="echo 11 > price.txt")

    assert (made.exit_code, made.changed(), made.report["criteria"][0]["status"]) == (3, ["price.txt"], "failed")


def test_an_old_node_gets_a_remedy(tmp_path, make, monkeypatch):
    write(tmp_path, {"old/bin/node": "#!/bin/sh\necho v20.11.0\n"})
    (tmp_path / "old/bin/node").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "old/bin"), prepend=os.pathsep)

    made = make(maker_model="openai:coder", maker_api_key=KEY)

    assert made.exit_code == 2
    assert "Pi needs Node.js 22.19 or later, and the sandbox has v20.11.0. Install it" in made.reasons


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"maker_command": ""}, "No Maker is set up"),
        ({"maker_command": "no-such-agent"}, "did not start: sh: 1: no-such-agent: not found"),
        ({"maker_model": "coder"}, "MAKER_MODEL must be `anthropic:NAME`"),
        ({"maker_model": "anthropic:coder"}, "Set ANTHROPIC_API_KEY or MAKER_CHECKER_MAKER_API_KEY"),
        ({"maker_model": "openai:Big-20260101", "checker_model": "openai-chat:big"}, "may not judge its own work"),
        ({"task": " \n"}, "The task is empty"),
        ({"task": "Charge twelve\nContract: absent", "contract": None}, "names the contract `absent`"),
        ({"contract": "criterea: []"}, "done.yml:1"),
        ({"contract": "sprint: empty"}, "has no criteria"),
    ],
)
def test_bad_input_is_an_error_that_names_its_cause(make, given, problem):
    made = make(**{"maker_command": ADD_ONE} | given)

    assert made.exit_code == 2
    assert problem in made.reasons


def test_an_existing_branch_is_never_moved(repo, make):
    git(repo, "branch", "made")

    made = make(maker_command=ADD_ONE)

    assert (made.exit_code, git(repo, "rev-parse", "made")) == (2, git(repo, "rev-parse", "main"))
    assert "made exists already" in made.reasons


def test_a_person_decides_when_only_tests_fail_that_the_maker_calls_obsolete(repo, make):
    old = "def test_ten():\n    assert open('price.txt').read() == '10\\n'\n"
    commit(repo, {"requirements.txt": "", "tests/test_price.py": old, ".maker-checker/contract.yml": only("tests")})
    claim = "tests/test_price.py::test_ten the price is now twelve"

    made = make(maker_command=f"echo 12 > price.txt; echo {claim} > .maker-checker/obsolete-tests.txt")

    assert (made.exit_code, made.recorded_verdicts()) == (3, ["REQUEST_CHANGES"])
    assert f"The Maker says: `{claim}`" in made.reasons
    assert made.changed() == [SPRINT, "price.txt"]


def test_a_script_that_showed_a_bug_is_offered_as_a_test():
    script = Finding(check="model_scripts", rule="r", subject="script-1", message="", blocking=True, probe="f(1) -> 2")
    before = Report(verdict="REQUEST_CHANGES", base="", head="", findings=(script,))
    rounds = [Round(1, 3, Report(verdict="PASS", base="", head="", gate_met=True))]

    report = final_report(rounds, before)

    assert "criteria:\n  - id: script-1\n    test: f(1) -> 2" in render_rounds(rounds, report)
