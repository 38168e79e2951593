"""What all checks on one machine share. It is made once and passed down."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from maker_checker.llm.asking import require_model
from maker_checker.llm.settings import ModelSettings
from maker_checker.sandbox import folders
from maker_checker.sandbox.backends import open_sandbox
from maker_checker.sandbox.cache import Cache, CacheSettings
from maker_checker.sandbox.interface import Sandbox
from maker_checker.sandbox.settings import SandboxSettings
from maker_checker.settings import load_settings


@dataclass(frozen=True)
class Bench:
    sandbox: Sandbox
    cache: Cache
    data_dir: Path
    models: ModelSettings = field(default_factory=ModelSettings.model_construct)
    """By default no model, whatever the environment says."""

    def work_folder(self) -> AbstractContextManager[Path]:
        return folders.run_folder(self.data_dir / "work")

    def prune(self) -> None:
        """Keep the cache within its limits, and clear away what killed checks have left."""
        self.cache.prune()
        folders.remove_abandoned(self.data_dir / "work")

    def forget(self, repository: str) -> None:
        """Remove all that is cached for a `Scope.repository`."""
        self.cache.forget(repository)


def open_bench(env_file: Path | None = None) -> Bench:
    """Raises `SandboxError` where no sandbox works, and `UserError` for a model that cannot be asked."""
    settings = load_settings(SandboxSettings, env_file)
    cache, models = Cache(load_settings(CacheSettings, env_file)), load_settings(ModelSettings, env_file)
    if models.checker_model:
        require_model(models)
    return Bench(open_sandbox(settings), cache, settings.data_dir, models)
