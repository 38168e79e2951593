"""The requests that are made from a test's own, and what is kept of the answers."""

import json
import sys

import pytest

from checker_runner.endpoints.answers import Answer, describe
from checker_runner.endpoints.routes import template_for, template_of
from checker_runner.endpoints.variations import UNKNOWN_ID, Request, variations_of
from tests.runner.conftest import Project

JSON = ("content-type", "application/json")
EXPLORE = {"only": [], "plan": [], "probes": [], "routes": [], "explore": True}


@pytest.mark.parametrize(
    ("pattern", "template"),
    [
        ("/tasks/{task_id:int}", "/tasks/{id}"),
        ("/posts/<slug:name>/", "/posts/{id}/"),
        (r"/api/^users/(?P<pk>[^/.]+)/$", "/api/users/{id}/"),
        ("/notes/:id{[0-9]+}/tags/:tag", "/notes/{id}/tags/{id}"),
        (r"/^feed\.xml/?\Z", "/feed.xml/"),
        (r"/^users\.(?P<format>[a-z0-9]+)/?$", None),
        ("/files/*", None),
    ],
)
def test_a_frameworks_pattern_becomes_a_template(pattern, template):
    assert template_of(pattern) == template


def test_a_path_belongs_to_its_route_or_loses_its_ids():
    table = ["GET /users/me", "GET /users/{id}"]
    paths = ["/users/me", "/users/ann", "/orders/12/lines"]
    assert [template_for(path, table) for path in paths] == ["/users/me", "/users/{id}", "/orders/{id}/lines"]


def test_credentials_are_taken_out_wherever_they_are_but_the_csrf_token_stays():
    headers = [("x-api-key", "k"), ("cookie", "sid=s; csrftoken=c"), ("x-csrftoken", "c")]
    bare = variations_of(Request("GET", "/a?token=t&author=ann", headers, ""), "/a")["without credentials"].request
    assert (bare.url, bare.headers) == ("/a?author=ann", [("x-csrftoken", "c"), ("cookie", "csrftoken=c")])


@pytest.mark.parametrize(
    ("kind", "body", "name", "varied"),
    [
        (JSON[1], '{"a": 1, "b": {"c": 2}}', "without the field b.c", '{"a": 1, "b": {}}'),
        (JSON[1], '{"tags": [1]}', "with an empty list as tags", '{"tags": []}'),
        (JSON[1], '{"email": "x@y.z", "bio": ""}', "without the field bio", '{"email": "ax@y.z"}'),
        ("application/x-www-form-urlencoded", "a=1&b=2", "without the field a", "b=2"),
        (
            "multipart/form-data; boundary=B",
            '--B\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n--B--\r\n',
            "without the field a",
            "--B--\r\n",
        ),
    ],
)
def test_a_body_is_varied_in_its_own_format(kind, body, name, varied):
    assert variations_of(Request("POST", "/a", [("content-type", kind)], body), "/a")[name].request.body == varied


def test_no_credential_is_in_the_evidence():
    request = Request("POST", "/login?api_key=k3y-one", [JSON], '{"password": "open sesame"}')
    body = {"echo": "sent-before", "token": "fresh-one", "user": {"digest": "$2b$12$" + "a" * 53, "name": "Ann"}}
    answer = Answer({"status": 200, "headers": [JSON], "body": json.dumps(body)})
    seen = describe(request, answer, {"sent-before"})
    assert not [word for word in ("k3y-one", "sesame", "sent-before", "fresh-one", "$2b$") if word in json.dumps(seen)]
    assert (seen["secrets"], seen["fields"]["user.name"]) == ({"user.digest": "password"}, '"Ann"')


def test_times_and_orderings_do_not_show_in_the_fields():
    def fields(body):
        answer = Answer({"status": 200, "headers": [JSON], "body": json.dumps(body)})
        return describe(Request("GET", "/", [], ""), answer, set())["fields"]

    assert fields({"at": "2031-01-02T03:04:05Z", "n": [1, 2]}) == fields({"at": "2032-02-02T04:04:09Z", "n": [2, 1]})


def test_only_the_applications_own_pages_count_as_links():
    page = '<a href="/a?x=1&amp;y=2"> <a href="https://example.org/b"> <a href="//example.org/c"> <a href="/d.pdf">'
    answer = Answer({"status": 200, "headers": [("content-type", "text/html")], "body": page})
    assert list(answer.links("localhost")) == ["/a?x=1&y=2"]


FASTAPI = """\
from fastapi import Depends, FastAPI, HTTPException
from fastapi.responses import StreamingResponse
from fastapi.testclient import TestClient

app = FastAPI(openapi_url=None)

def current_user():
    raise HTTPException(401)

@app.get("/rows/{number}")
def row(number: int, user=Depends(current_user)):
    return {"name": ["a", "b"][number]}

@app.get("/events")
def events():
    return StreamingResponse(iter(lambda: b"data: 1\\n\\n", None), media_type="text/event-stream")

def test_row():
    app.dependency_overrides[current_user] = lambda: "ann"
    assert TestClient(app).get("/rows/1").json() == {"name": "b"}
"""


def test_an_asgi_request_is_varied_and_its_test_still_passes(tmp_path):
    project = Project(tmp_path, sys.executable)
    project.write({"test_app.py": FASTAPI})
    seen = project.observe("endpoints.run", {**EXPLORE, "command": "python -m pytest"})
    answers = {(each["endpoint"], each["variation"]): each for each in seen["exchanges"]}
    assert seen["results"] == {"test_app.py::test_row": "passed"}
    assert answers["GET /rows/{id}", "without credentials"]["status"] == 401
    assert answers["GET /rows/{id}", "with an unknown id"]["error"]["name"] == "IndexError"
    assert answers["GET /events", ""]["cut_off"] == "stream"


CAUGHT = """\
from fastapi import FastAPI, Response

app = FastAPI(openapi_url=None)

@app.get("/rows/{number}")
def row(number: int):
    try:
        return ["a", "b"][number]
    except Exception:
        return Response(status_code=500)
"""
IN_ANOTHER_PROCESS = """\
import socket, subprocess, urllib.request

def test_row():
    listener = socket.create_server(("127.0.0.1", 0))
    argv = ["python", "-m", "uvicorn", "rows:app", "--fd", str(listener.fileno())]
    with subprocess.Popen(argv, pass_fds=[listener.fileno()]) as server:
        try:
            assert urllib.request.urlopen(f"http://127.0.0.1:{listener.getsockname()[1]}/rows/1").read() == b'"b"'
        finally:
            server.kill()
"""


@pytest.mark.system
def test_a_rerun_finds_an_exception_that_a_server_in_another_process_catches(tmp_path):
    project = Project(tmp_path, sys.executable)
    project.write({"rows.py": CAUGHT, "test_rows.py": IN_ANOTHER_PROCESS})
    plan = [["test_rows.py::test_row", "GET /rows/{id} #1", "test", "GET /rows/{id}", "with an unknown id"]]
    seen = project.observe("endpoints.run", {**EXPLORE, "command": "python -m pytest", "plan": plan, "explore": False})
    assert (seen["results"], seen["routes"]) == ({"test_rows.py::test_row": "passed"}, ["GET /rows/{id}"])
    assert seen["exchanges"][0]["error"]["name"] == "IndexError"


OVER_A_SOCKET = """\
import threading, unittest, urllib.request
from wsgiref.simple_server import make_server
from site_app import app

class Tests(unittest.TestCase):
    def test_home(self):
        server = make_server("127.0.0.1", 0, app)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.assertIn(b"href", urllib.request.urlopen(f"http://127.0.0.1:{server.server_port}/").read())
"""
ENDLESS = """\
import itertools, threading

def app(environ, start_response):
    start_response("200 OK", [("Content-Type", "text/html")])
    if environ["PATH_INFO"] == "/hangs":
        threading.Event().wait()
    if environ["PATH_INFO"] == "/huge":
        return itertools.repeat(b"x" * 100_000)
    return [b'<a href="/hangs"> <a href="/huge"> <a href="/fine">']
"""


@pytest.mark.system
def test_an_answer_that_never_ends_is_cut_off_and_the_rest_is_still_sent(oldest_project):
    oldest_project.write({"site_app.py": ENDLESS, "test_site.py": OVER_A_SOCKET})
    seen = oldest_project.observe("endpoints.run", {**EXPLORE, "command": "python -m unittest"})
    links = {each["url"]: each["cut_off"] for each in seen["exchanges"] if each["source"] == "link"}
    assert links == {"/hangs": "time", "/huge": "size", "/fine": ""}
    assert seen["results"] == {"test_site.Tests.test_home": "passed"}


@pytest.mark.parametrize(
    ("known", "unknown"),
    [("7", "999999"), ("Xy3Q", "zzzz"), ("0a1b2c3d", "ffffffff"), ("my-post", "zzz-no-match")],
)
def test_an_unknown_id_has_the_form_of_the_known_one(known, unknown):
    variations = variations_of(Request("GET", f"/notes/{known}/raw", [], ""), "/notes/{id}/raw")

    assert variations[UNKNOWN_ID].request.url == f"/notes/{unknown}/raw"


def test_a_path_fits_a_route_whose_last_slash_is_optional():
    assert template_for("/Xy3Q/raw", [f"GET {template_of(r'^(?P<key>[a-z]{4,})/raw/?$')}"]) == "/{id}/raw/"
