"""Steps that run in the sandbox, and what they answer. An answer that does not fit its model is no evidence at all."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Generic, Protocol, TypeVar, dataclass_transform, get_args

from pydantic import AfterValidator, Field

from maker_checker.value import Value

EXCERPT_CHARACTERS = 3000
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_LABEL = re.compile(r"^(cause|Caused by|E|INTERNALERROR>):? ")
_NOISE = re.compile(
    r"^hint:|npm (error|ERR!) ?(A complete log|code |path |errno |syscall |command |workspace |location |Lifecycle|$)"
    r"|info Visit|error Command failed|ELIFECYCLE|^Node\.js v\d|^at \S|^make(\[\d+\])?: (\*\*\* \[|Leaving)"
    r"|^[\W_]*$|^(inifile|rootdir):|^error: script .* exited with code"
)
_NODE_STACK = re.compile(r"^\s+at .*:\d+:\d+", re.MULTILINE)
_THROWN = re.compile(r"^\w*Error( \[\w+\])?: ")
_CAUSE_COMES_FIRST = re.compile(r"error TS\d+|ERR_PNPM_|^npm (error|ERR!) |^error |YN00(01|28|35|82)|^error\[E\d+\]")
_CAUSE_COMES_LAST = re.compile(
    r"(?i:error|exception):|^(Because|No solution|fatal:)|(command|: ) ?not found$|No module named|No such file"
    r"|ImproperlyConfigured:"
)
EvidenceT = TypeVar("EvidenceT", bound=Value)


def _inside_repository(path: str) -> str:
    if path.startswith("/") or ".." in path.split("/"):
        raise ValueError("not a path inside the repository")
    return path


RepositoryPath = Annotated[str, Field(min_length=1, max_length=4096), AfterValidator(_inside_repository)]
Line = Annotated[int, Field(ge=0, lt=2**31), AfterValidator(lambda line: max(line, 1))]


class NoEvidenceError(Exception):
    """A step ended without evidence. The reason completes the sentence "It gave no result, because ..."."""

    def __init__(self, reason: str, output: str = "", *, timed_out: bool = False) -> None:
        super().__init__(reason)
        self.reason = reason
        self.output = output
        self.timed_out = timed_out


class Finished(Value):
    """A command that ran."""

    exit_code: int
    output: str
    timed_out: bool

    @property
    def succeeded(self) -> bool:
        return self.exit_code == 0 and not self.timed_out

    @property
    def ending(self) -> str:
        if self.timed_out:
            return "ran out of time"
        return f"was killed by signal {-self.exit_code}" if self.exit_code < 0 else f"exited with {self.exit_code}"


class Located(Value):
    path: RepositoryPath | None = None
    line: Line | None = None
    detail: str = ""


def excerpt(output: str) -> str:
    """The end of some output, where most programs say what went wrong. An error that comes earlier is kept too."""
    output = output.strip()
    if len(output) <= EXCERPT_CHARACTERS:
        return output
    end, cause = output[-EXCERPT_CHARACTERS:].partition("\n")[2], error_line(output)
    is_missing = cause not in " ".join(_COLOUR.sub("", end).split()) and cause[:50] != last_line(output)[:50]
    return "\n".join(["...", *([cause, "..."] if is_missing else ()), end])


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2].strip()[:300]


def error_line(output: str) -> str:
    """The line of a failed command's output that names the cause. Node's tools put it first; most others, last."""
    lines = [" ".join(line.strip(" ×╰├─▶│").split()) for line in _COLOUR.sub("", output).splitlines()]
    lines = [_LABEL.sub("", line) for line in lines if line and not _NOISE.search(line)]
    first, last = (list(filter(pattern.search, lines)) for pattern in (_CAUSE_COMES_FIRST, _CAUSE_COMES_LAST))
    thrown = list(filter(_THROWN.search, lines))[:1] if _NODE_STACK.search(output) else []
    return "".join((thrown or first[:1] or last or lines)[-1:])[:300]


@dataclass_transform(frozen_default=True)
class Step(Generic[EvidenceT]):
    """A typed request to the runner. A subclass names the runner's module and its evidence; its fields are sent.

    class ImportModules(Step[Imports], module="python.imports"):
        modules: Sequence[str]
    """

    module: ClassVar[str]
    evidence: ClassVar[type[Any]]
    needs_install: ClassVar[bool] = True
    """If not, it runs on a plain checkout."""
    starts_services: ClassVar[bool] = True
    downloads: ClassVar[bool] = False
    """Whether it may reach the package registries. Only for steps that install."""
    keeps_tool_cache: ClassVar[bool] = False
    """Whether it gets the cache that its tool wrote for an earlier push of the same change."""

    def __init_subclass__(cls, module: str = "") -> None:
        cls.module = module or cls.module
        cls.evidence = get_args(vars(cls)["__orig_bases__"][0])[0]
        dataclass(frozen=True)(cls)


class RunCommand(Step[Finished], module="command"):
    command: str
    from_root: bool = False


class StepRunner(Protocol):
    """One revision, for code that chooses steps but may not import what runs them."""

    def run(
        self,
        step: Step[EvidenceT],
        *,
        files: Mapping[str, bytes | None] | None = None,
        rerun: int = 0,
        cache: bool = True,
    ) -> EvidenceT: ...
