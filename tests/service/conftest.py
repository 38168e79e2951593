"""The service's jobs, run one by one in the test's own thread, on a clock that never waits."""

import json

import pytest

from fake_github import FakeGitHub
from maker_checker.github.app import GitHubApp
from maker_checker.jobs.worker import run_job
from maker_checker.pipeline.request import open_resources
from maker_checker.service.context import Service, ServiceSettings
from maker_checker.service.jobs import Attempt
from maker_checker.store.database import DatabaseSettings, open_database
from maker_checker.store.store import Store
from maker_checker.web.webhook import job_for
from tests.support.github import credentials_for, settings_for
from tests.support.sandbox import share_tools
from tests.support.shop import CONTRACT


class InlineWorker:
    """Stands in for the queues. It takes the fake's deliveries from its log."""

    def __init__(self, github, data_dir):
        self.github, self.now, self.pauses = github, 0, []
        self.submitted, self._waiting, self._delivered = {}, [], 0
        github.app.clock = lambda: self.now
        client = GitHubApp(settings_for(github), credentials_for(github), sleep=self._sleep)
        store = Store(open_database(DatabaseSettings(data_dir=data_dir)))
        settings = ServiceSettings(data_dir=data_dir, knowledge_seconds=0, prepare_base=False)
        self.service = Service(settings, client, store, self, open_resources())

    def submit(self, job, delay=0, failures=0):
        key = job.repository_id, job.kind, job.name, failures
        if key not in self.submitted:
            self.submitted[key] = job
            self._waiting.append((self.now + delay, job, failures))

    def has_urgent_checks(self):
        return any(job.kind == "check" and not job.low_priority for _, job, _ in self._waiting)

    def run(self, seconds=0, only=None):
        """Run the jobs that are due within that time, or those of one kind."""
        end = self.now + seconds
        while True:
            self._take_deliveries()
            due = [it for it in self._waiting if it[0] <= max(end, self.now) and only in (None, it[1].kind)]
            if not due:
                return
            at, job, failures = first = min(due, key=lambda it: it[0])
            self._waiting.remove(first)
            self.now = max(self.now, at)
            run_job(self.service, self, job.model_dump_json(), Attempt(failures))

    def _take_deliveries(self):
        for delivery in self.github.webhooks.deliveries[self._delivered :]:
            self._delivered += 1
            if job := job_for(delivery.guid, delivery.event, json.dumps(delivery.payload).encode()):
                self.submit(job)

    def _sleep(self, seconds):
        self.pauses.append(seconds)
        self.now += seconds


@pytest.fixture
def github(tmp_path):
    with FakeGitHub(tmp_path / "github") as fake:
        yield fake


@pytest.fixture
def repo(github):
    """A change to `docs/` passes without starting a sandbox."""
    return github.create_repository("acme/shop", {CONTRACT: "ignore: [docs]\n"})


@pytest.fixture
def worker(github, tmp_path, monkeypatch):
    monkeypatch.setenv("MAKER_CHECKER_DATA_DIR", str(share_tools(tmp_path / "data")))
    monkeypatch.setattr("maker_checker.service.pulls.backoff", lambda *_, **__: 0)
    return InlineWorker(github, tmp_path / "data")
