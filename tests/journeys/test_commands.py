"""The life of a contract, and what people say to the Checker."""

import re

from tests.support.shop import BAD, CONTRACT, GOOD, KNOWLEDGE, SPRINT, conclusions, say, sprint

LEGACY = {
    "works.txt": "yes\n",
    CONTRACT: "tests: grep yes works.txt\ncriteria:\n  - id: there\n    run: ls works.txt\n",
}


def blocking_id(run):
    (note,) = [note for note in run.annotations if note["annotation_level"] == "failure"]
    return note["title"].rpartition("id ")[2].rstrip(")")


def test_a_frozen_contract_is_loosened_only_by_agreement(repo):
    pr = repo.open_pull(GOOD | sprint("grep 15 price.txt"))
    assert pr.wait_for_check().conclusion == "failure"

    pr.push(sprint("grep 12 price.txt"))
    run = pr.wait_for_check()
    assert run.conclusion == "failure" and "/checker agree" in run.markdown

    assert "no write access" in say(pr, "/checker agree", by="mia")
    assert "Agreed" in say(pr, "/checker agree", by="rita")
    assert pr.wait_for_check().conclusion == "success"


def test_an_invalid_contract_cannot_be_agreed(repo):
    pr = repo.open_pull({SPRINT: "criterea: []\n"})
    assert pr.wait_for_check().conclusion != "success"

    reply = say(pr, "/checker agree", by="rita")

    assert "not carried out" in reply and "criterea" in reply
    assert len(pr.check_runs) == 1


def test_the_last_round_escalates_and_a_reviewer_may_accept_that_commit(repo):
    pr = repo.open_pull(BAD | sprint("'true'", max_iterations=2))
    assert pr.wait_for_check().conclusion == "failure"
    say(pr, "/recheck")
    assert pr.wait_for_check().conclusion == "failure", "a recheck is no new round"

    pr.push({"price.txt": "gratis\n"})
    run = pr.wait_for_check()
    assert run.conclusion == "action_required" and "/checker accept" in run.summary

    assert "needs a reason" in say(pr, "/checker accept", by="rita")
    assert "Accepted" in say(pr, "/checker accept It is a promotion", by="rita")
    run = pr.wait_for_check()
    assert run.conclusion == "success"
    assert "rita" in run.title and "It is a promotion" in run.summary

    pr.push({"price.txt": "nothing\n"})
    assert pr.wait_for_check().conclusion == "action_required"


def test_a_decision_does_not_pass_a_commit_that_nobody_reviewed(repo, github):
    pr = repo.open_pull(BAD)
    pr.wait_for_check()
    with github.webhooks.held():
        pr.push({"price.txt": "gratis\n"})

    assert "the head has moved" in say(pr, "/checker accept Fine by me", by="rita")

    assert pr.wait_for_check().conclusion == "failure"


def test_only_a_reviewer_decides(repo):
    repo.grant("mia", "write")
    repo.grant("robot[bot]", "write")
    pr = repo.open_pull(BAD, author="mia")
    pr.wait_for_check()

    assert "no write access" in say(pr, "/recheck", by="stranger")
    pr.rerun(by="stranger")
    assert "no write access" in pr.wait_for_comment("reply-rerun").body
    assert "their own pull request" in say(pr, "/checker accept Trust me", by="mia")
    assert "a bot cannot" in say(pr, "/checker accept Beep", by="robot[bot]")
    assert conclusions(pr) == ["failure"]

    repo.grant("mia", "admin")
    assert "Accepted" in say(pr, "/checker accept I own this", by="mia")
    assert pr.wait_for_check().conclusion == "success"


def test_a_dismissed_finding_stays_out_of_later_verdicts(new_repo, service):
    repo = new_repo(LEGACY)
    pr = repo.open_pull({"works.txt": "no\n"})
    run = pr.wait_for_check()
    assert run.conclusion == "failure"
    (finding,) = set(re.findall(r"\b[0-9a-f]{6}\b", run.text))

    assert f"Did you mean {finding}" in say(pr, f"/checker dismiss {finding[:-1]} Known", by="rita")
    assert "Dismissed" in say(pr, f"/checker dismiss {finding} The suite is obsolete", by="rita")
    pr.wait_for_check()
    pr.push({"notes.txt": "More\n"})

    run = pr.wait_for_check()
    assert run.conclusion != "failure" and "The suite is obsolete" in run.markdown
    service.settle()
    assert "The suite is obsolete" in "".join(repo.files(KNOWLEDGE).values())


def test_a_criterion_cannot_be_dismissed(repo):
    pr = repo.open_pull(BAD)
    finding = blocking_id(pr.wait_for_check())

    assert "is a criterion" in say(pr, f"/checker dismiss {finding} Too strict", by="rita")


def test_help_and_mistyped_commands_get_an_answer_and_quoted_ones_get_none(repo, github, service):
    pr = repo.open_pull(GOOD)
    pr.wait_for_check()

    assert "/checker dismiss ID REASON" in say(pr, "/checker help", by="rita")
    assert "Did you mean `/checker agree`" in say(pr, "/checker aggree", by="rita")
    pr.comment("> /recheck\n\nWhy that?", by="rita")
    pr.edit_comment(pr.comment("Hm", by="rita"), "/recheck")
    pr.comment("/recheck", by=github.app.bot_login)
    service.settle()

    assert len(pr.app_comments) == 3, "two replies, and the comment made above in its name"
    assert conclusions(pr) == ["success"]


def test_a_command_may_stand_in_a_review(repo):
    pr = repo.open_pull(BAD)
    pr.wait_for_check()

    pr.review("Looks right to me.\n\n/checker accept It is a promotion", by="rita")

    assert pr.wait_for_check().conclusion == "success"


def test_a_command_that_arrives_twice_is_carried_out_once(repo, github, service):
    pr = repo.open_pull(GOOD)
    pr.wait_for_check()
    pr.comment("/recheck")
    command = next(it for it in reversed(github.webhooks.deliveries) if it.payload["sender"]["login"] == "mia")
    pr.wait_for_check()

    github.webhooks.send("issue_comment", command.payload)
    service.settle()

    assert conclusions(pr) == ["success", "success"]
    assert len(pr.app_comments) == 1


def test_corrections_and_a_revert_reach_the_knowledge_branch_after_the_merge(repo, service):
    pr = repo.open_pull(GOOD | sprint("grep 12 price.txt"))
    pr.wait_for_check()
    pr.merge()

    assert "closed" in say(pr, "/recheck")
    reply = say(pr, "/checker missed The price is in cents\n/checker score correctness 2", by="rita")
    assert reply.count("Thank you") == 2
    revert = repo.open_pull({"price.txt": "10\n"}, title="Revert", body=f"Reverts {repo.full_name}#{pr.number}")
    revert.wait_for_check()
    revert.merge()
    service.settle()

    files = repo.files(KNOWLEDGE)
    calibration = "".join(text for path, text in files.items() if path.startswith("calibration/"))
    assert "The price is in cents" in calibration and "correctness" in calibration and revert.html_url in calibration
    assert any("grep 12 price.txt" in text for path, text in files.items() if path.startswith("contracts/"))
