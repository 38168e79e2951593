"""A kind of defect: the check, the rule or exception type, and the module."""

import re
from pathlib import PurePosixPath
from typing import Self

from maker_checker.core.contract.model import CONTRACT_FOLDER
from maker_checker.core.findings import Finding, Value
from maker_checker.core.learning.layout import slug
from maker_checker.core.learning.redaction import short

_PLAIN_NAME = re.compile(r"[a-z0-9_][a-z0-9_.-]{0,119}")


class DefectKind(Value):
    check: str
    rule: str
    module: str

    @classmethod
    def of(cls, finding: Finding) -> Self:
        return cls(check=finding.check, rule=short(finding.rule, 60), module=short(_module(finding), 120))

    @property
    def name(self) -> str:
        """Of the pattern's file."""
        name = f"{self.check}--{self.rule}--{self.module}".lower().replace("/", ".")
        return name if _PLAIN_NAME.fullmatch(name) else slug(name, 120)

    @property
    def is_exception(self) -> bool:
        return re.fullmatch(r"(\w+\.)*[A-Z]+[a-z]\w*", self.rule) is not None and self.rule != "AssertionError"


def module_of(path: str) -> str:
    """`src/shop/cart.py` is `shop.cart`; a file of another language keeps its path."""
    file = PurePosixPath(path)
    if file.suffix not in (".py", ".pyi"):
        return path
    parts = [part for part in file.with_suffix("").parts if part not in ("src", "__init__")]
    return ".".join(parts) or path


def _module(finding: Finding) -> str:
    if finding.path and not finding.path.startswith((f"{CONTRACT_FOLDER}/", "probes/")):
        return module_of(finding.path)
    return finding.probe_imports[0] if finding.probe_imports else finding.subject
