"""The Maker works in each kind of sandbox."""

from tests.support.checking import CONTRACT, only
from tests.support.making import run_make
from tests.support.model_server import ModelServer, Say
from tests.support.repos import new_repository

ASKS_ITS_MODEL = """python -c "
import json, os, urllib.request as http
answer = http.urlopen(os.environ['OPENAI_BASE_URL'] + '/chat/completions', b'{}')
print(json.load(answer)['choices'][0]['message']['content'])" > price.txt"""


def test_it_has_its_model_and_the_projects_environment(rig, tmp_path, monkeypatch):
    files = {"price.txt": "10\n", CONTRACT: f"setup: echo 7 > ~/seven\ntests: test -s ~/seven\n{only('tests')}"}
    settings = {"data_dir": rig.settings.data_dir, "sandbox": rig.sandbox.name, "maker_model": "coder"}
    with ModelServer([Say("12")]) as model:
        settings |= {"maker_command": f"test -s ~/seven && {ASKS_ITS_MODEL}", "maker_base_url": model.url}
        made = run_make(new_repository(tmp_path / "repo", files), monkeypatch, **settings)

    assert (made.exit_code, made.file("price.txt")) == (0, "12")
