from maker_checker.core.checks import install
from maker_checker.core.results import CheckResult
from maker_checker.workflows.trial import Trial


def check_install(trial: Trial) -> CheckResult:
    head = trial.head.install()
    base = trial.base.install() if trial.base and not head.is_flawless else None
    if install.setback(head, base):
        # Both once more and without the cache, so that a registry that is down fails the base too.
        base = trial.base.install_from_scratch() if trial.base else None
        if not install.setback(trial.head.install_from_scratch(), base) and install.setback(head, base):
            return install.unsteady(head)
    return install.judge(head, base, trial.project, trial.change)
