"""Answer a comment's commands and the Re-run button: find out who asks, carry it out once, and reply."""

import structlog

from maker_checker.core.commands import COMMANDS, Command, Commenter
from maker_checker.core.decisions import RefusedError
from maker_checker.core.history import Answered
from maker_checker.github.events import CommandsGiven, RerunAsked
from maker_checker.github.models import PullRequest, User
from maker_checker.render.replies import render_refusal, render_suggestion
from maker_checker.workflows.service.commands import HANDLERS, Call, Effect
from maker_checker.workflows.service.context import Pull, now
from maker_checker.workflows.service.publishing import put_comment
from maker_checker.workflows.service.pulls import again

log = structlog.get_logger()


def answer_comment(pull: Pull, state: PullRequest, event: CommandsGiven) -> None:
    commenter = _commenter(pull, state, event.sender)
    replies = []
    for index, command in enumerate(event.commands):
        key, history = f"{event.key}/{index}", pull.history()
        reply = history.reply_to(key)
        if reply is None:
            call = Call(pull, state, history, key, commenter.login, event.written_at, command.argument)
            reply = _keep(call, _effect(command, commenter, call))
        replies.append(reply)
    put_comment(pull, f"reply-{event.key}", "\n\n".join([f"@{commenter.login}", *dict.fromkeys(replies)]))


def answer_rerun(pull: Pull, state: PullRequest, event: RerunAsked) -> None:
    """The new check run is the answer. GitHub shows the button only to people with write access."""
    key, history = f"rerun-{pull.delivery}", pull.history()
    if history.reply_to(key) is not None:
        return
    commenter, queued = _commenter(pull, state, event.sender), history.current(event.head)
    call = Call(pull, state, history, key, commenter.login, now())
    if queued and not commenter.refusal(COMMANDS["recheck"].role):
        _keep(call, Effect("", (again(queued, fresh=True),)))
    elif event.head == state.head.sha:
        _keep(call, _effect(Command(name="recheck"), commenter, call))


def _commenter(pull: Pull, state: PullRequest, sender: User) -> Commenter:
    permission = pull.repository.permission(sender.login)
    return Commenter(sender.login, permission, is_author=sender.login == state.user.login, is_bot=sender.is_bot)


def _effect(command: Command, commenter: Commenter, call: Call) -> Effect:
    if command.mistyped:
        return Effect(render_suggestion(command.name))
    role = COMMANDS[command.name].role
    try:
        if refusal := commenter.refusal(role):
            raise RefusedError(f"it is for {role}, and {refusal}.")
        effect = HANDLERS[command.name](call)
    except RefusedError as error:
        log.info("command refused", command=command.name, by=commenter.login, why=str(error))
        return Effect(render_refusal(command.name, str(error)))
    log.info("command carried out", command=command.name, by=commenter.login)
    return effect


def _keep(call: Call, effect: Effect) -> str:
    call.pull.record(*effect.entries, Answered(at=now(), command=call.key, reply=effect.reply), lessons=effect.lessons)
    return effect.reply
