"""The Maker's commits and branches. Git never runs in a folder that untrusted code wrote, and never forces a push."""

import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from maker_checker.change import Task
from maker_checker.contract.files import SPRINT_FOLDER, spellings
from maker_checker.git.local import LocalRepository
from maker_checker.git.repository import GitError, Remote, Repository, quoted_path
from maker_checker.git.tree import GitTree, check_out, decode_path
from maker_checker.maker.edits import Edit, Kind
from maker_checker.util.text import slug

_NO_OBJECT = "0" * 40


def topic_of(task: Task) -> str:
    return slug(" ".join(task.title.split()[:6]), 40)


def numbered(name: str) -> Iterator[str]:
    return itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))


def free_sprint_path(task: Task, is_taken: Callable[[str], bool]) -> str:
    paths = (f"{SPRINT_FOLDER}/{name}.yml" for name in numbered(topic_of(task)))
    return next(path for path in paths if not any(map(is_taken, spellings(path))))


def check_out_verbatim(tree: GitTree, folder: Path) -> None:
    """Check out each file byte for byte, ignoring `.gitattributes`, so that edits can be committed as they are."""
    (folder / ".git/info").mkdir(parents=True)
    (folder / ".git/info/attributes").write_text("* -text -eol -ident -filter -working-tree-encoding\n")
    check_out(tree, folder, history=False)


def commit_edits(tree: GitTree, edits: Mapping[str, Edit], message: str) -> str:
    """Commit the edits on top of the tree's commit. The keys of `edits` are the paths to commit them under."""
    sources = {path: edit.source for path, edit in edits.items() if edit.source}
    names = b"".join(quoted_path(source) + b"\n" for source in sources.values())
    blobs = tree.repository.text("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=names).split()
    entries = {path: f"0 {_NO_OBJECT}" for path in edits if path not in sources}
    for path, blob in zip(sources, blobs, strict=True):
        entries[path] = f"{'100755' if edits[path].kind is Kind.PROGRAM else '100644'} {blob}"
    return _commit(tree, entries, message)


def commit_file(tree: GitTree, path: str, content: bytes, message: str) -> str:
    blob = tree.repository.text("hash-object", "-w", "--stdin", stdin=content)
    return _commit(tree, {path: f"100644 {blob}"}, message)


def ignored_among(repository: Repository, paths: Iterable[str], ignore_files: Mapping[str, bytes]) -> set[str]:
    """Return the `paths` that git would ignore, given the contents of the `.gitignore` files by path."""
    with tempfile.TemporaryDirectory() as folder:
        for path, content in ignore_files.items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes(content)
        # This command refuses literal pathspecs, and `./` keeps a leading colon from being read as magic.
        asked = "".join(f"./{path}\0" for path in paths).encode()
        env = {"GIT_WORK_TREE": folder, "GIT_LITERAL_PATHSPECS": "0"}
        answer = repository.attempt("check-ignore", "--no-index", "-z", "--stdin", stdin=asked, env=env).stdout
    return {path.removeprefix("./") for path in answer.decode().split("\0") if path}


def line_counts(tree: GitTree) -> dict[str, int]:
    """Count the lines of each text file that is not empty."""
    rows = tree.repository.attempt("grep", "-I", "--count", "-z", "-e", "", tree.commit).stdout
    counts = {}
    for row in rows.split(f"{tree.commit}:".encode())[1:]:
        path, _, count = row.partition(b"\0")
        counts[decode_path(path)] = int(count or 0)
    return counts


def patch_between(repository: Repository, old: str, new: str) -> bytes:
    """Return the difference between two commits as a patch for `git apply`."""
    return repository.run("diff-tree", "--patch", "--binary", "--no-ext-diff", "--no-textconv", old, new)


def _commit(tree: GitTree, entries: Mapping[str, str], message: str) -> str:
    repository = tree.repository
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        repository.run("read-tree", tree.commit, env=env)
        spelled = _raw_paths(repository.run("ls-files", "-z", env=env).split(b"\0"))
        rows = (f"{entry}\t".encode() + spelled.get(path, path.encode()) + b"\0" for path, entry in entries.items())
        repository.run("update-index", "-z", "--index-info", stdin=b"".join(rows), env=env)
        written = repository.text("write-tree", env=env)
    return repository.text("commit-tree", written, "-p", tree.commit, stdin=message.encode(errors="replace"))


def _raw_paths(paths: Sequence[bytes]) -> dict[str, bytes]:
    return {decode_path(path): path for path in paths if not path.isascii()}


@dataclass
class NewBranch:
    """A local branch that is created with its first commit. The user's files, index and other branches stay as is."""

    local: LocalRepository
    name: str
    start: str
    tip: str | None = None

    def advance(self, commit: str) -> None:
        self.local.own.take(self.local.scratch, commit, since=self.tip or self.start)
        if self.local.own.is_checked_out(self.name):
            raise GitError(f"{self.name} was checked out meanwhile. To catch up: `git merge --ff-only {commit}`.")
        self.local.own.run("update-ref", f"refs/heads/{self.name}", commit, self.tip or "")
        self.tip = commit


def free_branch_name(repository: Repository, topic: str) -> str:
    branches = _branches(repository)
    stem = f"maker-{topic}" if "maker" in branches else f"maker/{topic}"
    return next(name for name in numbered(stem) if not _conflicting_branch(name, branches))


def require_free(repository: Repository, name: str) -> None:
    if (
        name == "HEAD"
        or name.startswith("-")
        or repository.attempt("check-ref-format", f"refs/heads/{name}").returncode
    ):
        raise GitError(f"{name!r} is not a valid name for a branch.")
    if other := _conflicting_branch(name, _branches(repository)):
        raise GitError(f"The Maker works on a new branch, and {other} exists already. Choose another name.")


def push_on_top(repository: Repository, remote: Remote, commit: str, branch: str, under: str = "heads") -> None:
    repository.run("push", "--quiet", "--", remote.url, f"{commit}:refs/{under}/{branch}", remote=remote)


def _branches(repository: Repository) -> list[str]:
    return repository.text("for-each-ref", "--format=%(refname:strip=2)", "refs/heads").splitlines()


def _conflicting_branch(name: str, branches: list[str]) -> str | None:
    """Return an existing branch that conflicts with this name. `a` and `a/b` cannot both be branches."""
    return next((old for old in branches if f"{name}/".startswith(f"{old}/") or old.startswith(f"{name}/")), None)
