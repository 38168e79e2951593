"""Put the Maker's commits on a branch as commits that GitHub has made for the App, and so has signed."""

from contextlib import suppress

from maker_checker.git.repository import GitError, Repository
from maker_checker.github.repository import GitHubRepository
from maker_checker.maker.commits import push_on_top
from maker_checker.service.pulls import with_git_retries

_UPLOADS = "maker-checker"


def push_signed(local: Repository, github: GitHubRepository, start: str, commit: str, branch: str) -> str:
    """Returns the branch's new commit. It is never moved by force.

    The files go up through git, under a ref that is no branch and starts no workflow.
    """
    remote = github.remote(write=True)
    with_git_retries(lambda: push_on_top(local, remote, commit, commit, under=_UPLOADS))
    try:
        tip = start
        for each in local.text("rev-list", "--reverse", f"{start}..{commit}").split():
            tree, _, message = local.text("log", "-1", "--format=%T%n%B", each).partition("\n")
            tip = github.create_commit(message, tree, tip)
        github.fast_forward(branch, tip)
        return tip
    finally:
        with suppress(GitError):  # a ref that is left does no harm
            push_on_top(local, remote, "", commit, under=_UPLOADS)


def signed_copy(local: Repository, start: str, commit: str, head: str) -> str | None:
    """The commit before or at `head` that has the Maker's files, if an earlier try has already pushed one."""
    wanted = local.text("rev-parse", f"{commit}^{{tree}}")
    later = local.text("log", "--format=%H %T", f"{start}..{head}").splitlines()
    return next((sha for sha, tree in map(str.split, later) if tree == wanted), None)
