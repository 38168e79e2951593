"""What came of building a project and installing the result."""

from pydantic import Field

from maker_checker.core.checks.imports import ImportFailure
from maker_checker.core.evidence import Finished, Line
from maker_checker.core.findings import Value


class ShippedImportFailure(ImportFailure):
    frames: tuple[tuple[str, Line], ...] = ()
    """The installed files and lines that the exception passed through, the innermost last."""


class Package(Value):
    build: Finished
    """A source archive, and a wheel from that, as for a release."""
    direct_build: Finished | None = None
    """A wheel straight from the tree, tried where `build` fails."""
    install: Finished | None = None
    """None without a wheel."""
    files: frozenset[str] = frozenset()
    scripts: dict[str, str] = Field(default_factory=dict)
    """Each command's `module:function`; empty for a script file."""
    commands: dict[str, dict[str, Finished]] = Field(default_factory=dict)
    """By command, then by option."""
    modules: dict[str, ShippedImportFailure | None] = Field(default_factory=dict)

    @property
    def is_installed(self) -> bool:
        return self.install is not None and self.install.succeeded

    @property
    def is_flawless(self) -> bool:
        runs = [run for options in self.commands.values() for run in options.values()]
        worked = self.build.succeeded and self.is_installed and not any(self.modules.values())
        return worked and all(run.succeeded for run in runs) and self.scripts.keys() <= self.commands.keys()
