"""The one comment that sums up the latest check of a pull request."""

from maker_checker.core.report import Report, Verdict
from maker_checker.render import overview, wording
from maker_checker.render.budget import paragraphs
from maker_checker.render.finding_list import FindingList
from maker_checker.render.links import Links, linked
from maker_checker.render.progress import progress_since
from maker_checker.render.safe import code
from maker_checker.render.wording import Acceptance


def needs_comment(report: Report, has_comment: bool) -> bool:
    """A pull request that passes at once gets none; one that has a comment must not be left with a stale one."""
    return has_comment or report.verdict is not Verdict.PASS


def render_comment(
    report: Report,
    links: Links | None = None,
    previous: Report | None = None,
    check_url: str | None = None,
    accepted: Acceptance | None = None,
) -> str:
    progress = progress_since(previous, report)
    blocking = FindingList(report, links, progress).in_brief(report.blocking, 5000)
    commit = code(wording.short(report.head))
    return paragraphs(
        overview.verdict_section(report, accepted),
        overview.scores_section(report),
        overview.progress_section(progress),
        f"### Blocking findings ({len(report.blocking):,})\n\n{blocking}" if blocking else "",
        "" if accepted else overview.choices_section(report),
        f"<sub>About commit {commit}. The evidence is in {linked('the check run', check_url)}. "
        "`/checker help` lists the commands.</sub>",
    )
