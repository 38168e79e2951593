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
    """Where a new check run appears, that is the answer."""
    key, history = f"rerun-{pull.delivery}", pull.history()
    queued = history.current(event.head)
    if history.reply_to(key) is not None or not (queued or event.head == state.head.sha):
        return
    commenter = _commenter(pull, state, event.sender)
    call = Call(pull, state, history, key, commenter.login, now())
    effect = _effect(Command(name="recheck"), commenter, call)
    if not effect.entries:
        put_comment(pull, f"reply-{key}", f"@{commenter.login}\n\n{effect.reply}")
    elif queued:
        effect = Effect(effect.reply, (again(queued, fresh=True),))
    _keep(call, effect)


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
