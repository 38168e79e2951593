"""The pieces of Markdown that patterns, skills and rules share."""

import re

from maker_checker.core.learning.layout import label
from maker_checker.core.learning.record import Case, Outcome, Record
from maker_checker.render.safe import block, code, prose


def link_to(change: str, url: str) -> str:
    return f"[{label(change)}]({url})" if re.fullmatch(r"https?://[^\s()<>]+", url) else label(change)


def case_section(record: Record, case: Case) -> str:
    """What went wrong in one pull request, and what became of it."""
    title = f": {prose(record.title)}" if record.title else ""
    place = f" in {code(case.path + (f':{case.line}' if case.line else ''))}" if case.path else ""
    parts = [f"### {link_to(record.change, record.url)}{title}"]
    if case.probe:
        parts += [f"Must hold: {prose(case.probe.description)}".rstrip(), block(case.probe.statement)]
    parts.append(f"Found{place}: {prose(case.message) if '`' in case.message else code(case.message, 1000)}")
    return "\n\n".join([*parts, outcome_text(record, case)])


def outcome_text(record: Record, case: Case) -> str:
    change = label(record.change)
    if case.outcome is Outcome.FIXED:
        fixed = f"**Fixed in {change}**, by commit {(case.fixed_at or '')[:7]}"
        text = f"{fixed}:\n\n{block(case.fix, 'diff')}" if case.fix else f"{fixed}."
    elif case.outcome is Outcome.DISMISSED:
        text = f"**A false alarm in {change}**, as a reviewer found. It is not counted."
    elif case.outcome is Outcome.WITHDRAWN:
        text = f"**Withdrawn in {change}**, by a recheck or a change of contract. It is not counted."
    else:
        text = f"**No fix seen in {change}**{', which was merged' if record.merged_at else ''}."
    return f"{text}\n\n**Lesson, as a model worded it:** {prose(case.lesson)}" if case.lesson else text
