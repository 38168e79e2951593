"""A working copy for the sandbox. Once code has run in it, git must never be run on it outside the sandbox again."""

from pathlib import Path

from maker_checker.git.repository import GitError, Repository
from maker_checker.git.tree import GitTree

MAX_CHECKOUT_BYTES = 5_000_000_000


def check_out(tree: GitTree, folder: Path, *, history: bool) -> None:
    """The copy has no remote, and no object but those of its commit or, with `history`, of the commit's past."""
    if sum(entry.size for entry in tree.entries.values()) > MAX_CHECKOUT_BYTES:
        raise GitError(f"The files of {tree.commit[:10]} take more than {MAX_CHECKOUT_BYTES // 10**9} GB.")
    copy = Repository.create(folder / ".git")
    copy.run("config", "core.bare", "false")
    wanted = [tree.commit]
    if history:
        tags = tree.repository.text("for-each-ref", "--format=%(refname)", f"--merged={tree.commit}", "refs/tags")
        wanted += [f"{tag}:{tag}" for tag in tags.splitlines()]
    copy.run(
        "fetch",
        "--quiet",
        "--no-tags",
        "--no-write-fetch-head",
        "--no-recurse-submodules",
        "--update-shallow" if history else "--depth=1",
        "--stdin",
        str(tree.repository.git_dir),
        stdin="\n".join(wanted).encode(),
    )
    copy.run("checkout", "--quiet", "--detach", tree.commit, env={"GIT_WORK_TREE": str(folder)})
