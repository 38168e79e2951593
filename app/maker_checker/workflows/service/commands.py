"""What each command does. `answering` has made sure that its sender may give it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from maker_checker.core.commands import split_word
from maker_checker.core.contract.resolve import InvalidContractError, agree
from maker_checker.core.decisions import RefusedError, finding_to_dismiss, last_reported, parse_score, reviewed_check
from maker_checker.core.history import Accepted, Agreed, Check, Entry, ErrandGiven, FindingDismissed, History
from maker_checker.core.learning import entries as learning
from maker_checker.core.making.rounds import is_fixable
from maker_checker.git.comparison import compare
from maker_checker.github.models import PullRequest
from maker_checker.maker.settings import MakerError
from maker_checker.render.replies import render_help
from maker_checker.render.safe import code, prose
from maker_checker.settings import PREFIX
from maker_checker.workflows.service.context import Pull, now
from maker_checker.workflows.service.fetching import fetch_change
from maker_checker.workflows.service.pulls import new_request, origin_of


@dataclass(frozen=True)
class Call:
    pull: Pull
    state: PullRequest
    history: History
    key: str
    """Names this command of this comment, however often it is delivered."""
    by: str
    written_at: datetime
    argument: str = ""

    def require_open(self) -> None:
        if not self.state.is_open:
            raise RefusedError("this pull request is closed.")

    def reviewed_check(self) -> Check:
        self.require_open()
        return reviewed_check(self.history, new_request(self.state), self.written_at)


@dataclass(frozen=True)
class Effect:
    """Stored together with the reply, so that a command takes effect exactly once."""

    reply: str
    """Markdown."""
    entries: tuple[Entry, ...] = ()
    lessons: tuple[learning.Entry, ...] = ()


def _recheck(call: Call) -> Effect:
    call.require_open()
    current, commit = call.history.current(), code(call.state.head.sha[:7])
    if current and current.awaits_result and current.request.fresh:
        return Effect(f"{commit} is being checked afresh already.")
    return Effect(f"Checking {commit} again.", (new_request(call.state).but(fresh=True),))


def _agree(call: Call) -> Effect:
    call.reviewed_check()
    pull, request = call.pull, new_request(call.state)
    with pull.service.mirrors.open(pull.repository_id) as mirror:
        base = fetch_change(pull, mirror, pull.repository.remote(), request)
        try:
            agreement = agree(compare(mirror.repository, base, request.head, request.task).against_tip)
        except InvalidContractError as error:
            raise RefusedError(f"the contract is not valid. {error}") from None
    reply = (
        f"Agreed: the contract as it stands in {code(request.head[:7])} now binds this pull request. Checking again."
    )
    return Effect(reply, (Agreed(at=now(), by=call.by, agreement=agreement), request))


def _accept(call: Call) -> Effect:
    if not call.argument:
        raise RefusedError("it needs a reason, which goes on record.")
    check = call.reviewed_check()
    if call.history.passes(check):
        raise RefusedError(f"{check.request.head[:7]} has passed already.")
    reply = (
        f"Accepted: {code(check.request.head[:7])} passes by the decision of {prose(call.by)}. "
        f"A new commit is checked as usual. The reason on record: {prose(call.argument)}"
    )
    return Effect(reply, (Accepted(at=now(), by=call.by, reason=call.argument, check=check.id),))


def _dismiss(call: Call) -> Effect:
    call.require_open()
    finding_id, reason = split_word(call.argument)
    if not reason:
        raise RefusedError("it needs a finding's ID and a reason, which goes on record.")
    finding = finding_to_dismiss(call.history, finding_id)
    return Effect(
        f"Dismissed {code(finding.id)}: this pull request's verdicts leave it out from now on. Checking again.",
        (FindingDismissed(at=now(), by=call.by, reason=reason, finding=finding.id), new_request(call.state)),
        (learning.Dismissed(origin=origin_of(call.state), at=now(), by=call.by, finding=finding, reason=reason),),
    )


def _missed(call: Call) -> Effect:
    if not call.argument:
        raise RefusedError("it needs to say what was missed. A `call → expected` in the text becomes a probe.")
    last_reported(call.history)
    lesson = learning.Missed(origin=origin_of(call.state), at=now(), by=call.by, text=call.argument)
    return Effect("Thank you. The miss goes on the knowledge branch, for later checks to learn from.", (), (lesson,))


def _score(call: Call) -> Effect:
    name, score = parse_score(call.argument)
    last_reported(call.history)
    lesson = learning.Scored(origin=origin_of(call.state), at=now(), by=call.by, name=name, score=score)
    reply = f"Thank you. Your {score} for {code(name)} goes on the knowledge branch. The verdict here stays as it is."
    return Effect(reply, (), (lesson,))


def _draft(call: Call) -> Effect:
    call.require_open()
    if not call.pull.service.bench.models.checker_model:
        raise RefusedError(f"it needs a model, and the operator has not set `{PREFIX}CHECKER_MODEL`.")
    return _errand(call, "draft", "A model is drafting a sprint contract. It will follow in a comment.")


def _fix(call: Call) -> Effect:
    call.require_open()
    service, check, commit = call.pull.service, call.history.current(), call.state.head.sha[:7]
    try:
        service.maker.require_usable(service.bench.models.model_id)
    except MakerError as error:
        raise RefusedError(f"the operator's settings do not allow it. {error}") from None
    if check is None or check.report is None:
        raise RefusedError(f"{commit} is still being checked. Wait for its report, then comment again.")
    if call.history.passes(check):
        raise RefusedError(f"{commit} has passed, so there is nothing to fix.")
    if not is_fixable(check.report):
        raise RefusedError(f"the verdict on {commit} is {check.report.verdict}, for a reason that needs a person.")
    if any(finding.check == "contract" for finding in check.report.blocking):
        raise RefusedError("this pull request's contract is invalid, and the Maker may not edit one. Mend it first.")
    return _errand(call, "fix", f"The Maker is starting from {code(commit)}. Its result will follow in a comment.")


def _errand(call: Call, work: Literal["draft", "fix"], reply: str) -> Effect:
    if any(e.work == work and call.history.still_wants(e) for e in call.history.open_errands.values()):
        raise RefusedError("it is under way already.")
    given = ErrandGiven(at=now(), errand=call.key, work=work, by=call.by, request=new_request(call.state))
    return Effect(reply, (given,))


HANDLERS: Mapping[str, Callable[[Call], Effect]] = {
    "recheck": _recheck,
    "agree": _agree,
    "accept": _accept,
    "dismiss": _dismiss,
    "missed": _missed,
    "score": _score,
    "draft": _draft,
    "fix": _fix,
    "help": lambda _call: Effect(render_help()),
}
"""One for each of `core.commands.COMMANDS`."""
