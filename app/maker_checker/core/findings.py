"""What a check found."""

import hashlib
from typing import Self

from pydantic import BaseModel, ConfigDict, computed_field


class Value(BaseModel):
    """An immutable value that survives a trip through JSON."""

    model_config = ConfigDict(frozen=True)

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class Finding(Value):
    """One defect or one piece of advice. All of its text may come from the pull request, and is plain text."""

    check: str
    rule: str
    """The kind of defect: an exception type, a lint code, or a short name such as `wrong-value`."""
    subject: str
    """The test, module, function or criterion concerned. It holds no line number, so that `id` lasts."""
    message: str
    blocking: bool
    path: str | None = None
    """From the repository's root."""
    line: int | None = None
    """In the head commit."""
    reproduce: str = ""
    """Shell text, to be run from the repository's root."""
    detail: str = ""
    """An excerpt of raw output. It is shown, but never kept on the knowledge branch."""
    preexisting: bool = False
    """It says nothing about the change, for example because the base has it too, and so costs no points."""
    wrong_behaviour: bool = False
    """Code was seen to do the wrong thing when it ran."""
    allow: str | None = None
    """The `allow:` entry that would declare this as intended."""
    probe: str | None = None
    """A check in the syntax of a `test:` criterion that fails while the defect is there."""
    probe_imports: tuple[str, ...] = ()
    """The `imports:` that settle the names in `probe`."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def id(self) -> str:
        identity = "\0".join((self.check, self.rule, self.subject, self.path or ""))
        return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:6]


class HeldBack(Value):
    """A finding that was left out of the verdict, and what held it back."""

    finding: Finding
    reason: str
