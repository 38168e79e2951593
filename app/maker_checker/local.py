"""Check a repository on this machine."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from maker_checker.change import Task
from maker_checker.contract.resolve import InvalidContractError
from maker_checker.errors import UserError
from maker_checker.execution.log import StepRecord
from maker_checker.git.comparison import compare
from maker_checker.git.local import LocalRepository, open_local
from maker_checker.git.repository import Repository
from maker_checker.learning.local import learn_locally, local_lessons
from maker_checker.llm.settings import ModelSettings
from maker_checker.pipeline.check import agree, run_check
from maker_checker.pipeline.request import CheckOutcome, CheckRequest, Scope, open_resources
from maker_checker.report import Finding, Report
from maker_checker.sandbox.network.credentials import LOCAL
from maker_checker.settings import load_settings
from maker_checker.verdict.conclusion import could_not_check


@dataclass(frozen=True)
class LocalCheck:
    """The options of `maker-checker check`."""

    path: Path
    base: str | None = None
    head: str | None = None
    agree: bool = False
    learn: bool = False
    task: str = ""


def check_locally(
    options: LocalCheck,
    progress: Callable[[str], None] = lambda _step: None,
    *,
    cancel: threading.Event | None = None,
    on_step: Callable[[StepRecord], None] = lambda _record: None,
    on_outcome: Callable[[Repository, CheckOutcome], None] = lambda _repository, _outcome: None,
    on_finding: Callable[[Finding], None] = lambda _finding: None,
) -> tuple[Report, str]:
    """Returns the report, and a remark about what was learned. A problem gives an `ERROR` report, not an exception.

    `on_step` and `on_finding` are those of a `CheckRequest`. `on_outcome` is called while the commits can be read.
    """
    try:
        with open_local(options.path) as local:
            request = local_request(local, options)
            request = replace(request, progress=progress, on_step=on_step, on_finding=on_finding)
            request = replace(request, cancel=cancel) if cancel else request
            resources = open_resources()
            resources.prune()
            outcome = run_check(request, resources)
            on_outcome(local.scratch, outcome)
            if not options.learn:
                return outcome.report, ""
            try:
                return outcome.report, learn_locally(local.scratch, local.own, request.scope.change, outcome)
            except UserError as error:
                return outcome.report, f"The review was not recorded: {error}"
    except UserError as error:
        findings = error.findings if isinstance(error, InvalidContractError) else ()
        return could_not_check(str(error), base="", head="", findings=findings), ""


def local_request(local: LocalRepository, options: LocalCheck) -> CheckRequest:
    base_name = options.base or local.default_branch()
    base = local.resolve(base_name)
    head = local.resolve(options.head) if options.head else local.commit_working_tree()
    branch = options.head if options.head not in (None, "HEAD") else local.current_branch()
    scope = Scope(str(local.own.git_dir), base_name, branch or local.resolve("HEAD"), LOCAL, local.origin())
    models = load_settings(ModelSettings)
    lessons = local_lessons(local.scratch, local.own, base, scope.change, learn=options.learn, models=models)
    request = CheckRequest(local.scratch, base, head, scope, Task.from_text(options.task), lessons=lessons)
    if options.agree:
        return replace(request, agreement=agree(compare(local.scratch, base, head, request.task).against_tip))
    return request
