from maker_checker.core.checks import install
from maker_checker.core.checks.install import Installation
from maker_checker.core.results import CheckResult
from maker_checker.workflows.trial import Trial, side_by_side


def check_install(trial: Trial) -> CheckResult:
    head = _install_head(trial)
    base = trial.base.install() if trial.base and not head.is_flawless else None
    if install.setback(head, base):
        # Both once more and without the cache, so that a registry that is down fails the base too.
        base = trial.base.install_from_scratch() if trial.base else None
        if not install.setback(trial.head.install_from_scratch(), base) and install.setback(head, base):
            return install.unsteady(head)
    return install.judge(head, base, trial.project, trial.change)


def _install_head(trial: Trial) -> Installation:
    """A base that was never installed is about to be needed, and an install keeps only one core busy."""
    head, base = trial.head, trial.base
    if base and base.project.python == head.project.python and not base.has_environment and not head.has_environment:
        return side_by_side(head.install, base.install)[0]
    return head.install()
