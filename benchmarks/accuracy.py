"""Measure what the Checker blocks, beside what each project's own tests would have blocked.

    .venv/bin/python -m benchmarks.accuracy [--model NAME] releases [--known | --half first|second] [PACKAGE ...]
    .venv/bin/python -m benchmarks.accuracy [--model NAME] intent
    .venv/bin/python -m benchmarks.accuracy reproducers
    .venv/bin/python -m benchmarks.accuracy [--model NAME] commits REPOSITORY [--count N] [--until REF]

`releases` treats each pair in releases.toml, or in known-releases.toml, as one pull request. `commits` replays the last
merged commits of a local clone that change code; they were accepted, so read every block. `intent` has small changes
that only a model can judge. `reproducers` confirms that each regression's reproducer fails on the later release alone.
"""

import argparse
import json
import re
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.pairs import KNOWN, UNSEEN, read_pairs
from benchmarks.repositories import check, commit, git, new_repository
from maker_checker.git.history import merged_changes
from maker_checker.git.local import open_local
from maker_checker.pipeline.registry import CHECKS_BY_SCORE
from maker_checker.report import CheckStatus, Report, Verdict

INTENT = Path(__file__).with_name("intent.toml")
CODE = ("*.py", "*.js", "*.ts")


@dataclass(frozen=True)
class Case:
    name: str
    repository: Path
    base: str
    head: str
    mention: str | None = None
    """None where no regression is known."""
    task: str = ""


def release_cases(file: Path, packages: list[str], half: str | None) -> Iterator[Case]:
    for pair in read_pairs(file):
        if pair.package in (packages or [pair.package]) and half in (None, pair.half):
            with tempfile.TemporaryDirectory() as folder:
                yield Case(
                    f"{pair.package.replace('/', '-')}-{pair.head}",
                    pair.as_repository(Path(folder)),
                    "main",
                    "change",
                    pair.mention,
                )


def intent_cases() -> Iterator[Case]:
    for case in tomllib.loads(INTENT.read_text())["case"]:
        for label in ("regression", "sound"):
            with tempfile.TemporaryDirectory() as folder:
                repository = new_repository(Path(folder))
                test = f"from shop import *\n\n\ndef test_it():\n    assert {case['test']}\n"
                commit(repository, {"requirements.txt": "", "shop.py": case["base"], "test_shop.py": test})
                git(repository, "checkout", "--quiet", "-b", "change")
                commit(repository, {"shop.py": case[label]})
                mention = "Behaviour has changed" if label == "regression" else None
                yield Case(f"{case['name']}-{label}", repository, "main", "change", mention, case["task"])


def commit_cases(repository: Path, count: int, until: str) -> Iterator[Case]:
    with open_local(repository) as local:
        changes = merged_changes(local.scratch, local.resolve(until), count, CODE)
    for change in reversed(changes):
        yield Case(f"{repository.name}-{change.head[:8]}", repository, change.base, change.head)


def check_case(case: Case, model: str) -> Report:
    # Under one branch name, the bases share their cached environment, as pull requests to one branch do.
    git(case.repository, "update-ref", "refs/benchmark/base", case.base)
    try:
        return check(case.repository, "refs/benchmark/base", case.head, case.task, checker_model=model)
    finally:
        git(case.repository, "update-ref", "-d", "refs/benchmark/base")


def checker_outcome(case: Case, report: Report) -> str:
    if report.verdict is Verdict.ERROR:
        return "error"
    if case.mention is None:
        return {Verdict.PASS: "passed", Verdict.REQUEST_CHANGES: "blocked"}.get(report.verdict, "escalated")
    of_behaviour = (
        f for f in report.all_findings if not f.preexisting and f.check not in CHECKS_BY_SCORE["code_quality"]
    )
    about_it = [f for f in of_behaviour if re.search(case.mention, f"{f.message}\n{f.reproduce}")]
    if any(finding.blocking for finding in about_it):
        return "caught"
    return "named" if about_it else "missed, blocked for another reason" if report.blocking else "missed"


def own_tests_outcome(report: Report) -> str:
    """Red if a test fails on the head that does not fail on the base."""
    statuses = {summary.status for summary in report.checks if summary.name == "tests"}
    return "red" if CheckStatus.FAILED in statuses else "green" if CheckStatus.PASSED in statuses else "not run"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--reports", type=Path, metavar="FOLDER", help="keep each JSON report there")
    parser.add_argument("--model", default="", metavar="NAME", help="the model Checker; none by default")
    kinds = parser.add_subparsers(dest="kind", required=True)
    releases = kinds.add_parser("releases")
    releases.add_argument("packages", nargs="*")
    releases.add_argument("--known", action="store_true", help="the pairs with which the checks were written")
    releases.add_argument("--half", choices=["first", "second"])
    kinds.add_parser("intent")
    kinds.add_parser("reproducers")
    commits = kinds.add_parser("commits")
    commits.add_argument("repository", type=Path)
    commits.add_argument("--count", type=int, default=10)
    commits.add_argument("--until", default="HEAD", metavar="REF")
    options = parser.parse_args()

    if options.kind == "reproducers":
        wrong = [f"{p.package} {p.head}" for p in read_pairs(UNSEEN) if p.reproducer and not p.reproduces()]
        raise SystemExit(f"These do not reproduce: {', '.join(wrong)}" if wrong else 0)
    if options.kind == "releases":
        cases = release_cases(KNOWN if options.known else UNSEEN, options.packages, options.half)
    elif options.kind == "intent":
        cases = intent_cases()
    else:
        cases = commit_cases(options.repository.resolve(), options.count, options.until)
    totals: Counter[str] = Counter()
    for case in cases:
        report = check_case(case, options.model)
        label = "regression" if case.mention else "accepted"
        outcome, own_tests = checker_outcome(case, report), own_tests_outcome(report)
        totals.update([f"{label}: {outcome}", f"{label}: own tests {own_tests}"])
        totals["model tokens"] += report.model_tokens or 0
        print(f"{case.name:32} {label:11} own tests {own_tests:8} {report.seconds:6.1f} s  {outcome}", flush=True)
        for finding in report.blocking:
            print(f"    {finding.check}: {' '.join(finding.message.split())[:200]}", flush=True)
        if options.reports:
            options.reports.mkdir(parents=True, exist_ok=True)
            (options.reports / f"{case.name}.json").write_text(report.model_dump_json(indent=2))
    print(json.dumps(dict(sorted(totals.items())), indent=2))


if __name__ == "__main__":
    main()
