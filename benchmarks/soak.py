"""Open 100 pull requests while 3 workers on PostgreSQL are killed at random and GitHub fails one request in ten.

Run `scripts/system/service.sh`, then `.venv/bin/python -m benchmarks.soak [SEED]`. All traffic is on loopback.
It exits with 1 unless every pull request ends with one check run, the right conclusion, one record, and one comment
if it failed. The process that takes webhooks is killed too, so some deliveries must be fetched again.
"""

import json
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from fake_github import FakeGitHub
from tests.support.postgres import private_postgres
from tests.support.service import Server, Worker
from tests.support.shop import KNOWLEDGE, SHOP, conclusions

PULLS, REPOSITORIES, WORKERS = 100, 5, 3
SECONDS_BETWEEN_KILLS = (4, 12)
MOST_SECONDS = 1800


def kill_one(processes, chance):
    victim = chance.choice(processes)
    victim.kill()
    if chance.random() < 0.5:
        # As if its machine were gone: only the other workers can notice, and the new one has nothing on disk.
        for name in ("workers", "mirrors"):
            shutil.rmtree(victim.data_dir / name, ignore_errors=True)
    victim.launch()
    return victim.arguments[0]


def faults_of(pr, expected, knowledge):
    reviews = [json.loads(text) for path, text in knowledge.items() if path.endswith(f"/{pr.number}.json")]
    records = sum(len(review["checks"]) for review in reviews)
    counts = {"check run": (len(pr.check_runs), 1), "record": (records, 1)}
    counts["comment"] = (len(pr.app_comments), int(expected == "failure"))
    for thing, (found, wanted) in counts.items():
        if found != wanted:
            yield f"{thing} {'lost' if found < wanted else 'doubled'}"
    if set(conclusions(pr)) - {expected}:
        yield f"conclusion {conclusions(pr)} for {expected}"


def soak(github, server, processes, chance):
    repos = [github.create_repository(f"acme/shop-{number}", SHOP) for number in range(REPOSITORIES)]
    github.faults.fail_one_in(10, seed=chance.randrange(1000))
    pulls, kills, deadline = [], Counter(), time.monotonic() + MOST_SECONDS
    while len(pulls) < PULLS or not all(any(conclusions(pr)) for pr, _ in pulls):
        if time.monotonic() > deadline:
            break
        for _ in range(min(10, PULLS - len(pulls))):
            price, expected = chance.choice([(f"{len(pulls) + 11}\n", "success"), (f"x{len(pulls)}\n", "failure")])
            pulls.append((chance.choice(repos).open_pull({"price.txt": price}), expected))
        time.sleep(chance.uniform(*SECONDS_BETWEEN_KILLS))
        kills[kill_one(processes, chance)] += 1
    while time.monotonic() < deadline and (not server.answers() or server.metric("jobs")):
        time.sleep(1)
    knowledge = {repo.id: repo.files(KNOWLEDGE) for repo in repos}
    faults = Counter(fault for pr, expected in pulls for fault in faults_of(pr, expected, knowledge[pr.repo.id]))
    return faults, kills


def main(seed):
    load, start = os.getloadavg()[0], time.monotonic()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        github = stack.enter_context(FakeGitHub(folder / "github"))
        settings = {"database_url": stack.enter_context(private_postgres()).url, "knowledge_seconds": 10}
        server = stack.enter_context(Server(github, folder / "server", "--no-worker", **settings))
        workers = [stack.enter_context(Worker(github, folder / f"worker-{n}", **settings)) for n in range(WORKERS)]
        faults, kills = soak(github, server, [server, *workers, *workers], random.Random(seed))
        unexpected = [
            line for process in (server, *workers) for line in process.log.splitlines() if "Traceback" in line
        ]
    missed = sum(delivery.status_code != 202 for delivery in github.webhooks.deliveries if delivery.action == "opened")
    print(f"{os.cpu_count()} cores, load average {load:.1f} before and {os.getloadavg()[0]:.1f} after; seed {seed}")
    print(f"{PULLS} pull requests in {time.monotonic() - start:.0f} s, with {missed} failed deliveries")
    print(f"Killed a worker {kills['worker']} times and the server {kills['serve']} times")
    print(f"GitHub failed {github.faults.count} of {len(github.requests)} requests")
    print(f"Faults: {dict(faults) or 'none lost, none doubled, none wrong'}", *unexpected[:5], sep="\n")
    return not faults and not unexpected


if __name__ == "__main__":
    sys.exit(0 if main(int(sys.argv[1]) if sys.argv[1:] else 0) else 1)
