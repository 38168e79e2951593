"""Have a model propose a sprint contract for a pull request."""

import threading

from maker_checker.core.history import ErrandGiven
from maker_checker.core.making.names import free_sprint_path
from maker_checker.git.mirror import Mirror
from maker_checker.git.tree import GitTree
from maker_checker.render.making import render_draft
from maker_checker.workflows.draft import draft_contract
from maker_checker.workflows.service.context import Pull
from maker_checker.workflows.service.fetching import fetch_change
from maker_checker.workflows.service.watch import cancelling


def draft_for(pull: Pull, mirror: Mirror, errand: ErrandGiven) -> str:
    """The comment's text. A push does not stop the model, since it leaves the task as it was."""
    request, cancel = errand.request, threading.Event()
    with cancelling(pull, lambda: pull.history().current() is not None, cancel):
        fetch_change(pull, mirror, pull.repository.remote(), request)
        tree = GitTree(mirror.repository, request.head)
        contract = draft_contract(request.task, tree, pull.service.bench.models, cancel)
    return render_draft(contract, free_sprint_path(request.task, lambda path: path in tree.paths))
