"""The `package` check: whether the package that users install still builds, installs and works."""

from dataclasses import replace

from maker_checker.checks import CheckSpec, node_uses
from maker_checker.checks.package import scope
from maker_checker.checks.package.evidence import Package, PackageComparison
from maker_checker.checks.package.judging import judge
from maker_checker.evidence import Step
from maker_checker.execution.context import CheckContext, in_parallel, unless_base_is_broken, with_rerun
from maker_checker.execution.revision import Revision
from maker_checker.execution.selection import earlier_push_key
from maker_checker.languages.node.uses import UseResults, Uses, touched_packages, uses_in_repository, uses_of_tarballs
from maker_checker.languages.project import Folder
from maker_checker.languages.python.metadata import Metadata, is_published
from maker_checker.verdict.policy import Guidance
from maker_checker.verdict.results import CheckResult, skipped


class BuildPackage(Step[Package], module="python.package"):
    downloads = True
    not_imported: str = scope.NOT_IMPORTED


def check_python_package(context: CheckContext) -> CheckResult:
    change, project = context.change, context.project
    on_base, on_head = (scope.is_built(Metadata(Folder(tree, project.path))) for tree in (change.base, change.head))
    # An application may give up being a package, but a library's users still need one.
    if not on_head and not (on_base and is_published(Metadata(Folder(change.base, project.path)))):
        return skipped("the project is not built into a package")
    if not scope.can_matter(change, project):
        return skipped("nothing has changed that a build, an import or a command depends on")

    # What `can_matter` says of a change holds between two of its pushes as well.
    subject = ("package", earlier_push_key(context), scope.added_imports(change))
    earlier = None if scope.has_commands(change, project) else context.head.load(subject, Package)

    def compare(rerun: int) -> CheckResult:
        def build_base() -> Package | None:
            return context.run_on_base(BuildPackage(), rerun=rerun) if on_base else None

        def build_head() -> Package:
            return earlier if earlier and not rerun else context.head.run(BuildPackage(), rerun=rerun)

        if on_base and not rerun and scope.ships_as_before(change, project):
            head = build_head()
            base = head if head.is_flawless else build_base()
        else:
            base, head = in_parallel(build_base, build_head)
        result = judge(PackageComparison(base, head, change, project))
        if not (result.findings or result.not_checked):
            context.head.store(subject, head)
        return result

    return unless_base_is_broken(context, "package", lambda: with_rerun(compare))


def _prepare(context: CheckContext) -> None:
    if context.project.language == "python" and scope.is_built(
        Metadata(Folder(context.change.base, context.project.path))
    ):
        context.run_on_base(BuildPackage())


def check_node_package(context: CheckContext) -> CheckResult:
    names = touched_packages(context.change, context.project)
    uses = uses_of_tarballs(context.head.tree, context.project, names)
    base_uses = uses_of_tarballs(context.base.tree, context.base.project, names) if context.base else None
    gone = node_uses.removed_uses(uses, base_uses) if base_uses else {}
    if not uses.by_label and not gone:
        return skipped("no published package has changed")

    def compare(rerun: int) -> CheckResult:
        head = _pack(context.head, uses, rerun)
        base = _pack(context.base, base_uses, rerun) if context.base and base_uses and (gone or head.failing) else None
        result = node_uses.judge("package", uses, head, base, _blocked_by_imports(context, head))
        removed = node_uses.removal_findings(gone, base, context.change) if base else ()
        return replace(result, findings=(*result.findings, *removed))

    return with_rerun(compare)


def _pack(revision: Revision, uses: Uses, rerun: int) -> UseResults:
    if not uses.by_label:
        return UseResults(failures={})
    return revision.run(uses.step, rerun=rerun)


def _blocked_by_imports(context: CheckContext, packed: UseResults) -> set[str]:
    """An entry point that is broken in the repository too is one defect, and not two."""
    if not (packed.failing and context.blocked):
        return set()
    return set(context.head.run(uses_in_repository(context.head.tree, context.project).step).failing)


CHECK = CheckSpec(
    name="package",
    score="functionality",
    run={"python": check_python_package, "node": check_node_package},
    after=("imports",),
    cost=7,
    prepare=_prepare,
    guidance=Guidance(
        "Broken package",
        "The code works in the checkout, but not as a built package.",
        "Build the package, install it in a fresh environment and import it. List new data files and subpackages.",
        "Compare new files with what the build configuration includes.",
    ),
)
