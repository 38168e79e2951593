"""A change that repairs the install has no base to be compared with, and must not be held up for that."""

from collections.abc import Callable

from maker_checker.core.evidence import NoEvidenceError
from maker_checker.core.report import CheckStatus
from maker_checker.core.results import CheckResult
from maker_checker.workflows.trial import Trial


def unless_base_is_broken(trial: Trial, name: str, check: Callable[[], CheckResult]) -> CheckResult:
    """The base is installed only if the check's evidence is not in the cache."""
    try:
        return check()
    except NoEvidenceError:
        if trial.base is None or trial.base_installs():
            raise
    why = "the base does not install"
    return CheckResult(why, CheckStatus.SKIPPED, not_checked=(f"The `{name}` check did not run, because {why}.",))
