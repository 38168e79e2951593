"""Run steps on one revision of a project, the base or the head: each only once, through the cache, and logged."""

from dataclasses import replace
from functools import partial

from maker_checker.evidence import EvidenceT, Step
from maker_checker.execution.environment import Environment
from maker_checker.execution.log import Memo, StepRecord
from maker_checker.execution.runner import TOOL_CACHE, CommandLog, Files, OnNotice, Workspace
from maker_checker.sandbox import folders
from maker_checker.sandbox.folders import digest
from maker_checker.sandbox.interface import Access, Mount
from maker_checker.value import Value


class Revision:
    """Safe to use from several threads."""

    def __init__(self, environment: Environment, base: "Revision | None" = None) -> None:
        self.environment, self._base = environment, base
        self.name, self.tree, self.project = environment.name, environment.tree, environment.runner.project
        self._runner, self._storage = environment.runner, environment.storage
        self._memo = Memo()

    def run(
        self,
        step: Step[EvidenceT],
        *,
        files: Files | None = None,
        rerun: int = 0,
        cache: bool = True,
        on_notice: OnNotice = None,
    ) -> EvidenceT:
        """The step's evidence. Asking again gives the same evidence. Raises `NoEvidenceError`.

        `rerun` counts the times that this step has been run already: a new number runs it again, without any cache.
        `cache=False` is for a step on the base that the head decides, so that no other change reuses its evidence.
        """
        subject = self._subject(step, files or {})
        run = partial(self._run, step, files or {}, subject, rerun, cache, on_notice)
        return self._memo.get(f"{subject} {rerun} {cache}", run)

    def load(self, subject: object, shape: type[EvidenceT]) -> EvidenceT | None:
        """What an earlier check has stored for this revision's branch or change, in the same environment."""
        return self._storage.cache.load(self.environment.key_for(subject), shape)

    def store(self, subject: object, evidence: Value, *, anew: bool = False) -> None:
        key = self.environment.key_for(subject)
        self._storage.cache.store(key, evidence, self._runner.cancel, anew=anew or self._storage.fresh)

    def cached(self, step: Step[EvidenceT]) -> EvidenceT | None:
        """The evidence of a step on the base, if an earlier check has left it."""
        shape: type[EvidenceT] = step.evidence
        return None if self._storage.fresh else self.load(self._subject(step, {}), shape)

    def _subject(self, step: Step[EvidenceT], files: Files) -> str:
        return digest(self.tree.commit, step.module, vars(step), files)

    def _run(
        self, step: Step[EvidenceT], files: Files, subject: str, rerun: int, cache: bool, on_notice: OnNotice
    ) -> EvidenceT:
        cacheable, shared = cache and not rerun, self._storage.shared
        shape: type[EvidenceT] = step.evidence
        record = StepRecord(self.name, self.project.path, step, 0.0, rerun=rerun, edited=tuple(files))
        if cacheable and shared and not self._storage.fresh and (known := self.load(subject, shape)):
            self._storage.log.append(replace(record, evidence=known, cached=True))
            return known
        workspace = self.environment.workspace() if step.needs_install else self.environment.checkout()
        with self._storage.slots.taken(), self._storage.log.running(record) as result:
            if cacheable and step.keeps_tool_cache and not self._storage.fresh:
                evidence = self._run_with_tool_cache(step, workspace, files, result.commands)
            else:
                evidence = self._runner.observe(step, workspace, files, log=result.commands, on_notice=on_notice)
            result.evidence = evidence
        if cacheable and shared and not getattr(evidence, "timed_out", False):
            self.store(subject, evidence)
        return evidence

    def _run_with_tool_cache(
        self, step: Step[EvidenceT], workspace: Workspace, files: Files, log: CommandLog
    ) -> EvidenceT:
        """The first run fills the tool's cache, and later ones start from it. A head may start from the base's."""
        subject, runner = ("tool cache", step), self._runner
        key = self.environment.key_for(subject)
        owners = [self, self._base] if self._base and self._base.environment.key == self.environment.key else [self]
        for owner in (each.environment for each in owners):
            with owner.storage.cache.hold(owner.key_for(subject)) as entry:
                if entry:
                    tools = Mount(entry / "tools", TOOL_CACHE, Access.SCRATCH)
                    return runner.observe(step, workspace, files, tools, log=log)
        folder = self._storage.folder / f"tools-{key}"
        folder.mkdir(parents=True)  # a base that comes from the cache has no folder yet
        evidence = runner.observe(step, workspace, files, Mount(folder, TOOL_CACHE, Access.WRITE), log=log)
        self._storage.cache.put(key, lambda entry: folders.copy(folder, entry / "tools", link=True), runner.cancel)
        return evidence
