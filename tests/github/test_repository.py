import pytest

from maker_checker.git.repository import GitError, Remote, Repository
from maker_checker.github.errors import ForbiddenError, NotFoundError


@pytest.fixture
def mirror(tmp_path):
    return Repository.create(tmp_path / "mirror.git")


def fetch(mirror, remote, ref):
    mirror.run("fetch", remote.url, ref, remote=remote)
    return mirror.commit_of("FETCH_HEAD")


def push(mirror, remote, refspec):
    mirror.run("push", remote.url, refspec, remote=remote)


def test_a_pull_request_is_read(client, repo, pull):
    fork = repo.open_pull({"new.py": ""}, fork=True, draft=True, author="dependabot[bot]")
    pull.merge()

    merged, forked = client.pulls.get(pull.number), client.pulls.get(fork.number)

    assert (merged.title, merged.body, merged.head.sha, merged.base.ref) == (pull.title, "", pull.head_sha, "main")
    assert (merged.merged, merged.is_open, merged.is_fork, merged.user.is_bot) == (True, False, False, False)
    assert (forked.merged, forked.is_open, forked.is_fork, forked.user.is_bot) == (False, True, True, True)
    with pytest.raises(NotFoundError):
        client.pulls.get(99)


def test_open_pull_requests_are_found_by_their_commit(client, repo, pull):
    twin, closed = (repo.open_pull({}, branch=pull.branch) for _ in range(2))
    closed.close()
    repo.open_pull({"other.py": ""})

    assert {found.number for found in client.pulls.open_with_head(pull.head_sha)} == {pull.number, twin.number}


def test_roles_are_read_as_permissions(client, repo):
    roles = {"admin": "admin", "maintain": "write", "write": "write", "triage": "read", "none": "none"}
    for role in roles:
        repo.grant(f"{role}[bot]", role)

    assert {role: client.permission(f"{role}[bot]") for role in roles} == roles


def test_a_branchs_protection_is_read_whatever_its_name(client, repo):
    branch = "team/fix#12"
    assert client.is_protected(branch) is None
    repo.commit({}, branch)
    assert (client.is_protected(branch), client.branch_rules(branch)) == (False, [])
    repo.protect(branch)
    assert client.is_protected(branch)
    assert "update" in client.branch_rules(branch)


def test_a_forks_commit_is_fetched_and_no_token_reaches_the_disk(client, repo, mirror):
    fork = repo.open_pull({"new.py": ""}, fork=True)
    remote = client.remote()

    assert fetch(mirror, remote, f"refs/pull/{fork.number}/head") == fork.head_sha

    assert remote.token not in repr(remote)
    assert not [file for file in mirror.git_dir.rglob("*") if file.is_file() and b"ghs_" in file.read_bytes()]


def test_only_a_remote_for_writing_can_push(client, repo, mirror):
    sha = fetch(mirror, client.remote(), "main")

    with pytest.raises(GitError, match="403"):
        push(mirror, client.remote(), f"{sha}:refs/heads/notes")
    push(mirror, client.remote(write=True), f"{sha}:refs/heads/notes")

    assert repo.tip("notes") == sha


def test_a_token_reaches_no_other_repository(github, client, mirror):
    other = github.create_repository("acme/payroll", {"secret.txt": ""})

    with pytest.raises(GitError, match="not found"):
        fetch(mirror, Remote(f"{other.html_url}.git", client.remote().token), "main")


def test_an_expired_token_is_replaced(github, client, pull, mirror):
    client.pulls.get(pull.number)
    client.remote()
    github.app.expire_tokens()

    assert client.pulls.get(pull.number).number == pull.number
    assert fetch(mirror, client.remote(), pull.head_sha) == pull.head_sha


def test_a_missing_permission_is_named_and_works_once_granted(github, client, pull):
    github.app.permissions |= {"checks": "read", "contents": "read"}
    with pytest.raises(ForbiddenError, match="needs `checks=write`"):
        client.checks.start(pull.head_sha, "1:a")
    with pytest.raises(ForbiddenError, match="needs `contents=write`"):
        client.remote(write=True)
    client.pulls.get(pull.number)

    github.app.permissions["checks"] = "write"

    assert client.checks.start(pull.head_sha, "1:a").status == "in_progress"


def test_a_repository_that_left_the_installation_is_named_as_such(client, repo):
    repo.uninstall()

    with pytest.raises(ForbiddenError, match="Add the repository to the App's installation"):
        client.pulls.get(1)
