"""Time the checks of one project's change beside its plain CI job."""

import ast
import os
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.repositories import PROGRAM, check, commit, git
from maker_checker import LocalCheck
from maker_checker.change import Change, text_of
from maker_checker.contract.rules import Agreement
from maker_checker.git.comparison import compare
from maker_checker.git.local import open_local
from maker_checker.languages.project import Project
from maker_checker.languages.registry import language_named
from maker_checker.local import local_request
from maker_checker.pipeline.check import resolve_rules
from maker_checker.pipeline.plan import plan_projects
from maker_checker.pipeline.prepare import prepare_base
from maker_checker.pipeline.request import open_resources
from maker_checker.sandbox import folders


class Time(NamedTuple):
    wall: float
    cpu: float
    """Of all the processes that it started."""

    def __str__(self) -> str:
        return f"{self.wall:.1f} s" + (f" (CPU {self.cpu:.1f} s)" if self.cpu else "")


def timed(work: Callable[[], object]) -> Time:
    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = Time(time.perf_counter(), cpu())
    work()
    return Time(time.perf_counter() - start.wall, cpu() - start.cpu)


@dataclass(frozen=True)
class Subject:
    """A repository with its base on `main`, and its change checked out on `change`."""

    repository: Path
    data_dir: Path

    def passing_check(self):
        report = check(self.repository, "main", "change", data_dir=self.data_dir, checker_model="")
        assert report.verdict == "PASS", report.reasons
        return report

    def forget(self):
        """Empty the cache. The checking tools stay, as they are installed once for a machine."""
        folders.remove(self.data_dir / "cache")

    def prepare(self):
        os.environ["MAKER_CHECKER_DATA_DIR"] = str(self.data_dir)
        with open_local(self.repository) as local:
            prepare_base(local_request(local, LocalCheck(self.repository, "main", "change")), open_resources())

    def ci_job(self, folder: Path) -> tuple[Time, float]:
        """A new virtual environment, the install and the tests, outside any sandbox and with warm download caches.

        Also returns the seconds of the tests alone.
        """
        project = self._planned(lambda _change, project: project)
        env = os.environ | {"PATH": f"{os.environ['PATH']}:{PROGRAM.parent}", "CI": "true"}
        installed = folder / "installed"

        def job(name: str, tests: str) -> Time:
            git(folder, "clone", "--quiet", str(self.repository), name)
            venv = f"{sys.executable} -m venv {folder}/{name}-venv && . {folder}/{name}-venv/bin/activate"
            venv += " && export UV_PROJECT_ENVIRONMENT=$VIRTUAL_ENV"
            steps = [venv if project.language == "python" else "true", project.setups[0], f"touch {installed}", tests]
            command, cwd = ["bash", "-c", " && ".join(steps)], folder / name / project.path
            return timed(lambda: subprocess.run(command, cwd=cwd, env=env, check=True, capture_output=True))

        job("downloads", "true")
        whole = job("ci", f"{{ {{ {project.tests}\n}} || [ $? = 1 ]; }}")  # some tests fail on both sides
        return whole, time.time() - installed.stat().st_mtime

    def push_again(self):
        """Add a statement to a function of a changed module, or else a line to that module."""

        def edit(change: Change, project: Project) -> dict[str, str]:
            path = next(iter(language_named(project.language).instrumentation.changed_modules(change, project)))
            lines = text_of(change.head, path).splitlines(keepends=True)
            nodes = ast.walk(ast.parse("".join(lines))) if path.endswith(".py") else ()
            bodies = [node.body for node in nodes if isinstance(node, ast.FunctionDef) and node.name[0] != "_"]
            if bodies and (last := bodies[-1][-1]).col_offset and not lines[last.lineno - 1][: last.col_offset].strip():
                lines.insert(last.lineno - 1, f"{' ' * last.col_offset}assert True\n")
            return {path: "".join(lines) + "\n"}

        commit(self.repository, self._planned(edit))

    def add_broken_branch(self):
        """The change, but its modules return nothing."""

        def broken(change: Change, project: Project) -> dict[str, str]:
            language, files = language_named(project.language).instrumentation, {}
            for path in language.changed_modules(change, project):
                text = text_of(change.head, path)
                empty = {each.line: each for each in language.mutants(text) if each.new in ("None", "undefined")}
                for line in sorted(empty, reverse=True):
                    text = empty[line].applied(text).decode()
                files[path] = text
            return files

        git(self.repository, "checkout", "--quiet", "-b", "broken")
        commit(self.repository, self._planned(broken))
        git(self.repository, "checkout", "--quiet", "change")

    def first_finding(self) -> Time | None:
        """Wait for the first blocking finding in a broken copy of the change. None if there is none."""
        self.add_broken_branch()
        if not git(self.repository, "diff", "change", "broken"):
            return None
        command = [PROGRAM, "check", self.repository, "--base", "main", "--head", "broken", "--verbose"]
        env, start = os.environ | {"MAKER_CHECKER_DATA_DIR": str(self.data_dir)}, time.perf_counter()
        with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as run:
            found = any(line.startswith("Found so far") for line in run.stderr)
            seconds = time.perf_counter() - start
            run.send_signal(signal.SIGINT)  # so that it leaves nothing for the next check to clear away
            run.stderr.read()
        return Time(seconds, 0) if found else None

    def _planned(self, use):
        with open_local(self.repository) as local:
            request = local_request(local, LocalCheck(self.repository, "main", "change"))
            comparison = compare(request.repository, request.base, request.head, request.task)
            plans = plan_projects(comparison.change, resolve_rules(comparison.against_tip, Agreement()).settings)
            return use(comparison.change, next(plan.head for plan in plans.projects if plan.touched))
