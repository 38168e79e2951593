import pytest

from maker_checker.github.models import Annotation, CheckOutput


def output_with(count):
    notes = tuple(Annotation("shop.py", line, line, "failure", f"Wrong on {line}") for line in range(1, count + 1))
    return CheckOutput("Blocked", "Summary", "Details", notes)


def test_a_run_is_opened_updated_and_completed(client, pull):
    run = client.checks.start(pull.head_sha, "1:a", queued=True)
    assert (run.status, run.name) == ("queued", "Maker-Checker")
    assert client.checks.progress(run.id, "Running the tests", "Soon").status == "in_progress"

    client.checks.complete(run.id, "failure", output_with(1))

    shown = pull.wait_for_check()
    assert (shown.conclusion, shown.title, shown.markdown) == ("failure", "Blocked", "Summary\n\nDetails")
    assert client.checks.get(run.id).conclusion == "failure"


def test_starting_again_finds_the_run_even_behind_a_newer_one(client, pull):
    first = client.checks.start(pull.head_sha, "1:a")
    second = client.checks.start(pull.head_sha, "1:b")

    assert client.checks.start(pull.head_sha, "1:a").id == first.id != second.id
    assert len(pull.check_runs) == 2


@pytest.mark.parametrize("after_effect", [False, True])
def test_a_failed_request_doubles_no_run_and_no_annotation(github, client, pull, after_effect):
    github.faults.fail_next("POST", "/check-runs$", after_effect=after_effect)
    github.faults.fail_next("PATCH", "/check-runs/", after_effect=after_effect, times=3)

    client.checks.complete(client.checks.start(pull.head_sha, "1:a").id, "failure", output_with(120))

    [run] = pull.check_runs
    assert [note["start_line"] for note in run.annotations] == list(range(1, 121))
    assert github.faults.count == 4
    assert run.conclusion == "failure"


def test_a_restarted_job_adds_only_the_annotations_that_are_missing(client, pull):
    run = client.checks.start(pull.head_sha, "1:a")
    client.checks.complete(run.id, "failure", output_with(110))

    client.checks.complete(run.id, "failure", output_with(130))

    assert len(pull.check_runs[0].annotations) == 130


def test_a_verdict_gets_through_when_one_request_in_four_fails(github, client, pull):
    github.faults.fail_one_in(4, seed=1)

    client.checks.complete(client.checks.start(pull.head_sha, "1:a").id, "failure", output_with(500))

    [run] = pull.check_runs
    assert (run.conclusion, len(run.annotations)) == ("failure", 500)
    assert github.faults.count > 2


def test_what_github_would_refuse_is_made_to_fit(client, pull):
    long = "é\0\udcff" * 40_000
    notes = (Annotation("shop.py", 0, -1, "notice", long, long), Annotation("shop.py", 1, 1, "notice", " "))

    client.checks.complete(
        client.checks.start(pull.head_sha, "1:a").id, "failure", CheckOutput(long, long, long, notes)
    )

    run = pull.wait_for_check()
    assert run.summary.startswith("é?é") and run.summary.endswith("…")
    assert len(run.annotations) == 2
