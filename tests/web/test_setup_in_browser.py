import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from fake_github import FakeGitHub
from tests.support.service import Server, eventually
from tests.support.shop import GOOD, SHOP

pytestmark = pytest.mark.system

NO_APP = {"app_id": "", "private_key": "", "webhook_secret": ""}


@pytest.fixture
def page():
    chromium = shutil.which("chromium")
    assert chromium, "Run scripts/system/github.sh first."
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 860, "height": 620})
        yield page


def test_from_no_app_to_a_verdict_without_a_restart(page, tmp_path):
    with FakeGitHub(tmp_path / "github", owner="mia") as github, Server(github, tmp_path, **NO_APP) as service:
        github.webhooks.url = None
        link = eventually(lambda: re.search(r"http://\S+/setup\?token=[\w-]+", service.log), "the link")[0]
        assert service.http.get("/readyz").status_code == 503

        page.goto(link)
        page.get_by_label("public address").fill(service.url)
        page.get_by_label("Organisation").fill("Acme Inc.")
        page.get_by_role("button", name="Continue").click()
        expect(page.get_by_role("alert")).to_contain_text("organisation's name")

        page.get_by_label("Organisation").fill("acme")
        page.keyboard.press("Enter")
        expect(page.get_by_role("row", name="Checks write")).to_be_visible()
        page.get_by_role("button", name="Create it on GitHub").click()
        page.get_by_role("link", name="Create GitHub App for acme").click()
        page.get_by_role("link", name="Install it on GitHub").click()
        expect(page.get_by_role("heading")).to_have_text("Install Maker-Checker acme")

        pull = github.create_repository("acme/shop", SHOP).open_pull(GOOD)
        assert pull.wait_for_check().conclusion == "success"
        assert (service.data_dir / "github-app.json").stat().st_mode & 0o777 == 0o600
        assert github.app.webhook_secret not in service.log

        page.goto(link)
        expect(page.get_by_role("heading")).to_have_text("The set-up is closed")
        service.stop()
        service.start()
        assert page.goto(link).status == 404
        assert service.log.count("/setup?token=") == 1
