"""POST /webhook: verify a delivery, store its job, answer. The work is done afterwards."""

import asyncio
import hmac
import json
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qs

import structlog
from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import JSONResponse
from sqlalchemy.exc import SQLAlchemyError
from starlette.requests import ClientDisconnect

from maker_checker.jobs.queues import Queues, Submission
from maker_checker.service.events import BranchPushed, PayloadError, Uninstalled, parse_event
from maker_checker.service.jobs import ForgetUninstalled, HandleEvent, Job, RecheckOutdated, log_context

MAX_BODY_BYTES = 2_000_000
"""Only a push of very many commits or files exceeds this. GitHub's own limit is 25 MB."""
BODY_SECONDS = 30
_WITH_COMMENTS = ("issue_comment", "pull_request_review", "pull_request_review_comment")
_DELIVERY = re.compile(r"[\w-]{1,100}", re.ASCII)

log = structlog.get_logger()


def is_signed(body: bytes, header: str | None, secret: str) -> bool:
    """Verify the X-Hub-Signature-256 header. githubkit's own check also accepts SHA-1, and raises on non-ASCII text."""
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return bool(secret) and hmac.compare_digest(expected.encode(), (header or "").encode(errors="replace"))


@dataclass
class _Batch:
    """The jobs that arrived during one write to the database. The next write stores them together."""

    submissions: list[Submission] = field(default_factory=list)
    write: asyncio.Task[None] | None = None


class Webhook:
    def __init__(self, queues: Queues) -> None:
        self.secret: str | None = None
        """None until there is an App."""
        self.router = APIRouter()
        self.router.add_route("/webhook", self.receive, methods=["POST"])  # a plain route costs less per request
        self._queues = queues
        # SQLite has one writer. Waiting here is first come, first served; waiting in SQLite is not.
        self._write_lock = asyncio.Lock()
        self._batch = _Batch()

    async def receive(self, request: Request) -> JSONResponse:
        delivery, name = (request.headers.get(f"x-github-{part}", "")[:200] for part in ("delivery", "event"))
        with structlog.contextvars.bound_contextvars(delivery=delivery):
            try:
                body = await self._verified_body(request)
                if name in _WITH_COMMENTS:  # a long one takes a while to read; for the rest, a thread costs more
                    job = await asyncio.to_thread(job_for, delivery, name, body)
                else:
                    job = job_for(delivery, name, body)
                if job is None:
                    log.debug("delivery ignored", name=name)
                    return JSONResponse({"status": "ignored"})
                await self._store(job)
            except HTTPException as refusal:
                log.warning("delivery refused", status=refusal.status_code, why=refusal.detail)
                raise
            log.info("delivery stored", name=name, **log_context(job))
        return JSONResponse({"status": "stored"}, 202)

    async def _verified_body(self, request: Request) -> bytes:
        if self.secret is None:
            raise HTTPException(503, "No GitHub App is set up yet.")
        signature = request.headers.get("x-hub-signature-256")
        if signature is None or not is_signed(body := await _read(request), signature, self.secret):
            raise HTTPException(401, "The signature is missing or wrong. Give GitHub and this service the same secret.")
        return body

    async def _store(self, job: Job) -> None:
        """Return once the job is committed to the database."""
        batch = self._batch
        batch.submissions.append(Submission.of(job))
        try:
            if batch.write is None:
                batch.write = asyncio.create_task(self._write(batch))
            await asyncio.shield(batch.write)
        except SQLAlchemyError as error:
            log.error("cannot store a job", problem=str(error))
            raise HTTPException(503, "The database cannot be reached.") from None

    async def _write(self, batch: _Batch) -> None:
        async with self._write_lock:
            self._batch = _Batch()
            await asyncio.to_thread(self._queues.submit_all, batch.submissions)


def job_for(delivery: str, name: str, body: bytes) -> Job | None:
    """Return the job that a verified delivery calls for, or None if it is ignored."""
    if not _DELIVERY.fullmatch(delivery):
        raise HTTPException(400, "The X-GitHub-Delivery header is missing or malformed.")
    try:
        event = parse_event(name, _payload(body))
    except PayloadError as error:
        raise HTTPException(400, str(error)) from None
    if event is None:
        return None
    if isinstance(event, Uninstalled):
        return ForgetUninstalled(name=delivery, delivery=delivery, installation_id=event.installation_id)
    if isinstance(event, BranchPushed):
        job = RecheckOutdated(repository_id=event.repository.id, name=delivery, delivery=delivery, branch=event.branch)
        return job.but(is_default=event.is_default)
    return HandleEvent(repository_id=event.repository.id, name=delivery, delivery=delivery, event=event)


async def _read(request: Request) -> bytes:
    too_large = HTTPException(413, f"The body is over {MAX_BODY_BYTES} bytes.", headers={"Connection": "close"})
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "The body did not arrive completely.") from None
    return bytes(body)


def _payload(body: bytes) -> object:
    """Parse the body. Depending on the webhook's configuration, it is JSON or a form that holds JSON."""
    try:
        return json.loads(parse_qs(body.decode())["payload"][0] if body.startswith(b"payload=") else body)
    except (KeyError, ValueError, RecursionError):
        raise PayloadError("The body is not JSON.") from None
