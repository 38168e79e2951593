"""`/checker fix` and `/checker draft`, with a few lines of shell as the Maker.

Each check here asks a model, which is slow, so the rarer paths run with the system tests.
"""

import json
import re
import threading

import pytest

from fake_github import FakeGitHub
from maker_checker.github.api import ATTEMPTS
from tests.support.model_server import ModelServer, Say, answer
from tests.support.repos import git, new_repository
from tests.support.service import Server, eventually
from tests.support.shop import BAD, GOOD, SHOP, SPRINT, review_of, say, sprint

LONG = "The price has been ten for years, and from now on it is to be twelve, in every shop that there is."
# Asks its model for the new price, and gives it the brief.
MAKER = """python -c "
import json, os, sys, urllib.request as http
body = json.dumps({'brief': sys.stdin.read()}).encode()
answer = http.urlopen(os.environ['OPENAI_BASE_URL'] + '/chat/completions', body)
print(json.load(answer)['choices'][0]['message']['content'])" > price.txt"""


def judge(request):
    criteria = [{"id": "twelve", "description": "Twelve", "run": "grep -x 12 price.txt"}]
    return answer(sprint="twelve", criteria=criteria) if "sprint" in str(request.tools) else answer()


@pytest.fixture(scope="module")
def models():
    with ModelServer([]) as maker, ModelServer(judge) as checker:
        yield maker, checker


@pytest.fixture(scope="module")
def shared_service(tmp_path_factory, models):
    folder, (maker, checker) = tmp_path_factory.mktemp("maker"), models
    settings = {"maker_command": MAKER, "maker_model": "coder", "maker_base_url": maker.url}
    settings |= {"checker_model": "judge", "checker_base_url": checker.url}
    with FakeGitHub(folder / "github") as github, Server(github, folder, **settings) as server:
        yield server


@pytest.fixture
def maker(models):
    models[0].script = [Say("12")]
    models[0].requests.clear()
    return models[0]


def failing(repo, edits=BAD, **more):
    pr = repo.open_pull(edits, **more)
    assert pr.wait_for_check().conclusion == "failure"
    return pr


@pytest.mark.system
def test_the_fix_is_pushed_once_on_top_of_the_branch_even_if_the_job_runs_twice(repo, github, service, maker):
    pr = failing(repo)
    start = pr.head_sha
    assert "no write access" in say(pr, "/checker fix")

    def ask_then_go_down(_request):
        github.faults.fail_next("POST", f"/issues/{pr.number}/comments", times=ATTEMPTS)
        return Say("12")

    maker.script = ask_then_go_down
    pr.comment("/checker fix", by="rita")
    result = pr.wait_for_comment("The Maker's result: PASS").body

    assert [record["job"] for record in service.records("job failed")] == ["errand"]
    assert pr.head_sha[:7] in result and repo.git.resolve(f"{pr.head_sha}^") == start
    assert repo.files(pr.branch)["price.txt"] == "12\n"
    assert (repo.signed, repo.git.text("for-each-ref", "refs/maker-checker")) == ({pr.head_sha}, "")
    assert pr.wait_for_check().conclusion == "success"
    [request] = maker.requests
    assert '"verdict": "REQUEST_CHANGES"' in request.text and "The price is a whole number" in request.text
    assert "nothing to fix" in say(pr, "/checker fix", by="rita")


@pytest.mark.system
def test_a_maker_that_keeps_failing_escalates_and_each_round_is_recorded(repo, maker):
    pr = failing(repo, sprint("grep -x 12 price.txt", max_iterations=2))
    maker.script = [Say("1"), Say("2")]

    pr.comment("/checker fix", by="rita")
    result = pr.wait_for_comment("The Maker's result: ESCALATE").body

    assert "What remains" in result and repo.files(pr.branch)["price.txt"] == "2\n"
    assert pr.wait_for_check().conclusion == "action_required"
    eventually(lambda: len(json.loads(review_of(pr))["checks"]) == 3, "the rounds on the knowledge branch")


def test_a_fork_gets_a_patch_that_applies(repo, maker, tmp_path):
    pr = failing(repo, fork=True)
    start = pr.head_sha

    pr.comment("/checker fix", by="rita")
    result = pr.wait_for_comment("comes from a fork").body

    clone = new_repository(tmp_path / "clone", SHOP, BAD)
    (tmp_path / "maker.patch").write_text(re.search(r"```diff\n(.*)```", result, re.DOTALL)[1])
    git(clone, "apply", "--index", tmp_path / "maker.patch")
    assert ((clone / "price.txt").read_text(), pr.head_sha, repo.tip(pr.branch)) == ("12\n", start, None)


@pytest.mark.system
def test_the_maker_is_not_started_on_what_it_may_not_fix(repo, maker):
    pr = failing(repo, {SPRINT: "criterea: []\n"})

    assert "contract is invalid" in say(pr, "/checker fix", by="rita")
    assert maker.requests == []


@pytest.mark.system
def test_a_push_stops_the_maker_and_is_not_overwritten(repo, maker):
    pr, over = failing(repo), threading.Event()
    maker.script = lambda _request: over.wait() and Say("12")
    try:
        pr.comment("/checker fix", by="rita")
        eventually(lambda: maker.requests, "the Maker to start")
        assert "under way already" in say(pr, "/checker fix", by="rita")
        pushed = pr.push(GOOD)
        pr.wait_for_comment("has stopped")
    finally:
        over.set()

    assert repo.tip(pr.branch) == pushed


def test_a_long_task_gets_a_draft_first_and_the_maker_starts_once_that_is_committed(repo, maker):
    pr = failing(repo, title="Charge twelve", body=LONG)
    repo.protect(pr.branch, app_may_push=True)

    pr.comment("/checker fix", by="rita")
    assert "```yaml" in pr.wait_for_comment("needs a sprint contract").body and not maker.requests
    pr.comment("/checker draft", by="rita")
    draft = pr.wait_for_comment("@rita\n\nA model drafted").body
    assert "`.maker-checker/sprints/charge-twelve.yml`" in draft

    head = pr.push({SPRINT: re.search(r"```yaml\n(.*)```", draft, re.DOTALL)[1]})
    pr.wait_for_check()
    pr.comment("/checker fix", by="rita")

    assert "its branch is protected" in pr.wait_for_comment("The Maker's result: PASS").body
    assert "grep -x 12 price.txt" in maker.requests[0].text and repo.tip(pr.branch) == head
