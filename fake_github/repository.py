"""A repository, and what people do to it outside a pull request."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from fake_github import payloads
from fake_github.app import FakeApp, Installation
from fake_github.gitstore import Edits, GitStore
from fake_github.pull import FakePull
from fake_github.records import CheckRun
from fake_github.state import DEFAULT_TIMEOUT, State
from fake_github.webhooks import Delivery, Webhooks


class FakeRepository:
    def __init__(
        self,
        state: State,
        app: FakeApp,
        webhooks: Webhooks,
        installation: Installation,
        name: str,
        git_dir: Path,
        default_branch: str,
    ) -> None:
        self.state, self.app, self.webhooks, self.installation = state, app, webhooks, installation
        self.id = state.new_id()
        self.installation_id = installation.id
        self.owner, self.name, self.full_name = installation.account, name, f"{installation.account}/{name}"
        self.html_url = f"{state.url}/{self.full_name}"
        self.default_branch = default_branch
        self.git_dir = git_dir
        self.git = GitStore(git_dir, default_branch)
        self.roles = {self.owner: "admin"}
        self.pulls: dict[int, FakePull] = {}
        self.check_runs: list[CheckRun] = []
        self.ci_runs: list[CheckRun] = []
        """Those of another App."""
        self.protected: set[str] = set()
        self.signed: set[str] = set()
        """The commits that GitHub would have signed."""
        self._refusing: set[str] = set()
        self._runs_seen: set[int] = set()

    def grant(self, login: str, role: str) -> None:
        """Give a role: `admin`, `maintain`, `write`, `triage`, `read` or `none`. Everyone starts with `read`."""
        self.roles[login] = role

    def protect(self, branch: str, *, app_may_push: bool = False) -> None:
        self.protected.add(branch)
        self._refusing = self._refusing - {branch} if app_may_push else self._refusing | {branch}
        self.git.refuse_pushes(self._refusing)

    def unprotect(self, branch: str) -> None:
        self.protect(branch, app_may_push=True)
        self.protected.remove(branch)

    def commit(self, edits: Edits, branch: str | None = None, *, message: str = "Change", by: str | None = None) -> str:
        """Push a commit as a person. A new branch starts from the default one."""
        branch, by = branch or self.default_branch, by or self.owner
        sha = self.git.commit(self.tip(branch) or self.tip(), edits, message, by)
        self.move_branch(branch, sha, by)
        return sha

    def move_branch(self, branch: str, sha: str, by: str) -> None:
        before = self.tips()
        self.git.run("update-ref", f"refs/heads/{branch}", sha)
        self.notice_push(before, by)

    def notice_push(self, before: dict[str, str], by: str, *, wait: bool = True) -> None:
        """Update the open pull requests whose branches have moved, and send a `push` event for each such branch."""
        tips = self.tips()
        for pull in list(self.pulls.values()):
            if pull.state == "open" and not pull.fork and tips.get(pull.branch, pull.head_sha) != pull.head_sha:
                pull.synchronize(tips[pull.branch], by, wait=wait)
        for branch, sha in tips.items() - before.items():
            fields = {"ref": f"refs/heads/{branch}", "before": before.get(branch, "0" * 40), "after": sha}
            self.send("push", None, by, wait=wait, created=branch not in before, deleted=False, **fields)

    def tips(self) -> dict[str, str]:
        listing = self.git.text("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in listing.splitlines())

    def tip(self, branch: str | None = None) -> str | None:
        return self.git.resolve(f"refs/heads/{branch or self.default_branch}")

    def files(self, branch: str | None = None) -> dict[str, str]:
        """Return the text of each file on a branch, or nothing if there is no such branch."""
        tip = self.tip(branch)
        return {path: data.decode(errors="replace") for path, data in self.git.files(tip).items()} if tip else {}

    def log(self, branch: str | None = None) -> list[str]:
        """The commits' subjects, newest first."""
        tip = self.tip(branch)
        return self.git.text("log", "--format=%s", tip).splitlines() if tip else []

    def open_pull(
        self,
        edits: Edits,
        *,
        title: str = "Change",
        body: str = "",
        author: str = "mia",
        base: str | None = None,
        branch: str | None = None,
        draft: bool = False,
        fork: bool = False,
    ) -> FakePull:
        """Open a pull request. With no edits and an existing `branch`, its head is that branch's commit."""
        base = base or self.default_branch
        start = self.tip(branch) if branch and not fork else None
        sha = start if start and not edits else self.git.commit(start or self.tip(base), edits, title, author)
        with self.state.lock:
            number = len(self.pulls) + 1
            pull = FakePull(self, number, title, body, author, base, branch or f"change-{number}", sha, draft, fork)
            if not fork:
                self.git.run("update-ref", f"refs/heads/{pull.branch}", sha)
            self.git.run("update-ref", f"refs/pull/{number}/head", sha)
            self.pulls[number] = pull
        pull.announce("opened", author)
        return pull

    def uninstall(self) -> None:
        """Take this repository out of the App's installation."""
        self.installation.repository_ids.remove(self.id)
        payload = {
            "action": "removed",
            "installation": payloads.installation(self.installation, self.app, self.state.url),
            "repositories_added": [],
            "repositories_removed": [{"id": self.id, "name": self.name, "full_name": self.full_name}],
            "sender": payloads.user(self.owner),
        }
        self.webhooks.send("installation_repositories", payload)

    def send(self, event: str, action: str | None, by: str, *, wait: bool = True, **fields: Any) -> Delivery | None:
        if self.id not in self.installation.repository_ids or self.installation.suspended:
            return None
        common = {"repository": payloads.repository(self), "installation": {"id": self.installation_id}}
        fields |= {"action": action} if action else {}
        return self.webhooks.send(event, {**fields, **common, "sender": payloads.user(by)}, wait=wait)

    def add_ci_run(self, sha: str, name: str, conclusion: str | None = None) -> CheckRun:
        """Have GitHub Actions run a job on a commit. With no conclusion, it is still running."""
        status = "completed" if conclusion else "in_progress"
        self.ci_runs.append(CheckRun(self.state.new_id(), name, sha, status=status, conclusion=conclusion))
        return self.ci_runs[-1]

    def wait_for_check(self, sha: str, timeout: float = DEFAULT_TIMEOUT) -> CheckRun:
        """The next completed run on the commit that this method has not returned yet."""

        def unseen() -> CheckRun | None:
            completed = (run for run in self.check_runs if run.head_sha == sha and run.status == "completed")
            with self.state.lock:
                return next((run for run in completed if run.id not in self._runs_seen), None)

        run = self.state.wait_until(unseen, f"a completed check run on {sha[:7]}", timeout)
        self._runs_seen.add(run.id)
        return run

    def wait_for_file(self, branch: str, pattern: str, timeout: float = DEFAULT_TIMEOUT) -> dict[str, str]:
        """Wait until a file on the branch matches, and return all that do."""

        def matching() -> dict[str, str]:
            return {path: text for path, text in self.files(branch).items() if fnmatchcase(path, pattern)}

        return self.state.wait_until(matching, f"{pattern} on {branch}", timeout)
