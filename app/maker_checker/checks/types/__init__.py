"""The `types` check: type errors that the head has and the base does not, under the base's rules."""

from dataclasses import replace

from maker_checker.checks import ANY_LANGUAGE, CheckSpec
from maker_checker.checks.types.judging import hidden_errors, is_complete, is_product, judge, judge_hidden
from maker_checker.execution.context import CheckContext, unless_base_is_broken, with_rerun
from maker_checker.languages import TypeCheck
from maker_checker.languages.node import tsc
from maker_checker.languages.python import mypy
from maker_checker.languages.results import TypeRun, base_settings
from maker_checker.languages.suppressions import without_new_suppressions
from maker_checker.verdict.policy import Guidance
from maker_checker.verdict.results import CheckResult, counted, skipped

_NO_CHECK = TypeRun(exit_code=0, output="", timed_out=False)
"""What a head that has no type check of its own makes of its code."""
_OWN_RULES = "Types: the base's settings do not work on the head, so the head's own were used."


def check_types(context: CheckContext) -> CheckResult:
    checker, configured = context.language.type_checker, (context.base or context.head).tree
    change, project = context.change, context.project
    check = checker.find(configured, context.head.tree, project)
    if check is None:
        return skipped(checker.why_none)
    step = checker.step(check.command)
    rules = _settings_with_base_rules(context, check) if context.base else {}
    files = [file for file in project.changed_files(change) if file.new_path and is_product(file.new_path, project)]
    unsuppressed = {file.new_path or "": text for file in files if (text := without_new_suppressions(file, change))}

    def on_base(rerun: int) -> TypeRun | None:
        found = context.base and checker.find(configured, context.base.tree, context.base.project)
        return context.run_on_base(checker.step(found.command), rerun=rerun) if found else None

    def compare(rerun: int) -> CheckResult:
        settings, head, own = rules, context.head.run(step, files=rules, rerun=rerun), None
        if rules and not head.succeeded:
            own_check = checker.find(context.head.tree, context.head.tree, project)
            own = context.head.run(checker.step(own_check.command), rerun=rerun) if own_check else _NO_CHECK
            if own_check and not is_complete(head, project, change.head) and is_complete(own, project, change.head):
                settings, head = {}, own  # the base's rules do not work with the head's checker or layout
        result = judge(head, None if head.succeeded else on_base(rerun), check, project, change, own)
        if rules and not settings:
            result = replace(result, not_checked=(*result.not_checked, _OWN_RULES))
        if unsuppressed and is_complete(head, project, change.head):
            bare = context.head.run(step, files={**settings, **unsuppressed}, rerun=rerun)
            if hidden := hidden_errors(bare, head, unsuppressed, project, change):
                findings = judge_hidden(hidden, on_base(rerun), check, project, change)
                result = replace(result, findings=(*findings, *result.findings))
                if findings:
                    result = replace(result, summary=f"{result.summary}, {counted(len(findings), 'hidden error')}")
        return result

    return unless_base_is_broken(context, "types", lambda: with_rerun(compare))


def _prepare(context: CheckContext) -> None:
    checker, tree = context.language.type_checker, context.change.base
    if check := checker.find(tree, tree, context.project):
        context.run_on_base(checker.step(check.command))


def _settings_with_base_rules(context: CheckContext, check: TypeCheck) -> dict[str, bytes | None]:
    """The edits that give the head the base's rules, but leave it its own language version and module paths."""
    change, tool = context.change, mypy.PYRIGHT if "pyright" in check.command else mypy.MYPY
    settings = base_settings(change, check.settings_files)
    if not check.finds_settings:
        settings = {path: text for path, text in settings.items() if text is not None}
    for path in settings:
        if path.endswith(".json"):
            settings[path] = tsc.with_base_rules(change, path)
        elif path.rpartition("/")[2] in tool.files:
            settings[path] = tool.with_base_rules(change, path)
    return settings


CHECK = CheckSpec(
    name="types",
    score="correctness",
    run={ANY_LANGUAGE: check_types},
    cost=6,
    prepare=_prepare,
    guidance=Guidance(
        "Type errors",
        "The type checker found an error that the base does not have.",
        "Run the type checker before you push. Handle the case that it names; do not cast it away or ignore it.",
        "Follow each changed return type and parameter to its callers, and look for new casts and ignore comments.",
    ),
)
