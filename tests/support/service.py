"""The real service as a process of its own, signed in to the fake GitHub."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support.sandbox import share_tools

PROGRAM = Path(sys.executable).with_name("maker-checker")
PATIENCE = 120


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, what="it to happen", patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {patience} seconds for {what}"
        time.sleep(0.15)
    return value


class Process:
    """`maker-checker` with the given arguments. Keyword arguments are its settings, without their prefix."""

    def __init__(self, github, folder, *arguments, **settings):
        self.github, self.folder, self.arguments = github, folder, arguments
        settings = {"data_dir": folder / "data", "knowledge_seconds": 0} | settings
        self.data_dir = share_tools(settings["data_dir"])
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("MAKER_CHECKER_")}
        own = {f"MAKER_CHECKER_{name.upper()}": str(value) for name, value in settings.items()}
        self.environment = inherited | github.environment() | own
        folder.mkdir(parents=True, exist_ok=True)
        self.log_file = folder / "log"
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, kind, *_):
        self.kill()
        if kind:
            print(self.log)

    def launch(self):
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(
                [PROGRAM, *self.arguments],
                cwd=self.folder,
                env=self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def start(self, until="worker started"):
        before = len(self.records(until))
        self.launch()
        eventually(lambda: len(self.records(until)) > before or self.process.poll() is not None, until)
        assert self.process.poll() is None, self.log
        return self

    def stop(self):
        """SIGTERM. Returns the exit code."""
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        """SIGKILL for it and the git that it may be running, as when its machine loses power."""
        process = self.process
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    @property
    def log(self):
        return self.log_file.read_text() if self.log_file.exists() else ""

    def records(self, event):
        whole_lines = self.log.split("\n")[:-1]
        records = (json.loads(line) for line in whole_lines if line.startswith("{"))
        return [record for record in records if record["event"] == event]


class Worker(Process):
    def __init__(self, github, folder, **settings):
        super().__init__(github, folder, "worker", **settings)


class Server(Process):
    """`maker-checker serve`. The fake sends its webhooks here."""

    def __init__(self, github, folder, *options, **settings):
        port = free_port()
        super().__init__(github, folder, "serve", "--port", str(port), *options, **settings)
        self.url = f"http://127.0.0.1:{port}"
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=PATIENCE, verify=False)
        github.webhooks.url = f"{self.url}/webhook"

    def start(self):
        return super().start(until="listening")

    def answers(self):
        try:
            return self.http.get("/healthz").is_success
        except httpx.TransportError:
            return False

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        return sum(sample.value for sample in self._samples(name) if labels.items() <= sample.labels.items())

    def settle(self, patience=PATIENCE):
        """Wait until no job runs or is due. After this, what has not happened will not."""

        def idle():
            return not any(job.value for job in self._samples("jobs") if job.labels["state"] != "delayed")

        eventually(idle, "the queues to empty", patience)

    def _samples(self, name):
        families = text_string_to_metric_families(self.http.get("/metrics").raise_for_status().text)
        return [sample for family in families for sample in family.samples if sample.name == f"maker_checker_{name}"]
