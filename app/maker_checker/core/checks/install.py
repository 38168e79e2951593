"""Whether the project installs."""

import json

from maker_checker.core.change import Change
from maker_checker.core.evidence import Finished, excerpt
from maker_checker.core.findings import Finding, Value
from maker_checker.core.project import Project
from maker_checker.core.report import CheckStatus
from maker_checker.core.results import CheckResult, listed, skipped


class Attempt(Finished):
    command: str


class Installation(Value):
    attempts: tuple[Attempt, ...]
    """Empty where there is nothing to install."""
    blocked_hosts: tuple[str, ...] = ()

    @property
    def succeeded(self) -> bool:
        return not self.attempts or self.attempts[-1].succeeded


def installed(head: Installation) -> CheckResult:
    return CheckResult(f"`{head.attempts[-1].command}`") if head.attempts else skipped("nothing to install")


def not_installed(head: Installation, base: Installation | None, project: Project, change: Change) -> CheckResult:
    """`base` is None for a project that the change brings."""
    attempt = head.attempts[0]
    message = f"`{attempt.command}` {attempt.ending}{_cause(attempt.output)}"
    if head.blocked_hosts:
        message += f" It may not reach {listed(head.blocked_hosts)}."
        message += " The operator can allow a host in `MAKER_CHECKER_INSTALL_HOSTS`."
    changed = [path for path in project.dependency_files if path in change.paths & change.head.paths]
    finding = Finding(
        check="install",
        rule="does-not-install",
        subject=project.path,
        message=f"The project does not install: {message}",
        blocking=True,
        path=next(iter(changed), None),
        reproduce=project.as_typed(attempt.command),
        detail=excerpt(attempt.output),
    )
    not_checked = ("Nothing that needs the installed project was run.",)
    if base is None or base.succeeded:
        return CheckResult("does not install", findings=(finding,), not_checked=not_checked, nothing_works=True)
    return CheckResult(
        "neither side installs",
        CheckStatus.ERROR,
        findings=(finding.but(blocking=False, preexisting=True),),
        not_checked=not_checked,
        fatal=f"Neither the base nor the head installs: {message}",
        timed_out=attempt.timed_out,
        suggested_contract=f"setup: {json.dumps(attempt.command, ensure_ascii=False)}  # change this to what works",
    )


def _cause(output: str) -> str:
    lines = [" ".join(line.strip(" ×╰├─▶│").split()) for line in output.splitlines()]
    telling = [line for line in lines if "error" in line.lower() or line.startswith(("Because", "No solution"))]
    line = (telling or [line for line in lines if line] or [""])[-1]
    return f": {line[:300].rstrip('.')}." if line else "."
