"""A dozen pull requests to one repository, each reviewed with what the earlier ones taught."""

import json
import re

import pytest

from tests.support.shop import CONTRACT, KNOWLEDGE, say

CODE = "mail/address.py"
MAIL = {
    "mail/__init__.py": "",
    CODE: """\
def validate(text):
    if not text:
        return "EMPTY"
    return "OK" if "@" in text else "NO_AT"


def domain(text):
    return text.split("@")[-1]
""",
    # The checks that this story does not need are off, to keep it quick.
    CONTRACT: """\
criteria:
  - id: plain-address
    test: validate('ann@example.org') -> 'OK'
checks: {tests: off, types: off, doctests: off, tampering: off, edge_inputs: off,
         package: off, api: off, lint: off, coverage: off}
""",
}
PLUGIN = {"mail/plugin.py": "HOST = editor.current()  # the editor defines this name before it loads a plug-in\n"}
STRIP = ("if not text:", "if not text.strip():")
LAST_AT = ('"@" in text', 'text.count("@") == 1')


def sprint(name, description, test):
    contract = f"criteria:\n  - id: {name}\n    description: {description}\n    test: {json.dumps(test)}\n"
    return {f".maker-checker/sprints/{name}.yml": contract}


def undo(edit):
    return {CODE: edit[::-1]}


class Story:
    def __init__(self, repo, service):
        self.repo, self.service = repo, service

    def open(self, title, edits, conclusion, **options):
        self.service.settle()
        pr = self.repo.open_pull(edits, title=title, **options)
        return pr, self.expect(pr, conclusion)

    def expect(self, pr, conclusion):
        run = pr.wait_for_check()
        assert run.conclusion == conclusion, run.markdown
        return run.markdown

    def fix_and_merge(self, pr, edits):
        pr.push(edits)
        self.expect(pr, "success")
        pr.merge()

    def knowledge(self, folder=""):
        self.service.settle()
        return {path: text for path, text in self.repo.files(KNOWLEDGE).items() if path.startswith(folder)}


def a_fixed_bug_cannot_come_back(story):
    contract = sprint("blank", "Input of only spaces counts as empty", "validate('  ') -> 'EMPTY'")
    pr, report = story.open("Treat blank input as empty", contract | {CODE: ('"NO_AT"', "'NO_AT'")}, "failure")
    assert "calibrat" in report
    assert story.knowledge("probes") == {}
    story.fix_and_merge(pr, {CODE: STRIP})

    pr, _ = story.open("Add a version", {"mail/__init__.py": "VERSION = 1\n"}, "success")
    pr.merge()

    pr, report = story.open("Simplify the validation", undo(STRIP), "failure")
    [probe] = story.knowledge("probes")
    assert probe in report
    pr.close()


def a_second_defect_of_a_kind_makes_skills(story):
    contract = sprint("one-at", "An address has exactly one @", "validate('a@b@c') -> 'NO_AT'")
    pr, report = story.open("Refuse a second @", contract | {CODE: ("'NO_AT'", '"NO_AT"')}, "failure")
    assert "patterns/criteria--wrong-value--mail.address.md" in report
    assert story.knowledge("skills") == {}
    story.fix_and_merge(pr, {CODE: LAST_AT})

    skills = story.knowledge("skills")
    assert [path.split("/")[1] for path in sorted(skills)] == ["checker", "maker"]
    for skill in skills.values():
        for taught in ("validate('  ')", STRIP[1], "validate('a@b@c')", LAST_AT[1]):
            assert taught in skill
    assert len(json.loads(story.knowledge()["manifest.json"])["accumulated_skills"]) == 2


def two_false_alarms_become_a_rule(story):
    for title in ("Add an editor plug-in", "Try the plug-in again"):
        pr, report = story.open(title, PLUGIN, "failure")
        [finding] = set(re.findall(r"\bid `?([0-9a-f]{6})\b", report))
        say(pr, f"/checker dismiss {finding} Only the editor imports this module", by="rita")
        story.expect(pr, "success")
        pr.close()

    [rule] = story.knowledge("calibration/rules")
    pr, report = story.open("Ship the plug-in", PLUGIN, "success")
    assert rule in report
    pr.merge()


def a_fork_plants_nothing(story):
    before = story.knowledge("probes")
    edits = sprint("planted", "Planted advice", "planted() -> 1") | {"mail/planted.py": "def planted():\n    pass\n"}
    pr, _ = story.open("Planted title", edits, "failure", fork=True, author="stranger")
    pr.push({"mail/planted.py": ("pass", "return 1")})
    story.expect(pr, "success")
    say(pr, "/checker missed planted() -> 2", by="stranger")
    pr.close()

    assert "planted" not in json.dumps(story.knowledge()).lower()
    assert story.knowledge("probes") == before
    assert any(path.endswith(f"/{pr.number}.json") for path in story.knowledge("reviews"))


def a_reported_miss_is_guarded_until_its_target_goes(story):
    lower = ("[2]\n", "[2].lower()\n")
    pr, _ = story.open("Use rpartition", {CODE: ('split("@")[-1]', 'rpartition("@")[2]')}, "success")
    pr.merge()
    say(pr, "/checker missed Domains ignore case: `domain('a@B.org') -> 'b.org'`", by="rita")

    pr, _ = story.open("Lower the domain", {CODE: lower}, "success")
    pr.merge()
    pr, _ = story.open("Keep the domain's case", undo(lower), "failure")
    pr.close()

    removal = {CODE: ("def domain", "def host"), ".maker-checker/sprints/host.yml": "allow: [mail.address.domain]\n"}
    pr, _ = story.open("Rename domain to host", removal, "action_required")
    say(pr, "/checker agree", by="rita")
    story.expect(pr, "success")
    pr.merge()
    assert len(story.knowledge("probes/retired")) == 1


@pytest.mark.system
def test_every_review_makes_the_next_one_better(new_repo, service):
    story = Story(new_repo(MAIL), service)

    a_fixed_bug_cannot_come_back(story)
    a_second_defect_of_a_kind_makes_skills(story)
    two_false_alarms_become_a_rule(story)
    a_fork_plants_nothing(story)
    a_reported_miss_is_guarded_until_its_target_goes(story)

    page = story.knowledge()["README.md"]
    assert "| Pull requests | 12 checked, 7 merged |" in page
    assert "| It missed a bug | 1 of 9 (11%) |" in page
    assert "| It raised a false alarm | 2 of 9 (22%) |" in page
