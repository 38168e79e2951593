"""A Docker engine, reached through the `docker` program, so that its contexts and logins work as they do by hand."""

import fnmatch
import json
import logging
import re
import shutil
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

from maker_checker.sandbox import folders, programs
from maker_checker.sandbox.interface import SandboxError
from maker_checker.sandbox.settings import SandboxSettings
from maker_checker.settings import PREFIX

_RECIPE = Path(__file__).with_name("Dockerfile")
_ANSWER_SECONDS = 30
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Image:
    name: str
    id: str
    architecture: str
    env: dict[str, str]
    volumes: tuple[str, ...]


class Engine:
    def __init__(self, settings: SandboxSettings) -> None:
        program = shutil.which("docker")
        if program is None:
            raise SandboxError("Docker is not installed. Install Docker Engine, or on macOS Docker Desktop or Colima.")
        self.program = program
        self._settings = settings
        self._fetching = threading.Lock()
        answer = self.ask("info", "--format", "{{json .}}")
        facts = json.loads(answer.stdout) if answer.stdout.startswith("{") else {}
        if not facts.get("ServerVersion"):
            cause = " ".join(facts.get("ServerErrors") or [answer.stderr.strip()])
            raise SandboxError(f"Docker does not answer ({cause}). Start it, and let this user reach its socket.")
        runtimes = sorted(facts.get("Runtimes") or ())
        if settings.docker_runtime and settings.docker_runtime not in runtimes:
            raise SandboxError(
                f"{PREFIX}DOCKER_RUNTIME is {settings.docker_runtime}, but the engine has only {', '.join(runtimes)}."
            )
        self.rootless = "name=rootless" in (facts.get("SecurityOptions") or ())
        self.limits_memory = bool(facts.get("MemoryLimit"))
        self.limits_processes = bool(facts.get("PidsLimit"))
        self.identity = (facts["ServerVersion"], facts.get("KernelVersion"), self.rootless, settings.docker_runtime)

    def ask(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                [self.program, *arguments], capture_output=True, text=True, timeout=_ANSWER_SECONDS, check=False
            )
        except subprocess.TimeoutExpired:
            raise SandboxError(f"Docker gave no answer in {_ANSWER_SECONDS} seconds. Restart it.") from None

    def image(self, chosen: str | None, cancel: threading.Event) -> Image:
        """`chosen` comes from a contract."""
        if chosen:
            self._admit(chosen)
        named = chosen or self._settings.default_image
        name = named or f"maker-checker-sandbox:{folders.digest(_RECIPE.read_text())}"
        if found := self._inspect(name):
            return found
        with self._fetching:
            return self._inspect(name) or self._fetch(name, cancel, build=not named)

    def _admit(self, name: str) -> None:
        allowed = self._settings.images
        well_formed = re.fullmatch(r"[a-zA-Z0-9][\w./:@-]*", name)
        if not well_formed or not any(fnmatch.fnmatchcase(name, pattern) for pattern in allowed):
            choice = f"allows {', '.join(allowed)}" if allowed else "is empty"
            raise SandboxError(
                f"The contract asks for the image {name}, but {PREFIX}IMAGES {choice}. The operator can add it there."
            )

    def _fetch(self, name: str, cancel: threading.Event, build: bool) -> Image:
        verb = "build" if build else "pull"
        _log.warning("Docker has to %s the image %s first, which can take a few minutes.", verb, name)
        # The host's network lets the build use a proxy or mirror that only the host can reach.
        arguments = ["--network=host", "--tag", name, str(_RECIPE.parent)] if build else [name]
        result = programs.call([self.program, verb, *arguments], cancel)
        if found := self._inspect(name):
            return found
        remedy = f"Name an image of your own in {PREFIX}DEFAULT_IMAGE." if build else "Check its name and your login."
        raise SandboxError(f"Docker cannot {verb} the image {name}:\n{programs.last_words(result, 8)}\n{remedy}")

    def _inspect(self, name: str) -> Image | None:
        answer = self.ask("image", "inspect", name)
        if answer.returncode != 0:
            return None
        [facts] = json.loads(answer.stdout)
        config = facts.get("Config") or {}
        env = {key: value for key, _, value in (entry.partition("=") for entry in config.get("Env") or ())}
        return Image(name, facts["Id"], facts["Architecture"], env, tuple(config.get("Volumes") or ()))
