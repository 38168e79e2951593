"""An emulator of GitHub's API that other people wrote, as a second opinion on the fake.

It has no git, but gives commits git's own ids. So each commit is made twice, and a plain git server has the copy.
"""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx

from fake_github import smart_http
from fake_github.app import EVENTS, PERMISSIONS, FakeApp
from fake_github.gitstore import GitStore
from fake_github.server import Server
from tests.support.service import free_port

INSTALLED = Path(__file__).parents[2] / ".cache" / "emulator"
START = """
const { createEmulator } = await import("emulate");
await createEmulator(JSON.parse(process.env.OPTIONS));
console.log("listening");
"""


class Emulator:
    """One repository, mia/shop. It has what `tests.support.service.Server` needs of a GitHub."""

    def __init__(self, folder):
        self.app = FakeApp("mia")
        self.git = GitStore(folder / "shop.git", "main")
        self.webhooks = SimpleNamespace(url=None)
        self._port = free_port()
        self._api_url = f"http://127.0.0.1:{self._port}"
        self._crashes = []
        self._git_server = Server(self._serve_git, self._crashes.append)
        headers = {"Authorization": "token of-mia"}
        self._http = httpx.Client(base_url=f"{self._api_url}/repos/mia/shop", headers=headers, trust_env=False)

    def environment(self):
        settings = {"APP_ID": str(self.app.id), "PRIVATE_KEY": self.app.private_key, "ACCOUNTS": "mia"}
        settings |= {"WEBHOOK_SECRET": self.app.webhook_secret}
        settings |= {"GITHUB_URL": self._git_server.url, "GITHUB_API_URL": self._api_url}
        return {f"MAKER_CHECKER_{name}": value for name, value in settings.items()}

    @contextmanager
    def running(self):
        assert INSTALLED.exists(), "Run scripts/system/github.sh first."
        options = {"service": "github", "port": self._port, "hostname": "127.0.0.1", "seed": self._seed()}
        env = {"PATH": os.environ["PATH"], "OPTIONS": json.dumps(options)}
        command = ["node", "--input-type=module", "--eval", START]
        with subprocess.Popen(command, cwd=INSTALLED, env=env, stdout=subprocess.PIPE, text=True) as node:
            self._git_server.start()
            try:
                assert node.stdout.readline() == "listening\n"
                yield
            finally:
                node.terminate()
                self._git_server.stop()
        assert not self._crashes

    def call(self, method, path, **body):
        response = self._http.request(method, path, json=body or None)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def commit(self, branch, edits, parent=None):
        files = self.git.files(draft := self.git.commit(parent, edits, "Draft", "mia"))
        tree = self.git.text("rev-parse", f"{draft}^{{tree}}")
        entries = [{"path": path, "mode": "100644", "type": "blob", "content": files[path].decode()} for path in files]
        assert self.call("POST", "/git/trees", tree=entries)["sha"] == tree
        mia, parents = {"name": "mia", "email": "mia@example.invalid"}, [parent] if parent else []
        author = mia | {"date": "1970-01-02T00:00:00Z"}
        sha = self.call("POST", "/git/commits", message="Change\n", tree=tree, parents=parents, author=author)["sha"]
        lines = [f"tree {tree}", *(f"parent {it}" for it in parents)]
        lines += [f"{role} mia <{mia['email']}> 86400 +0000" for role in ("author", "committer")]
        self.git.run("hash-object", "-t", "commit", "-w", "--stdin", stdin="\n".join([*lines, "", "Change\n"]).encode())
        self.git.run("update-ref", f"refs/heads/{branch}", sha)
        self.call("POST", "/git/refs", ref=f"refs/heads/{branch}", sha=sha)
        return sha

    def _serve_git(self, request):
        return smart_http.run_backend(request, self.git.git_dir, smart_http.ROUTE.fullmatch(request.path)["rest"])

    def _seed(self):
        app = {"app_id": self.app.id, "slug": self.app.slug, "name": self.app.name, "private_key": self.app.private_key}
        app |= {"permissions": PERMISSIONS, "events": EVENTS}
        app |= {"webhook_url": self.webhooks.url, "webhook_secret": self.app.webhook_secret}
        app |= {"installations": [{"installation_id": 100, "account": "mia", "repository_selection": "all"}]}
        repo = {"owner": "mia", "name": "shop", "private": True, "auto_init": False}
        github = {"users": [{"login": "mia"}], "repos": [repo], "apps": [app]}
        return {"tokens": {"of-mia": {"login": "mia", "scopes": ["repo"]}}, "github": github}
