"""What the service answers to deliveries that are not as they should be."""

import hmac
import json
import socket
import uuid
from urllib.parse import urlencode

import pytest

from maker_checker.web.webhook import MAX_BODY_BYTES
from tests.support.shop import GOOD


def deliver(service, body, event="pull_request", **overrides):
    signature = "sha256=" + hmac.new(service.github.app.webhook_secret.encode(), body, "sha256").hexdigest()
    headers = {"x_hub_signature_256": signature, "x_github_event": event, "x_github_delivery": str(uuid.uuid4())}
    headers = {name.replace("_", "-"): value for name, value in (headers | overrides).items() if value is not None}
    return service.http.post("/webhook", content=body, headers=headers)


@pytest.mark.parametrize(
    ("body", "overrides", "status"),
    [
        (b"{}", {"x_hub_signature_256": None}, 401),
        (b"{}", {"x_hub_signature_256": "sha256=" + "0" * 64}, 401),
        (b"{}", {"x_hub_signature_256": "sha256=é".encode()}, 401),
        (b"{}", {"x_github_delivery": None}, 400),
        (b"\xff", {}, 400),
        (b"[]", {}, 400),
        (b'{"action": "opened"}', {}, 400),
        (b'{"action": "labeled"}', {}, 200),
        (b'{"zen": "Keep it simple."}', {"event": "ping"}, 200),
    ],
)
def test_a_delivery_that_asks_for_nothing_valid_is_not_stored(service, body, overrides, status):
    assert deliver(service, body, **{"x_github_delivery": "invalid"} | overrides).status_code == status
    assert "invalid" not in [record["delivery"] for record in service.records("delivery stored")]


@pytest.mark.parametrize(
    "start",
    [
        b"Content-Length: 1000000000\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\nffffffff\r\n" + b"x" * (MAX_BODY_BYTES + 1),
    ],
    ids=["declared", "undeclared"],
)
def test_an_oversized_body_is_refused_before_its_end(service, start):
    with socket.create_connection(("127.0.0.1", service.http.base_url.port), timeout=20) as connection:
        connection.sendall(b"POST /webhook HTTP/1.1\r\nHost: test\r\nX-Hub-Signature-256: sha256=0\r\n" + start)
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_delivery_sent_as_a_form_is_understood_and_can_be_followed_in_log_and_metrics(repo, github, service):
    passes = service.metric("verdicts_total", verdict="PASS")
    timed = service.metric("verdict_seconds_count")
    with github.webhooks.held() as held:
        pr = repo.open_pull(GOOD)

    form = urlencode({"payload": json.dumps(held[0].payload)}).encode()
    assert deliver(service, form, x_github_delivery="as-a-form").status_code == 202

    assert pr.wait_for_check().conclusion == "success"
    service.settle()
    record = service.records("verdict reported")[-1]
    assert (record["delivery"], record["repository"], record["pull_request"]) == ("as-a-form", repo.id, pr.number)
    assert service.metric("verdicts_total", verdict="PASS") == passes + 1
    assert service.metric("verdict_seconds_count") == timed + 1
    assert service.http.get("/healthz").status_code == service.http.get("/readyz").status_code == 200
