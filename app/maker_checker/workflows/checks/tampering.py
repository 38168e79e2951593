from maker_checker.core.results import CheckResult, skipped
from maker_checker.workflows.trial import Trial


def check_tampering(trial: Trial) -> CheckResult:
    return skipped("not built yet")
