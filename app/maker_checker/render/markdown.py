"""A report as one Markdown document."""

from maker_checker.core.report import Report
from maker_checker.render.budget import paragraphs
from maker_checker.render.details import details
from maker_checker.render.finding_list import FindingList
from maker_checker.render.overview import scores_section, verdict_section


def render_markdown(report: Report) -> str:
    """For a local check, so without the commands that only a pull request takes."""
    evidence = details(report, FindingList(report, links=None, progress=None))
    return paragraphs(verdict_section(report), scores_section(report), evidence) + "\n"
