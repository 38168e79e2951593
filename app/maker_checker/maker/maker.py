"""One round of the Maker: a new process on a new checkout, and a commit of the edits that it may make."""

import threading
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from maker_checker.execution.runner import TREE
from maker_checker.git.tree import GitTree
from maker_checker.maker.agents import AGENT_FOLDER, Agent, AgentCommand, AgentRun, CommandAgent
from maker_checker.maker.commits import check_out_verbatim, commit_edits, ignored_among
from maker_checker.maker.edits import MAX_EDITS, Edit, FilteredEdits, Kind, filter_edits, git_settings, read_edits
from maker_checker.maker.environment import ProjectEnvironment
from maker_checker.maker.pi import Pi
from maker_checker.maker.relay import PORT, open_relay
from maker_checker.maker.settings import MakerError, MakerSettings
from maker_checker.sandbox.interface import Access, Command, ExitReason, Mount, Sandbox, Toolchain
from maker_checker.settings import PREFIX

OBSOLETE_TESTS = ".maker-checker/obsolete-tests.txt"
_MOST_CLAIM_BYTES = 10_000


@dataclass(frozen=True)
class RoundOutput:
    commit: str | None = None
    failure: str = ""
    """Why there is no commit."""
    remarks: tuple[str, ...] = ()
    obsolete: tuple[str, ...] = ()
    """Its lines about old tests that the task makes wrong."""


@dataclass(frozen=True)
class Maker:
    settings: MakerSettings
    sandbox: Sandbox
    agent: Agent
    toolchain: Toolchain
    start: AgentCommand
    cancel: threading.Event

    def work(
        self, tree: GitTree, brief: str, message: str, folder: Path, project: ProjectEnvironment | None = None
    ) -> RoundOutput:
        """Run one round in `folder`, an empty one under the data folder, and commit the edits with `message`."""
        project = project or ProjectEnvironment()
        check_out_verbatim(tree, folder)
        project.add_files(folder)
        before = git_settings(folder)
        agent_run = self._run(brief, folder, project)
        if agent_run.failure:
            return RoundOutput(failure=f"{agent_run.failure} Its unfinished edits were not kept.")
        in_git = [Edit(path, Kind.FILE) for path, stat in git_settings(folder).items() if stat != before[path]]
        edits = [edit for edit in read_edits(folder, tree) if edit.path not in project.files]
        claims = [edit for edit in edits if edit.path == OBSOLETE_TESTS]
        filtered = _filter(tree, [edit for edit in edits + in_git if edit not in claims], agent_run)
        remarks = tuple(filtered.remarks())
        if not filtered.kept:
            return RoundOutput(
                failure=f"The Maker changed nothing{' that it may change' if remarks else ''}.", remarks=remarks
            )
        if len(filtered.kept) > MAX_EDITS:
            failure = f"The Maker changed {len(filtered.kept)} files, and the limit is {MAX_EDITS}. None was kept."
            return RoundOutput(failure=failure, remarks=remarks)
        return RoundOutput(commit_edits(tree, filtered.kept, message), remarks=remarks, obsolete=_lines_of(claims))

    def _run(self, brief: str, folder: Path, project: ProjectEnvironment) -> AgentRun:
        settings, endpoint, toolchain = self.settings, self.settings.endpoint, project.toolchain or self.toolchain
        path = f"{AGENT_FOLDER}/bin:{project.variables.get('PATH', toolchain.path)}"
        with ExitStack() as stack:
            relay = endpoint and stack.enter_context(open_relay(endpoint, settings.maker_turns, settings.maker_seconds))
            command = Command(
                self.start.argv,
                toolchain,
                (*self.start.mounts, *project.mounts, Mount(folder, TREE, Access.WRITE)),
                cwd=TREE,
                env={"CI": "true", "NO_COLOR": "1", **project.variables, **self.start.env, "PATH": path},
                stdin=brief.encode(errors="replace"),
                seconds=settings.maker_seconds,
                sockets={PORT: relay.socket} if relay else {},
            )
            outcome = self.sandbox.run(command, self.cancel)
            if relay and relay.error and not relay.answers:
                raise MakerError(f"The Maker's model gave no answer: {relay.error}")
        if outcome.ending is not ExitReason.EXITED:
            is_ours = outcome.ending is ExitReason.TIMED_OUT and settings.maker_seconds < self.sandbox.step_seconds
            return AgentRun(f"The Maker passed the limit of {outcome.limit}{f' ({PREFIX}MAKER_SECONDS)' * is_ours}.")
        if relay and relay.out_of_turns:
            return AgentRun(f"The Maker passed the limit of {settings.maker_turns} turns ({PREFIX}MAKER_TURNS).")
        agent_run = self.agent.read(outcome)
        if agent_run.failure and relay and relay.error:  # the agent's own message would quote the server
            return AgentRun(f"The Maker's model failed: {relay.error}.")
        return agent_run


def open_maker(settings: MakerSettings, sandbox: Sandbox, cancel: threading.Event) -> Maker:
    """Set up the agent, for settings that passed `require_usable`. Raises `UserError` if it cannot be installed."""
    home, endpoint = settings.data_dir / "maker", settings.endpoint
    agent: Agent
    if endpoint and not settings.maker_command:
        agent = Pi(endpoint, sandbox, home)
    else:
        agent = CommandAgent(settings.maker_command or "", endpoint, home / "agent")
    toolchain = sandbox.toolchain(None, None, cancel)
    return Maker(settings, sandbox, agent, toolchain, agent.start(toolchain, cancel), cancel)


def _lines_of(edits: list[Edit]) -> tuple[str, ...]:
    texts = (edit.source.read_bytes()[:_MOST_CLAIM_BYTES] for edit in edits if edit.kind is Kind.FILE and edit.source)
    return tuple(line.strip() for text in texts for line in text.decode(errors="replace").splitlines() if line.strip())


def _filter(tree: GitTree, edits: list[Edit], agent_run: AgentRun) -> FilteredEdits:
    rules = {path: tree.read(path) or b"" for path in tree.paths if _is_ignore_file(path)}
    for edit in edits:
        # The Maker may have added rules, or lifted one that hid a file of its own.
        if edit.kind is Kind.FILE and edit.source and (edit.path in rules or edit.path == ".gitignore"):
            rules[edit.path] = edit.source.read_bytes()
    new = [edit.path for edit in edits if edit.path not in tree.paths]
    return filter_edits(edits, tree.paths, ignored_among(tree.repository, new, rules), agent_run.outside)


def _is_ignore_file(path: str) -> bool:
    names = path.split("/")
    return names[-1] == ".gitignore" and ".." not in names
