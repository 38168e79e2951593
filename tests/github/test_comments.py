import pytest


def test_a_comment_is_edited_rather_than_repeated(client, pull):
    for text in ("First", "Second", "Second"):
        client.comments.put(pull.number, "summary", text)
    client.comments.put(pull.number, "summary-2", "Another")

    assert [(it.body.splitlines()[1], it.edits) for it in pull.app_comments] == [("Second", 1), ("Another", 0)]


@pytest.mark.parametrize("after_effect", [False, True])
def test_a_failed_request_doubles_no_comment(github, client, pull, after_effect):
    github.faults.fail_next("POST", "/comments$", after_effect=after_effect)

    client.comments.put(pull.number, "summary", "Hello")

    assert len(pull.comments) == 1


def test_a_persons_copy_of_the_marker_is_not_ours(client, repo, pull):
    ours = client.comments.put(repo.open_pull({}).number, "summary", "Hello")
    pull.comment(ours.body, by="mia")

    assert client.comments.find(pull.number, "summary") is None


def test_our_comment_is_found_on_a_later_page(client, pull):
    for _ in range(205):
        pull.comment("+1")
    ours = client.comments.put(pull.number, "summary", "Hello")

    assert client.comments.find(pull.number, "summary") == ours


def test_an_oversized_comment_is_cut(client, pull):
    assert client.comments.put(pull.number, "summary", "語" * 30_000).body.endswith("語…")
