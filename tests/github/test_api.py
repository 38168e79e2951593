"""Failures of single requests."""

import logging
import time
import traceback

import httpx
import pytest

from maker_checker.github.api import ATTEMPTS, Api, Connection, Request
from maker_checker.github.errors import (
    CredentialsError,
    ForbiddenError,
    GitHubError,
    NotFoundError,
    RejectedError,
    UnavailableError,
)
from maker_checker.github.models import Repo

URL = "https://github.test/api/v3"
GOOD = httpx.Response(200, json={"id": 1, "full_name": "acme/shop"})


class Tokens:
    def __init__(self):
        self.number = 1

    def token(self):
        return f"ghs_secret.{self.number}"

    def forget(self):
        self.number += 1
        return True


@pytest.fixture(scope="module")
def connection():
    return Connection(URL)


@pytest.fixture
def pauses(connection):
    pauses = []
    connection.sleep = pauses.append
    return pauses


@pytest.fixture
def api(connection, pauses):
    return Api(connection, Tokens())


def refusal(status, message="No", **headers):
    return httpx.Response(
        status, json={"message": message}, headers={k.replace("_", "-"): v for k, v in headers.items()}
    )


@pytest.mark.parametrize(
    ("failure", "least", "most"),
    [
        (httpx.Response(502, text="<html>Bad gateway</html>"), 0.5, 1),
        (httpx.ReadTimeout("timed out"), 0.5, 1),
        (httpx.ConnectError("refused"), 0.5, 1),
        (refusal(503, retry_after="7"), 7, 7),
        (refusal(403, retry_after="30"), 30, 30),
        (refusal(429, retry_after="30", x_ratelimit_remaining="0", x_ratelimit_reset="9999999999"), 30, 30),
        (refusal(403, "You have exceeded a secondary rate limit"), 60, 60),
        (refusal(429), 60, 60),
    ],
)
def test_a_passing_failure_is_waited_out(respx_mock, api, pauses, failure, least, most):
    respx_mock.get(f"{URL}/thing").side_effect = [failure, GOOD]

    assert api.get("/thing", Repo).id == 1
    assert len(pauses) == 1 and least <= pauses[0] <= most


def test_a_rate_limit_that_names_no_time_is_waited_out_ever_longer(respx_mock, api, pauses):
    respx_mock.get(f"{URL}/thing").return_value = refusal(429)

    with pytest.raises(UnavailableError) as raised:
        api.get("/thing", Repo)

    assert (pauses, raised.value.retry_after) == ([60, 120], 240)


def test_a_long_wait_is_left_to_the_caller(respx_mock, api, pauses):
    reset = str(int(time.time()) + 3000)
    respx_mock.get(f"{URL}/thing").return_value = refusal(403, x_ratelimit_remaining="0", x_ratelimit_reset=reset)

    with pytest.raises(UnavailableError) as raised:
        api.get("/thing", Repo)

    assert pauses == [] and 2000 < raised.value.retry_after <= 3001


@pytest.mark.parametrize(
    ("failure", "kind", "says", "calls"),
    [
        (refusal(500), UnavailableError, "500 to GET /thing", ATTEMPTS),
        (httpx.Response(502, text="Authorization: Bearer ghs_secret.1"), UnavailableError, "Bad Gateway", ATTEMPTS),
        (httpx.LocalProtocolError("Illegal header: ghs_secret.1"), UnavailableError, "No answer from", ATTEMPTS),
        (refusal(401, "Bad credentials"), CredentialsError, "MAKER_CHECKER_APP_ID", ATTEMPTS),
        (refusal(403, "This installation has been suspended"), ForbiddenError, "suspended", 2),
        (refusal(404, "Not Found"), NotFoundError, "Not Found", 1),
        (
            httpx.Response(422, json={"message": "Failed", "errors": [{"field": "body", "code": "missing"}]}),
            RejectedError,
            "Failed; body is missing",
            1,
        ),
        (httpx.Response(200, text="<html>Sign in</html>"), GitHubError, "MAKER_CHECKER_GITHUB_API_URL", 1),
        (httpx.Response(200, json={"id": "ghs_secret.1"}), GitHubError, r"\(id, full_name\)", 1),
    ],
)
def test_a_lasting_failure_is_named_and_shows_no_token(respx_mock, api, caplog, failure, kind, says, calls):
    caplog.set_level(logging.DEBUG)
    route = respx_mock.get(f"{URL}/thing")
    route.side_effect = [failure] * calls

    with pytest.raises(kind, match=says) as raised:
        api.get("/thing", Repo)

    assert route.call_count == calls
    assert raised.value.__context__ is None
    assert "ghs_" not in "".join(traceback.format_exception(raised.value)) + caplog.text


def test_a_refused_token_is_replaced(respx_mock, api):
    route = respx_mock.get(f"{URL}/thing")
    route.side_effect = [refusal(401), GOOD]

    api.get("/thing", Repo)

    assert [call.request.headers["authorization"][-2:] for call in route.calls] == [".1", ".2"]


def test_a_write_that_timed_out_but_worked_is_not_repeated(respx_mock, api):
    route = respx_mock.post(f"{URL}/things").mock(side_effect=httpx.ReadTimeout("timed out"))
    made = Repo(id=7, full_name="acme/shop")

    assert api.call(Request("POST", "/things"), Repo, done=lambda: made) is made
    assert route.call_count == 1


def test_every_request_has_a_time_limit(respx_mock, api):
    route = respx_mock.get(f"{URL}/thing").mock(GOOD)

    api.get("/thing", Repo)

    assert all(route.calls.last.request.extensions["timeout"].values())


def test_the_next_page_is_asked_of_the_same_server(respx_mock, api):
    link = {"Link": '<https://elsewhere.test/things?cursor=v1_9>; rel="next"'}
    respx_mock.get(f"{URL}/things?cursor=v1_9&state=open&per_page=100").respond(json=[3])
    respx_mock.get(f"{URL}/things?state=open&per_page=100").respond(json=[1, 2], headers=link)

    assert list(api.pages("/things", int, state="open")) == [1, 2, 3]


def test_a_renamed_repository_is_followed(respx_mock, api):
    respx_mock.get(f"{URL}/repos/acme/old").respond(301, headers={"Location": f"{URL}/repositories/1"})
    moved = respx_mock.get(f"{URL}/repositories/1").mock(GOOD)

    assert api.get("/repos/acme/old", Repo).id == 1
    assert "authorization" in moved.calls.last.request.headers
