"""The result of `tests` for a project with no test command."""

from dataclasses import replace

from maker_checker.core.change import Tree
from maker_checker.core.languages.others import ecosystem_with_tests
from maker_checker.core.project import Folder, Project
from maker_checker.core.report import CheckStatus
from maker_checker.core.results import CheckResult, skipped
from maker_checker.core.suggestions import Setting, contract_lines


def without_command(project: Project, head: Tree) -> CheckResult:
    which = "The project" if project.path == "." else f"The project in `{project.path}`"
    if not project.has_tests:
        return replace(skipped("no tests were found"), not_checked=(f"{which} has no tests that could be found.",))
    return CheckResult(
        "no command is known",
        CheckStatus.ERROR,
        undecided=(
            f"{which} has tests that were not run, since no command is known. Name it as `tests:` in the contract.",
        ),
        suggested_contract=contract_lines(usual_commands(project, head) or {"tests": "COMMAND"}, project),
    )


def usual_commands(project: Project, tree: Tree) -> dict[str, Setting]:
    ecosystem = ecosystem_with_tests(Folder(tree, project.path))
    return {"setup": ecosystem.setup, "tests": ecosystem.tests} if ecosystem else {}
