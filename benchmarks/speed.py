"""Time checks beside a plain CI job: a new virtual environment, the install, the tests.

    .venv/bin/python -m benchmarks.speed [PART ...] [--clone FOLDER[@COMMIT] ...]

`projects` times ten published libraries, or else the given clones, each on its last change to code. For the baseline,
a project's own install and tests run outside the sandbox. `applications` needs clones of web applications.
Run it on an idle machine.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.pairs import KNOWN, read_pairs
from benchmarks.repositories import CONTRACT, PROGRAM, commit, git, new_repository
from benchmarks.timing import Subject, timed
from maker_checker import LocalCheck, run_check
from maker_checker.git.local import open_local
from maker_checker.local import local_request

MODULE = "def total(count: int) -> int:\n    return sum(number % {0} for number in range(count))\n"
TEST = "def test_{0}():\n    assert part_{1}.total({2}) >= 0\n"
APPLICATION = "from flask import Flask\n\napp = Flask(__name__)\n"
ROUTE = "\n\n@app.get('/parts/{0}/<int:count>')\ndef get_{0}(count):\n    return {{'part': {0}, 'count': count}}\n"
ROUTE_TEST = "\n\ndef test_{0}():\n    assert app.test_client().get('/parts/{0}/1').status_code == 200\n"
APPLICATION_STEPS = ("endpoints.run", "deployment", "python.migrations", "node.drizzle")


def subjects(folder, clones):
    """Yield each project's name, the project, and a folder of its own."""
    for clone in clones:
        path, _, head = clone.partition("@")
        own, source = Path(tempfile.mkdtemp(dir=folder)), Path(path).resolve()
        head = git(source, "log", "-1", "--first-parent", "--format=%H", head or "HEAD", "--", "*.py", "*.js", "*.ts")
        git(own, "clone", "--quiet", str(source), "repository")
        git(own / "repository", "checkout", "--quiet", "-B", "change", head)
        git(own / "repository", "branch", "--force", "main", f"{head}^")
        yield source.name, Subject(own / "repository", folder / "data"), own
    for pair in () if clones else read_pairs(KNOWN):
        if not pair.mention:
            own = Path(tempfile.mkdtemp(dir=folder))
            yield pair.package, Subject(pair.as_repository(own), folder / "data"), own


def times_of(subject):
    subject.prepare()
    times = {"a prepared base": timed(subject.passing_check), "the first finding": subject.first_finding()}
    subject.push_again()
    times["a later push"] = timed(subject.passing_check)
    subject.forget()
    return {"a first check": timed(subject.passing_check)} | {key: each for key, each in times.items() if each}


def projects(folder, clones):
    ratios = {}
    for name, subject, own in subjects(folder, clones):
        try:
            (job, suite), times = subject.ci_job(own), times_of(subject)
        except (AssertionError, subprocess.CalledProcessError) as error:
            print(f"{name} is left out, since it does not pass: {error}", flush=True)
            continue
        shown = "; ".join(f"{key} {each}" for key, each in times.items())
        print(f"{name}: the CI job {job}, of which the tests {suite:.1f} s; {shown}", flush=True)
        for key, each in times.items():
            ratios.setdefault(key, []).append((each.wall / job.wall, each.cpu / job.cpu, name))
    for key, rows in ratios.items():
        (wall, cpu, _), worst = zip(*rows, strict=True), max(rows)
        of_cpu = f", CPU time {median(cpu):.2f} x" if any(cpu) else ""
        print(f"{key}: median {median(wall):.2f} x the job{of_cpu}; worst {worst[0]:.2f} x, for {worst[2]}")


def steps_of(subject):
    os.environ["MAKER_CHECKER_DATA_DIR"] = str(subject.data_dir)
    with open_local(subject.repository) as local:
        outcome = run_check(local_request(local, LocalCheck(subject.repository, "main", "change")))
    assert outcome.report.verdict == "PASS", outcome.report.reasons
    return outcome


def applications(folder, clones):
    """What `endpoints`, `migrations`, `startup` and `build` add to a change on a prepared base."""
    for name, subject, _ in subjects(folder, clones) if clones else ():
        subject.prepare()
        subject.passing_check()
        outcome = steps_of(subject)
        suite = next(step.seconds for step in outcome.steps if step.step.module == "tests" and step.revision == "head")
        git(subject.repository, "checkout", "--quiet", "main")
        commit(subject.repository, {CONTRACT: "checks: {endpoints: off, migrations: off, startup: off, build: off}\n"})
        git(subject.repository, "checkout", "--quiet", "change")
        subject.prepare()
        subject.passing_check()
        without = steps_of(subject).report.seconds
        git(subject.repository, "branch", "--force", "main", "main^")
        git(subject.repository, "reset", "--quiet", "--hard", "main")
        commit(subject.repository, {"README.md": "Only prose\n"})
        idle = sum(step.step.module in APPLICATION_STEPS for step in steps_of(subject).steps)
        added = outcome.report.seconds - without
        print(f"{name}: tests {suite:.1f} s; these checks add {added:.1f} s; {idle} steps for prose", flush=True)


def mutation(folder, clones):
    """Its step's time over the rest of the check's. It adds less than that, since other steps run beside it."""
    shares = []
    for name, subject, _ in subjects(folder, clones):
        outcome = steps_of(subject)
        own = sum(record.seconds for record in outcome.steps if record.step.module == "mutation")
        shares.append(own / (outcome.report.seconds - own))
        print(f"{name}: {shares[-1]:.0%}", flush=True)
    print(f"`mutation` adds at most {median(shares):.0%} to the median first check, and {max(shares):.0%} to the worst")


def made_up_project(folder, modules, count, criteria=0, routes=0):
    """Each module has a function and five tests, which keep a core busy. Each route has one test."""
    repository, files = new_repository(Path(tempfile.mkdtemp(dir=folder))), {"requirements.txt": ""}
    if routes:
        files["requirements.txt"] = "flask\n"
        files["app.py"] = APPLICATION + "".join(map(ROUTE.format, range(routes)))
        files["tests/test_app.py"] = "from app import app\n" + "".join(map(ROUTE_TEST.format, range(routes)))
    for part in range(modules):
        files[f"sums/part_{part}.py"] = MODULE.format(part + 2)
        tests = (TEST.format(number, part, count + number) for number in range(5))
        files[f"tests/test_part_{part}.py"] = "\n\n".join([f"from sums import part_{part}\n", *tests])
    wanted = [{"id": f"c{n}", "test": "total(1) -> 0", "imports": [f"sums.part_{n}"]} for n in range(criteria)]
    commit(repository, files | {"sums/__init__.py": "", CONTRACT: json.dumps({"criteria": wanted})})
    git(repository, "checkout", "--quiet", "-b", "change")
    return Subject(repository, folder / "data")


def rewrite(subject, parts):
    commit(subject.repository, {f"sums/part_{n}.py": MODULE.format(f"(1 + {n + 1})") for n in parts})


def suite_alone(subject):
    suite = [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider"]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return timed(partial(subprocess.run, suite, cwd=subject.repository, env=env, check=True, capture_output=True))


def long_suite(folder, _clones):
    tests, sample = 100, 2_000_000
    count = int(sample * 60 / tests / timed(lambda: sum(number % 7 for number in range(sample))).wall)
    subject = made_up_project(folder, tests // 5, count)
    made_up_project(folder, 1, 1).prepare()  # installs the checking tools
    suite = suite_alone(subject)
    print(f"The suite: {suite.wall:.0f} s")
    for name, part in (("A first check", 3), ("A later push", 11)):
        rewrite(subject, [part])
        taken = timed(subject.passing_check)
        print(f"{name}: {taken.wall / suite.wall:.2f} x the suite, CPU time {taken.cpu / suite.cpu:.2f} x", flush=True)


def hook(folder, _clones):
    subject, times = made_up_project(folder, 5, 10), []
    env = os.environ | {"MAKER_CHECKER_DATA_DIR": str(subject.data_dir)}
    for number in range(6):
        (subject.repository / "sums/part_1.py").write_text(MODULE.format(f"(3 + 0 * {number})"))
        run = partial(subprocess.run, [PROGRAM, "hook"], cwd=subject.repository, env=env, input=b"{}", check=True)
        times.append(timed(partial(run, capture_output=True)))
    wall, cpu = map(median, zip(*times[1:], strict=True))  # the first installs the project
    print(f"The tests: {suite_alone(subject).wall:.1f} s; the hook: {wall:.1f} s, CPU time {cpu:.1f} s")


def time_and_memory(subject):
    return timed(subject.passing_check).wall, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000


def growth(folder, _clones):
    """For ten modules, one changes, and there is one criterion and one route. The project's commands count too."""
    for number, modules in enumerate((10, 100, 1000)):
        subject = made_up_project(folder, modules, 10, criteria=modules // 10, routes=modules // 10)
        rewrite(subject, range(modules // 10))
        with ProcessPoolExecutor(1) as apart:  # the peak is that of all children that a process has ever had
            taken, megabytes = apart.submit(time_and_memory, subject).result()
        if number:  # the first also installs the tools
            print(f"{modules} modules, {5 * modules} tests: {taken:.1f} s, largest process {megabytes:.0f} MB")


def start_up(folder, _clones):
    (folder / "contract.yml").write_text("criteria: [{id: one, test: total(1) -> 0}]\n")
    for words in (["--help"], ["validate", "contract.yml"]):
        run = partial(subprocess.run, [PROGRAM, *words], cwd=folder, check=True, capture_output=True)
        print(f"maker-checker {words[0]}: median {median(timed(run).wall for _ in range(11)):.2f} s")


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (start_up, hook, growth, projects, applications, mutation, long_suite)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--clone", action="append", default=[], metavar="FOLDER")
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.parts or PARTS:
            PARTS[name](Path(scratch), options.clone)
