"""The `startup` check: whether an application's server still starts, with the variables that it documents."""

from maker_checker.checks import ANY_LANGUAGE, CheckSpec
from maker_checker.checks.startup.judging import Comparison, needs_base
from maker_checker.execution import deployment
from maker_checker.execution.context import CheckContext, with_rerun
from maker_checker.verdict.deployment import Deployed
from maker_checker.verdict.policy import Guidance
from maker_checker.verdict.results import CheckResult


def check_startup(context: CheckContext) -> CheckResult:
    _, new_variables = deployment.head_variables(context)
    comparison = Comparison(deployment.head_deployment(context), new_variables, context.project, context.change)

    def compare(rerun: int) -> CheckResult:
        head = deployment.deploy_head(context, rerun)
        return comparison.judge(head, deployment.deploy_base(context, rerun) if needs_base(head) else Deployed())

    return with_rerun(compare)


def _skip(context: CheckContext) -> str | None:
    if not deployment.changes_application(context):
        return deployment.UNCHANGED
    return None if deployment.head_deployment(context).starts else "the project has no server to start"


CHECK = CheckSpec(
    name="startup",
    score="functionality",
    run={ANY_LANGUAGE: check_startup},
    skip=_skip,
    cost=3,
    prepare=lambda context: deployment.deploy_base(context, 0),
    one_defect_per_subject=True,
    fixed_in="any file",
    guidance=Guidance(
        "Servers that do not start",
        "The tests passed, but the server did not start with its documented variables.",
        "Start the server once with only the variables of `.env.example`, and add each new variable to that file.",
        "Look at code that runs only at start-up, at new environment variables, and at what the start command names.",
    ),
)
