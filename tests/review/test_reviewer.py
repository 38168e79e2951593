"""The whole pipeline, with a scripted model as second Checker."""

import re
from dataclasses import replace

from maker_checker.change import Task
from maker_checker.pipeline.validate import parse_contract
from maker_checker.render.check_run import render_check_run
from maker_checker.render.details import render_handoff
from maker_checker.render.terminal import render_text
from maker_checker.render.wording import progress_since
from maker_checker.report import CriterionStatus
from maker_checker.verdict.lessons import Lessons, Skill
from tests.support import checking
from tests.support.checking import HARMLESS, PRICES, SHOP, WRONG_TAX, findings_of, summary_of
from tests.support.model_server import TOKENS, Call, Fail, ModelServer, answer
from tests.support.reports import failing, finding

PROSE = "criteria:\n  - {id: whole, description: Money is never a float}\n"
EXECUTED = PROSE + "  - {id: tax, test: 'with_tax(100) -> 120'}\n"
KEY = "open-sesame-1234"


def judged(verdict, criterion="whole", quote="def with_tax(cents: int) -> int:", **more):
    citations = [{"path": PRICES, "line": 1, "quote": quote}]
    return {
        "criterion": criterion,
        "citations": citations,
        "reason": "See @everyone <b>here</b>",
        "verdict": verdict,
    } | more


def check(folder, script, head=HARMLESS, contract=EXECUTED, checks=("model_scripts",), limits=None, **request):
    with ModelServer(script) as server:
        resources = replace(checking.shared_resources(), models=server.settings(api_key=KEY, **limits or {}))
        report = checking.check(folder, SHOP, head, contract=contract, checks=checks, resources=resources, **request)
    assert KEY not in report.model_dump_json()
    return report, server.requests


def unbounded(schema):
    limit = {"string": "maxLength", "array": "maxItems"}.get(str(schema.get("type")))
    if limit and "enum" not in schema and schema.get(limit, 2000) >= 2000:  # llama.cpp's limit
        yield schema
    for part in schema.values():
        yield from unbounded(part) if isinstance(part, dict) else ()


def test_the_schema_ends_an_answer_that_would_ramble_on_but_a_long_text_is_not_lost(tmp_path):
    script = [answer(judgements=[judged("met") | {"reason": "and so on " * 100}])]

    report, [request] = check(tmp_path, script, limits={"tools": False})

    schema = request.body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["judgements"]["maxItems"] == 1
    assert list(unbounded(schema)) == []
    assert report.verdict == "PASS"


def test_prose_passes_as_a_models_judgement_and_opinions_cost_nothing(tmp_path):
    lessons = Lessons(
        skills=(Skill("checker", "a", "Rounding", "LOOK AT ROUNDING"), Skill("maker", "b", "Rounding", "ROUND DOWN")),
        guidance=("BE STRICTER ON MONEY",),
        score_examples=("ANN GAVE A 2",),
    )
    opinion = {"name": "functionality", "score": 1, "reason": "I dislike it."}
    script = [
        answer(judgements=[judged("met", quote="made up text")]),
        answer(judgements=[judged("met")], scores=[opinion]),
    ]

    report, [first, second] = check(tmp_path, script, lessons=lessons, task=Task("Simplify the tax"))

    for shown in ("LOOK AT ROUNDING", "BE STRICTER ON MONEY", "ANN GAVE A 2", "criterion tax: passed"):
        assert shown in first.text
    assert "ROUND DOWN" not in first.text
    assert re.search(r"<data-(\w+) task>\nSimplify the tax\n</data-\1>", first.text)
    assert "2 +    return cents + cents // 5" in first.text
    assert set(first.tools) == {"read", "grep", "probe", "experiment", "final_result"}
    assert f"quotes text that is not at {PRICES}:1" in second.text
    assert (report.verdict, report.scores.functionality) == ("PASS", 5)
    assert (report.model, report.model_tokens) == ("scripted", 2 * TOKENS)
    view = render_check_run(report)
    assert view.title.endswith("2 of 2 criteria met, 1 in a model's judgement")
    assert "in a model's judgement only" in view.summary
    assert r"See `@everyone` \<b\>here" in view.text
    for text in (view.text, render_text(report, 120, colour=False)):
        assert "(judged by a model)" in text
        assert "`functionality` deserves 1" in text


def test_a_model_can_fail_prose_but_cannot_lift_a_block(tmp_path):
    probes = ["with_tax(200) -> 240", "with_tax(1) -> 99", "((((", "nothing(1)", "\0", "-> ->", "a\n b", "x" * 5000]
    leak = Call("probe", {"test": "str(__import__('os').environ) -> ''"})
    script = [
        leak,
        answer(
            judgements=[judged("not_met", test="with_tax(5) * 4 + with_tax(20) -> 48"), judged("met", "tax")],
            probes=probes,
        ),
    ]

    report, requests = check(tmp_path, script, WRONG_TAX)

    assert report.verdict == "REQUEST_CHANGES"
    assert [finding.subject for finding in report.blocking] == ["tax", "whole"]
    assert f"`whole` is not met: a model's judgement, citing {PRICES}:1" in render_handoff(report)
    [warning] = findings_of(report, "model")
    assert warning.message.endswith("`with_tax(200) -> 240`: expected 240, got 250.")
    assert not warning.blocking
    assert "new code: failed: expected '', got" in requests[1].text
    assert KEY not in requests[1].text


def test_a_test_for_prose_that_fails_only_on_the_base_is_offered_for_the_contract(tmp_path):
    test = "cents = 100\nwith_tax(cents) -> 125"
    script = [answer(judgements=[judged("met", test=text, new=True)]) for text in ("with_tax(0) -> 0", test)]

    report, [_, second] = check(tmp_path, script, WRONG_TAX, PROSE)

    assert "the test passes on the base, though the behaviour is said to be new" in second.text
    assert report.criteria[0].evidence.endswith("Its test passes and fails on the base")
    [offered] = parse_contract(report.suggested_criteria, "contract.yml").criteria
    assert (offered.id, offered.statement, offered.description) == ("whole", test, "Money is never a float")
    for text in (render_check_run(report).text, render_text(report, 120, colour=False)):
        assert re.search(r"test: \|-\n +cents = 100\n", text)


def test_wrong_probes_do_not_block_correct_code(tmp_path):
    probes = ["with_tax(100) -> 7", "with_tax(None) -> 0", "with_tax('a') -> raises KeyError", "label()"]
    report, _ = check(tmp_path, [answer(judgements=[judged("met")], probes=probes)], checks=["edge_inputs"])
    assert (report.verdict, report.findings, report.model_probes) == ("PASS", (), ())


def test_without_an_answer_the_executed_checks_report_and_prose_is_unverified(tmp_path):
    report, _ = check(tmp_path, [Fail(401, f"Account acme has no key {KEY}")])

    assert report.verdict == "ESCALATE"
    assert [criterion.status for criterion in report.criteria] == ["unverified", "passed"]
    assert summary_of(report, "model").status == "error"
    assert "HTTP 401" in " ".join(report.not_checked)
    assert "acme" not in report.model_dump_json()


def test_padding_the_diff_does_not_win_a_pass(tmp_path):
    head = HARMLESS | {"notes.txt": "padding\n" * 500}
    report, [request] = check(tmp_path, [answer(judgements=[judged("met")])], head, limits={"diff_characters": 1000})

    assert report.verdict == "ESCALATE"
    assert "files_left_out>\n- notes.txt" in request.text
    assert any("too large" in line and "`notes.txt`" in line for line in report.not_checked)


def test_what_a_model_no_longer_mentions_is_not_called_fixed():
    before = failing(finding(), finding("f(1) -> 2", check="model", blocking=False))
    after = before.but(findings=(), criteria=(before.criteria[0].but(status=CriterionStatus.UNVERIFIED),))
    assert progress_since(before, after).unchecked == before.findings
