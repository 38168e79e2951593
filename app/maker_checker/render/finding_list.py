"""Findings as Markdown."""

from collections.abc import Sequence

from maker_checker.core.findings import Finding
from maker_checker.core.report import Report
from maker_checker.render import wording
from maker_checker.render.budget import fit, paragraphs
from maker_checker.render.links import Links, linked
from maker_checker.render.progress import Progress
from maker_checker.render.safe import block, code, prose, size

_MOST_IN_FULL = 10


class FindingList:
    def __init__(self, report: Report, links: Links | None, progress: Progress | None) -> None:
        self._report = report
        self._links = links
        self._new = {finding.id for finding in progress.new} if progress else set()

    def in_full(self, findings: Sequence[Finding], limit: int) -> str:
        """The first few with all their evidence, and the others on a line each."""
        shown: list[str] = []
        for finding in findings[:_MOST_IN_FULL]:
            entry = self._entry(finding)
            if size(paragraphs(*shown, entry)) > limit * 3 // 4:
                break
            shown.append(entry)
        rest, first = findings[len(shown) :], paragraphs(*shown)
        return paragraphs(first, self.in_brief(rest, limit - size(first) - 2))

    def in_brief(self, findings: Sequence[Finding], limit: int) -> str:
        return fit(findings, lambda finding: f"- {prose(finding.message, 300)}<br>{self._facts(finding)}", limit)

    def _entry(self, finding: Finding) -> str:
        return paragraphs(
            f"{'❌' if finding.blocking else '💡'} {prose(finding.message, 800)}<br>{self._facts(finding)}",
            block(finding.reproduce, "sh", 1500) if finding.reproduce else "",
            folded("Output", block(finding.detail, limit=1200) if finding.detail.strip() else ""),
            paragraphs(wording.ALLOW_HINT, block(wording.allow_line(finding.allow), "yaml", 600))
            if finding.allow
            else "",
        )

    def _facts(self, finding: Finding) -> str:
        facts = (
            self._place(finding),
            prose(finding.check, 40),
            f"id `{finding.id}`",
            "**new**" if finding.id in self._new else "",
            self._seen_before(finding),
        )
        return " · ".join(filter(None, facts))

    def _place(self, finding: Finding) -> str:
        if not finding.path:
            return ""
        # A finding without a line is often about a file that the head no longer has.
        address = (
            self._links.file(self._report.head, finding.path, finding.line) if self._links and finding.line else None
        )
        return linked(code(wording.place(finding), 300), address)

    def _seen_before(self, finding: Finding) -> str:
        links = self._links
        files = [
            linked(code(path, 120), links.file(links.knowledge_branch, path) if links else None)
            for path in self._report.seen_before.get(finding.id, ())[:2]
        ]
        return f"seen before: {', '.join(files)}" if files else ""


def folded(label: str, content: str) -> str:
    return f"<details><summary>{label}</summary>\n\n{content}\n\n</details>" if content else ""
