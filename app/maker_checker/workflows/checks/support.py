"""What a language brings to the pipeline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from maker_checker.core.change import Change, Tree
from maker_checker.core.contract.model import Criterion
from maker_checker.core.project import Project
from maker_checker.core.results import CheckResult
from maker_checker.workflows.trial import Trial


@dataclass(frozen=True)
class Support:
    checks: Mapping[str, Callable[[Trial], CheckResult]]
    """Those that follow the install, in the order in which they start: the slowest first."""
    lookup_facts: Callable[[Sequence[Criterion], Tree, Project, Change], Mapping[str, object]] | None = None
    """The request of the runner's step `LANGUAGE.criteria`, for a language that has `test:` criteria."""
