from maker_checker.core.checks.package import scope
from maker_checker.core.checks.package.evidence import Package
from maker_checker.core.checks.package.judge import judge
from maker_checker.core.checks.package.sides import Sides
from maker_checker.core.languages.python.metadata import Metadata
from maker_checker.core.project import Folder
from maker_checker.core.results import CheckResult, skipped
from maker_checker.sandbox.runner import Step
from maker_checker.workflows.checks.broken_base import unless_base_is_broken
from maker_checker.workflows.checks.sparing import earlier_push_key
from maker_checker.workflows.trial import Trial, confirming, side_by_side

_STEP = Step("python.package", {"not_imported": scope.NOT_IMPORTED}, downloads=True)


def check_package(trial: Trial) -> CheckResult:
    change, project = trial.change, trial.project
    on_base, on_head = (scope.is_built(Metadata(Folder(tree, project.path))) for tree in (change.base, change.head))
    if not on_base and not on_head:
        return skipped("the project is not built into a package")
    if not scope.can_matter(change, project):
        return skipped("nothing has changed that a build, an import or a command depends on")

    # What `can_matter` says of a change holds between two of its pushes as well.
    subject = ("package", earlier_push_key(trial), scope.added_imports(change))
    earlier = None if scope.has_commands(change, project) else trial.head.recall(subject, Package)

    def look(attempt: int) -> CheckResult:
        def build_base() -> Package | None:
            return trial.observe_base(_STEP, Package, attempt=attempt) if on_base else None

        def build_head() -> Package:
            return earlier if earlier and not attempt else trial.head.observe(_STEP, Package, attempt=attempt)

        if on_base and not attempt and scope.ships_as_before(change, project):
            head = build_head()
            base = head if head.is_flawless else build_base()
        else:
            base, head = side_by_side(build_base, build_head)
        result = judge(Sides(base, head, change, project))
        if not (result.findings or result.not_checked):
            trial.head.remember(subject, head)
        return result

    return unless_base_is_broken(trial, "package", lambda: confirming(look))
