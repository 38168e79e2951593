"""Parse webhook payloads into the few events that the service acts on, keeping only what a job needs."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, Field

from maker_checker.github.manifest import is_handled
from maker_checker.github.models import RepositoryRef, User
from maker_checker.service.comments import Command, parse_commands
from maker_checker.value import Value
from maker_checker.verdict.lessons import BRANCH as KNOWLEDGE_BRANCH

Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]
_QUEUE_BRANCH = re.compile(r"/pr-(\d+)-[0-9a-f]+$")


class PullChanged(Value):
    """A pull request may have changed. Deliveries come late and out of order, so the job reads it from GitHub."""

    kind: Literal["pull_changed"] = "pull_changed"
    repository: RepositoryRef
    number: int
    head: Sha


class CommandsGiven(Value):
    kind: Literal["commands_given"] = "commands_given"
    repository: RepositoryRef
    number: int
    key: str
    """Identifies the comment or review."""
    sender: User
    written_at: AwareDatetime
    commands: tuple[Command, ...]


class RerunAsked(Value):
    kind: Literal["rerun_asked"] = "rerun_asked"
    repository: RepositoryRef
    head: Sha
    number: int | None
    """None when the whole suite is rerun."""
    sender: User


class Queued(Value):
    kind: Literal["queued"] = "queued"
    repository: RepositoryRef
    number: int
    head: Sha
    base: Sha


class Dequeued(Value):
    kind: Literal["dequeued"] = "dequeued"
    repository: RepositoryRef
    number: int
    head: Sha


class BranchPushed(Value):
    kind: Literal["branch_pushed"] = "branch_pushed"
    repository: RepositoryRef
    branch: str
    is_default: bool = False


class Uninstalled(Value):
    """An installation lost some or all of its repositories."""

    kind: Literal["uninstalled"] = "uninstalled"
    installation_id: int


RepositoryEvent = PullChanged | CommandsGiven | RerunAsked | Queued | Dequeued


class PayloadError(ValueError):
    """A webhook's payload does not have the form that GitHub sends."""


def parse_event(name: str, payload: Any) -> RepositoryEvent | BranchPushed | Uninstalled | None:
    """Parse a webhook's payload. Returns None for an event that the service ignores."""
    try:
        return _parse(name, payload)
    except KeyError as error:
        raise PayloadError(f"This {name} event has no {error}.") from None
    except (AttributeError, TypeError, ValueError):
        raise PayloadError(f"This {name} event has a field of the wrong form.") from None


def external_id(number: int, check: str) -> str:
    """Build a check run's external id. It holds the number because check events omit pull requests from forks."""
    return f"{number}:{check}"


def _parse(name: str, payload: Mapping[str, Any]) -> RepositoryEvent | BranchPushed | Uninstalled | None:
    if not is_handled(name, payload.get("action")):
        return None
    match name, payload.get("action"):
        case "push", None:
            return _push(payload)
        case "pull_request", str():
            pull = payload["pull_request"]
            return PullChanged(repository=_repository(payload), number=pull["number"], head=pull["head"]["sha"])
        case "issue_comment", "created" if payload["issue"].get("pull_request") is not None:
            return _commands(payload, "comment", payload["issue"], payload["comment"])
        case "pull_request_review_comment", "created":
            return _commands(payload, "review-comment", payload["pull_request"], payload["comment"])
        case "pull_request_review", "submitted":
            return _commands(payload, "review", payload["pull_request"], payload["review"])
        case (("check_run" | "check_suite"), "rerequested"):
            number = (payload[name].get("external_id") or "").partition(":")[0]
            return RerunAsked(
                repository=_repository(payload),
                head=payload[name]["head_sha"],
                number=int(number) if number.isdecimal() else None,
                sender=payload["sender"],
            )
        case "merge_group", ("checks_requested" | "destroyed"):
            return _merge_group(payload)
        case ("installation", "deleted") | ("installation_repositories", "removed"):
            return Uninstalled(installation_id=payload["installation"]["id"])
    return None


def _repository(payload: Mapping[str, Any]) -> RepositoryRef:
    repository = payload["repository"]
    return RepositoryRef(
        installation_id=payload["installation"]["id"], id=repository["id"], full_name=repository["full_name"]
    )


def _commands(
    payload: Mapping[str, Any], kind: str, pull: Mapping[str, Any], comment: Mapping[str, Any]
) -> CommandsGiven | None:
    commands = parse_commands(comment.get("body") or "")
    if not commands:
        return None
    return CommandsGiven(
        repository=_repository(payload),
        number=pull["number"],
        key=f"{kind}-{comment['id']}",
        sender=comment["user"],
        written_at=comment.get("submitted_at") or comment["created_at"],
        commands=commands,
    )


def _push(payload: Mapping[str, Any]) -> BranchPushed | None:
    """Return None unless the push moved a branch that can be the base of a pull request."""
    branch = payload["ref"].removeprefix("refs/heads/")
    if branch in (payload["ref"], KNOWLEDGE_BRANCH) or payload.get("created") or payload.get("deleted"):
        return None
    is_default = branch == payload["repository"].get("default_branch")
    return BranchPushed(repository=_repository(payload), branch=branch, is_default=is_default)


def _merge_group(payload: Mapping[str, Any]) -> Queued | Dequeued:
    group = payload["merge_group"]
    # Only the name of the queue's branch tells which pull request this is.
    (number,) = map(int, _QUEUE_BRANCH.findall(group["head_ref"]))
    if payload["action"] == "destroyed":
        return Dequeued(repository=_repository(payload), number=number, head=group["head_sha"])
    return Queued(repository=_repository(payload), number=number, head=group["head_sha"], base=group["base_sha"])
