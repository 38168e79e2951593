"""Pull requests, their comments, people's access, branches' rules, files and commits."""

import base64

from fake_github import payloads
from fake_github.rest.call import Call, Operations, found, limit_bytes
from fake_github.server import InvalidRequestError, RefusalError, Response, json_response

_BASE_ROLES = {"maintain": "write", "triage": "read"}


def get_pull(call: Call) -> Response:
    pulls = call.repository("pull_requests", "read").pulls
    return json_response(payloads.pull(found(pulls.get(call.arguments["pull_number"]))))


def list_pulls(call: Call) -> Response:
    pulls, state = call.repository("pull_requests", "read").pulls.values(), call.arguments.get("state", "open")
    on_base = [pull for pull in reversed(pulls) if call.arguments.get("base") in {None, pull.base}]
    return call.page([payloads.brief_pull(pull) for pull in on_base if state in {"all", pull.state}])


def list_comments(call: Call) -> Response:
    pull = found(call.repository("pull_requests", "read").pulls.get(call.arguments["issue_number"]))
    return call.page([payloads.comment(comment, pull) for comment in pull.comments])


def create_comment(call: Call) -> Response:
    pull = found(call.repository("pull_requests", "write").pulls.get(call.arguments["issue_number"]))
    comment = pull.comment(_comment_text(call), by=call.github.app.bot_login, wait=False)
    return json_response(payloads.comment(comment, pull), 201)


def update_comment(call: Call) -> Response:
    pulls = call.repository("pull_requests", "write").pulls.values()
    matches = ((pull, it) for pull in pulls for it in pull.comments if it.id == call.arguments["comment_id"])
    pull, comment = found(next(matches, None))
    pull.edit_comment(comment, _comment_text(call), wait=False)
    return json_response(payloads.comment(comment, pull))


def get_permission(call: Call) -> Response:
    login = call.arguments["username"]
    role = call.repository("metadata", "read").roles.get(login, "read")
    return json_response({"permission": _BASE_ROLES.get(role, role), "role_name": role, "user": payloads.user(login)})


def list_branch_rules(call: Call) -> Response:
    repo = call.repository("metadata", "read")
    if repo.installation.free_plan:
        raise RefusalError(403, "Upgrade to GitHub Pro or make this repository public to enable this feature.")
    protected = call.arguments["branch"] in repo.protected
    return call.page([{"type": kind} for kind in ("update", "deletion", "non_fast_forward") if protected])


def get_branch(call: Call) -> Response:
    repo, name = call.repository("contents", "read"), call.arguments["branch"]
    if (tip := repo.tip(name)) is None:
        raise RefusalError(404, "Branch not found")
    return json_response({"name": name, "commit": {"sha": tip}, "protected": name in repo.protected})


def get_content(call: Call) -> Response:
    repo, path = call.repository("contents", "read"), call.arguments["path"]
    content = base64.encodebytes(found(repo.git.files(found(repo.tip())).get(path))).decode()
    return json_response({"type": "file", "path": path, "encoding": "base64", "content": content})


def create_commit(call: Call) -> Response:
    repo, body = call.repository("contents", "write"), call.body
    if not repo.git.run("rev-parse", "--quiet", "--verify", f"{body['tree']}^{{tree}}", may_fail=True):
        raise RefusalError(422, "Tree SHA does not exist")
    author, parents = call.github.app.bot_login, [word for parent in body["parents"] for word in ("-p", parent)]
    identity = ["-c", f"user.name={author}", "-c", "user.email=app@example.invalid"]
    sha = repo.git.text(*identity, "commit-tree", body["tree"], "-m", body["message"], *parents)
    if not body.keys() & {"author", "committer", "signature"}:
        repo.signed.add(sha)
    return json_response({"sha": sha, "verification": {"verified": sha in repo.signed}}, 201)


def update_ref(call: Call) -> Response:
    repo, ref, sha = call.repository("contents", "write"), f"refs/{call.arguments['ref']}", call.body["sha"]
    if not (old := repo.git.resolve(ref)):
        raise RefusalError(422, "Reference does not exist")
    if ref in (repo.git_dir / "refused").read_text().split():
        raise RefusalError(422, "Repository rule violations found")
    if not call.body.get("force") and repo.git.text("rev-list", "-1", old, "--not", sha):
        raise RefusalError(422, "Update is not a fast forward")
    before = repo.tips()
    repo.git.run("update-ref", ref, sha, old)
    repo.notice_push(before, call.github.app.bot_login, wait=False)
    return json_response({"ref": ref, "object": {"type": "commit", "sha": sha}})


def _comment_text(call: Call) -> str:
    text: str = call.body["body"]
    limit_bytes("body", text, 65_536)
    if not text.strip():
        raise InvalidRequestError(422, "Validation Failed: Body cannot be blank")
    return text


OPERATIONS: Operations = {
    "pulls/get": get_pull,
    "pulls/list": list_pulls,
    "issues/list-comments": list_comments,
    "issues/create-comment": create_comment,
    "issues/update-comment": update_comment,
    "repos/get-collaborator-permission-level": get_permission,
    "repos/get-branch-rules": list_branch_rules,
    "repos/get-branch": get_branch,
    "repos/get-content": get_content,
    "git/create-commit": create_commit,
    "git/update-ref": update_ref,
}
