from maker_checker.core.checks import install
from maker_checker.core.results import CheckResult
from maker_checker.workflows.trial import Trial


def check_install(trial: Trial) -> CheckResult:
    head = trial.head.install()
    if head.succeeded:
        return install.installed(head)
    # Without the cache, so that a registry that is down fails the base too.
    base = trial.base.install_from_scratch() if trial.base else None
    return install.not_installed(head, base, trial.project, trial.change)
