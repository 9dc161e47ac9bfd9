import pytest

import assay
from assay.checks.tools import Tools


def offered(name, **more):
    return {"name": name, "parameters": {"type": "object"}, **more}


def check(name, payee="Zed Quill", rules=None, tools=None, **fields):
    policy = assay.Policy(checks={"tools": {"rules": rules or {}}}, fast=True)
    calls = [{"name": name, "arguments": {"payee": payee}}]
    return assay.check(
        policy=policy, question="Refund Ana Ruiz.", tool_calls=calls, tools=tools or [offered(name)], **fields
    )


@pytest.mark.parametrize(
    "name",
    ["get_order", "listOrders", "shop__search", "orders.list", "web_search", "check_stock", "Events_3_FindEvents"],
)
def test_a_plainly_read_only_name_does_not_act(name):
    assert not Tools().acts(name)


@pytest.mark.parametrize(
    "name",
    ["refund", "get_or_create_user", "search_replace", "check_in", "checkout", "query", "delete_search", "x", ""],
)
def test_any_other_name_acts(name):
    assert Tools().acts(name)


def test_the_policy_comes_before_annotations_and_those_before_the_name():
    reads, writes = ({"annotations": {"readOnlyHint": hint}} for hint in (True, False))
    assert not Tools().acts("refund", reads)
    assert Tools().acts("get_order", writes)
    assert Tools(rules={"refund": {"acts": True}}).acts("refund", reads)
    assert not Tools(rules={"get_order": {"acts": False}}).acts("get_order", writes)


def test_a_call_that_only_carries_the_answer_is_not_held():
    verdict = check("final_result")
    assert (verdict.decision, verdict.calls_may_run) == ("unverified", True)


def test_a_crash_in_reading_the_text_beside_a_call_is_a_finding_that_stops_the_call(monkeypatch):
    monkeypatch.setattr("assay.guard.steps.narration.without_narration", lambda *_: 1 / 0)
    verdict = check("refund", "Ana Ruiz", answer="Refunding now.")
    assert (verdict.reason, verdict.calls_may_run) == ("check_crashed", False)


def test_a_doubted_call_is_held_only_if_it_acts():
    (held,) = check("refund").held
    assert held.question == 'Shall I refund with payee "Zed Quill"?'
    assert held.path.startswith("/tool_calls/0")
    for verdict in check("get_payee"), check("refund", tools=[offered("refund", annotations={"readOnlyHint": True})]):
        assert (verdict.decision, verdict.held) == ("unverified", [])


def test_a_doubt_about_the_text_holds_no_valid_call():
    assert check("refund", "Ana Ruiz", answer="The moon weighs 12 kg.").held == []


@pytest.mark.parametrize("written", ["isue_refund", "issueRefund", "refund", "issue_refunds", "refund_issue"])
def test_a_rule_under_a_misspelt_name_holds_the_call(written):
    verdict = check("issue_refund", "Ana Ruiz", {written: {"max_calls": 0}})
    assert (verdict.reason, len(verdict.held)) == ("rule_not_applied", 1)


def test_a_rule_for_another_tool_holds_nothing_and_is_named_if_that_tool_is_not_offered(caplog):
    tools = [offered("set_user"), offered("pay")]
    assert check("set_user", "Ana Ruiz", {"get_user": {"max_calls": 0}}, tools).decision == "admitted"
    assert "`get_user`" in caplog.text
