"""What happens to pull requests, and what the Checker makes of it."""

import os

from tests.support.service import eventually
from tests.support.shop import (
    BAD,
    CONTRACT,
    ENDLESS,
    GOOD,
    KNOWLEDGE,
    SPRINT,
    conclusions,
    review_of,
    running,
    say,
    sprint,
)

LENIENT = {CONTRACT: "criteria:\n  - id: there\n    run: ls price.txt\n"}


def test_a_fork_is_checked_and_rerun_and_writes_nothing_before_its_merge(repo, service):
    pr = repo.open_pull(BAD, title="Visit my site", author="stranger", fork=True)
    assert pr.wait_for_check().conclusion == "failure"
    pr.rerun_all(by="rita")
    assert pr.wait_for_check().conclusion == "failure"
    pr.push(GOOD)
    assert pr.wait_for_check().conclusion == "success"
    service.settle()
    assert "Visit my site" not in "".join(repo.files(KNOWLEDGE).values())

    pr.merge()

    eventually(lambda: "Visit my site" in review_of(pr), "the merge to be recorded")


def test_a_draft_is_checked_but_its_contract_freezes_only_when_it_is_ready(repo):
    pr = repo.open_pull(GOOD | sprint("grep 15 price.txt"), draft=True)
    assert pr.wait_for_check().conclusion == "failure"
    pr.push(sprint("grep 12 price.txt"))
    assert pr.wait_for_check().conclusion == "success"

    pr.mark_ready()
    assert pr.wait_for_check().conclusion == "success"
    pr.push({"price.txt": "13\n"} | sprint("grep 13 price.txt"))

    assert pr.wait_for_check().conclusion == "failure"


def test_retargeting_brings_the_new_bases_rules_and_ends_an_acceptance(repo):
    repo.commit({CONTRACT: ("[0-9]+", "[0-9]")}, branch="release/1.x")
    pr = repo.open_pull(BAD, base="release/1.x")
    pr.wait_for_check()
    say(pr, "/checker accept Only for the old release", by="rita")
    assert pr.wait_for_check().conclusion == "success"

    pr.retarget("main")

    run = pr.wait_for_check()
    assert run.conclusion == "failure" and "[0-9]+" in run.text


def test_an_edited_description_is_checked_again_only_if_it_changes_the_contract(repo, service):
    repo.commit(sprint("grep 15 price.txt"))
    pr = repo.open_pull(GOOD, body="Tpyo")
    assert pr.wait_for_check().conclusion == "success"
    pr.edit(body="Typo")
    service.settle()
    assert len(pr.check_runs) == 1

    pr.edit(body="Contract: task")

    assert pr.wait_for_check().conclusion == "failure"


def test_a_force_push_is_checked_and_does_not_thaw_the_contract(repo):
    pr = repo.open_pull(BAD | sprint("grep 15 price.txt"))
    pr.wait_for_check()

    pr.force_push(GOOD)

    run = pr.wait_for_check()
    assert SPRINT not in repo.files(pr.branch)
    assert run.conclusion == "failure" and "grep 15 price.txt" in run.text


def test_a_conflict_is_checked_against_the_merge_base_and_says_so(repo, github):
    with github.webhooks.held() as held:
        pr = repo.open_pull(GOOD)
        repo.commit(BAD)
    github.webhooks.redeliver(held[0])

    run = pr.wait_for_check()

    assert run.conclusion == "success" and "conflict" in run.markdown


def test_closing_cancels_the_check_and_reopening_starts_another(repo):
    pr = repo.open_pull(ENDLESS)
    running(pr)
    pr.close()
    assert pr.wait_for_check().conclusion == "cancelled"

    pr.reopen()
    running(pr)
    pr.close()

    assert pr.wait_for_check().conclusion == "cancelled"
    assert pr.app_comments == []


def test_events_out_of_order_give_one_check_of_the_newest_commit(repo, github, service):
    with github.webhooks.held() as held:
        pr = repo.open_pull(BAD)
        pr.close()
        pr.reopen()
        pr.push(GOOD)
        closed = repo.open_pull(BAD)
        closed.close()
    for delivery in reversed(held):
        github.webhooks.redeliver(delivery)
    service.settle()

    assert [(run.head_sha, run.conclusion) for run in repo.check_runs] == [(pr.head_sha, "success")]


def test_a_pass_against_a_lenient_base_does_not_turn_the_same_commit_green_for_a_strict_one(repo, service):
    repo.commit(LENIENT, branch="lenient")
    strict = repo.open_pull(BAD)
    assert strict.wait_for_check().conclusion == "failure"

    lenient = repo.open_pull({}, branch=strict.branch, base="lenient")
    run = lenient.wait_for_check()
    assert run.conclusion == "action_required" and "has the same commit" in run.summary

    strict.close()
    assert lenient.wait_for_check().conclusion == "success"

    strict.reopen()
    service.settle()
    assert sorted(conclusions(strict)[-2:]) == ["action_required", "failure"]


def test_two_pull_requests_on_one_commit_turn_green_when_both_pass(repo, service):
    repo.commit(LENIENT, branch="lenient")
    first = repo.open_pull(GOOD)
    second = repo.open_pull({}, branch=first.branch, base="lenient")
    service.settle()

    newest = {run.external_id.partition(":")[0]: run.conclusion for run in repo.check_runs}
    assert newest == {str(first.number): "success", str(second.number): "success"}


def test_an_empty_diff_gets_a_verdict(repo):
    assert repo.open_pull({}).wait_for_check().conclusion == "success"


def test_renames_and_odd_paths_are_annotated_where_they_are(new_repo):
    lines = "".join(f"Line {number}\n" for number in range(20))
    repo = new_repo({"old.txt": f"TODO of old\n{lines}", CONTRACT: "criteria:\n  - must_not_contain: TODO\n"})
    moved = {"old.txt": None, "mes notes/été #1.txt": f"TODO of old\n{lines}TODO of today\n"}

    run = repo.open_pull(moved, branch="été/#1").wait_for_check()
    assert [(note["path"], note["start_line"]) for note in run.annotations] == [("mes notes/été #1.txt", 22)]

    pr = repo.open_pull({os.fsdecode(b"caf\xe9.txt"): "TODO\n"})
    assert pr.wait_for_check().conclusion == "failure"
    assert pr.head_sha in review_of(pr)


def test_one_comment_tells_what_was_fixed_what_remains_and_what_is_new(repo, service):
    pr = repo.open_pull(BAD | sprint("grep 15 price.txt"))
    pr.wait_for_comment("Changes requested")

    pr.push(GOOD | {"notes.txt": "TODO\n"})
    assert "1 fixed, 1 remaining, 1 new" in pr.wait_for_comment(pr.head_sha[:7]).body

    pr.push({"price.txt": "15\n", "notes.txt": None})
    assert "2 fixed" in pr.wait_for_comment("Passed").body
    assert len(pr.app_comments) == 1


def test_a_merge_queue_gets_the_contract_and_the_decisions_but_not_for_new_failures(repo):
    ahead = repo.open_pull({"notes.txt": "Gone soon\n", "stock.txt": "0\n"})
    pr = repo.open_pull(BAD | sprint("test ! -e stock.txt"))
    pr.wait_for_check()
    say(pr, "/checker accept It is a promotion", by="rita")
    pr.wait_for_check()

    alone = pr.enqueue()
    run = alone.wait_for_check()
    assert run.conclusion == "success"
    pr.rerun(by="rita", run=run)
    assert alone.wait_for_check().conclusion == "success"
    alone.destroy()

    run = pr.enqueue(behind=ahead.enqueue()).wait_for_check()
    assert run.conclusion == "failure" and "test ! -e stock.txt" in run.text
    assert conclusions(pr) == ["failure", "success"]


def test_leaving_the_merge_queue_cancels_its_check_alone(repo):
    pr = repo.open_pull(GOOD)
    pr.wait_for_check()
    repo.commit(ENDLESS)
    group = pr.enqueue()
    eventually(lambda: group.check_runs, "a check run in the queue")

    group.destroy()

    assert group.wait_for_check().conclusion == "cancelled"
    assert conclusions(pr) == ["success"]


def test_another_accounts_installation_is_not_served(github, service):
    repo = github.create_repository("strangers/shop", LENIENT)
    repo.open_pull(GOOD)
    service.settle()

    assert repo.check_runs == []
    assert not [request for request in github.requests if "strangers" in request]
    assert '"account": "strangers"' in service.log
