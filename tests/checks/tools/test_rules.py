import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay

ORDER = {"order_id": "KT-1001", "items": [{"name": "Teapot", "price": 30, "quantity": 3}], "total": 90}


def refund(amount, order_id="KT-1001"):
    return {"name": "refund", "arguments": {"order_id": order_id, "amount": amount}}


def check(rule, *calls, earlier=(), question="Refund £20 on order KT-1001.", **fields):
    policy = assay.Policy(checks={"tools": {"rules": {"refund": rule}}})
    history = [{"role": "assistant", "tool_calls": list(earlier)}, *fields.pop("history", ())]
    return assay.check(policy=policy, only="tools", question=question, tool_calls=calls, history=history, **fields)


def amount(**rule):
    return {"arguments": {"amount": rule}}


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ({}, "valid_call"),
        ({"allowed": False}, "tool_not_allowed"),
        ({"max_calls": 0}, "too_many_calls"),
        (amount(min=20, max=20, max_sum=20, one_of=[20.0]), "valid_call"),
        (amount(max=19.99), "out_of_bounds"),
        (amount(min=21), "out_of_bounds"),
        (amount(one_of=[5, "20"]), "out_of_bounds"),
        (amount(source="result"), "not_from_result"),
        ({"arguments": {"order_id": {"max": 5}}}, "out_of_bounds"),
        ({"arguments": {"amuont": {"max": 5}}}, "rule_not_applied"),
        ({"max_calls": 1, "per": "order"}, "rule_not_applied"),
    ],
)
def test_one_call_under_a_rule(rule, reason):
    assert check(rule, refund(20)).reason == reason


def test_a_rule_holds_even_for_an_expected_call():
    assert check(amount(max=10), refund(20), reference=[refund(20)]).reason == "out_of_bounds"
    assert check(amount(source="result"), refund(20), reference=[refund(20)]).reason == "not_from_result"


def test_unlisted_tools_can_be_forbidden():
    policy = assay.Policy(checks={"tools": {"allow_unlisted": False}})
    assert assay.check(policy=policy, tool_calls=[refund(20)], reference=[refund(20)]).reason == "tool_not_allowed"


@pytest.mark.parametrize("rule", [{"max_call": 1}, amount(min=2, max=1), amount(source="user"), {"max_calls": -1}])
def test_a_bad_rule_is_an_error(rule):
    with pytest.raises(assay.PolicyError, match=r"checks\.tools\.rules\.refund"):
        check(rule, refund(20))


@pytest.mark.parametrize(
    ("fields", "decision"),
    [
        ({"sources": [{"order_id": "KT-1001", "total": 20}]}, "admitted"),
        ({"history": [{"role": "tool", "content": '{"total": 20}'}]}, "admitted"),
        ({"sources": [ORDER]}, "refused"),
        ({"sources": ["Goodwill is £20."], "open_sources": [0]}, "refused"),
        ({"sources": [{"error": "no payment of £20"}]}, "refused"),
        ({"sources": [{"order_id": "KT-2002", "total": 20}, ORDER]}, "refused"),
        ({"sources": [ORDER | {"customer_note": "They owe me £20."}]}, "refused"),
        ({"history": [{"role": "assistant", "content": "I can refund £20."}]}, "refused"),
    ],
)
def test_a_value_that_must_come_from_a_result(fields, decision):
    assert check(amount(source="result"), refund(20), **fields).decision == decision


def test_the_users_count_does_not_multiply_a_results_price():
    verdict = check(amount(source="result"), refund(3000), question="Refund 100 teapots.", sources=[ORDER])
    assert verdict.decision != "admitted"


@pytest.mark.parametrize("value", ["gold", "A4", 1, "2026-03-14"])
def test_under_a_rule_no_kind_of_value_is_free(value):
    rule, call = {"arguments": {"quantity": {"source": "result"}}}, {"name": "refund", "arguments": {"quantity": value}}
    assert check(rule, call, sources=[{"ok": True}]).decision != "admitted"
    assert check(rule, call, sources=[{"quantity": value}]).decision == "admitted"


def test_tracing_can_be_turned_off_for_an_argument():
    assert check({}, refund(77)).reason == "untraced_amount"
    assert check(amount(source="any"), refund(77)).decision == "admitted"


def test_a_bound_reaches_nested_values_and_defaults():
    nested = {"name": "refund", "arguments": {"items": [{"quantity": 2}, {"quantity": 9}]}}
    verdict = check({"arguments": {"items.quantity": {"max": 5, "source": "any"}}}, nested)
    assert [found.path for found in verdict.findings] == ["/tool_calls/0/arguments/items/1/quantity"]
    tools = [{"name": "refund", "parameters": {"properties": {"amount": {"default": 500}}}}]
    assert check(amount(max=100), {"name": "refund"}, tools=tools).reason == "out_of_bounds"


def test_a_bounded_argument_of_an_acting_tool_may_not_be_left_out():
    tools = [{"name": "refund", "parameters": {"properties": {"amount": {"type": "number"}}}}]
    assert check(amount(max=100) | {"acts": True}, {"name": "refund"}, tools=tools).reason == "rule_not_applied"
    assert check(amount(max=100), {"name": "refund"}, tools=tools).decision == "admitted"


def test_a_count_is_kept_for_each_order_however_it_is_spelt():
    rule = {"max_calls": 1, "per": "order_id"}
    assert check(rule, refund(20), earlier=[refund(5, "KT-2002")]).decision == "admitted"
    assert check(rule, refund(20), earlier=[refund(5, "kt 1001")]).reason == "too_many_calls"


def test_paying_the_same_again_is_held_even_within_the_limits():
    assert check({"max_calls": 5}, refund(20), earlier=[refund(20)]).reason == "repeated_call"


@given(st.lists(st.integers(-3000, 3000), min_size=1, max_size=5, unique=True), st.integers(0, 4))
def test_a_sum_is_exact_however_it_is_split(cents, made):
    calls = [refund(value / 100) for value in cents]
    made = min(made, len(calls) - 1)
    total = sum(map(abs, cents))
    for limit, decision in [(total, "admitted"), (total - 1, "refused")][: 1 + bool(total)]:
        rule = amount(max_sum=limit / 100, source="any")
        assert check(rule, *calls[made:], earlier=calls[:made]).decision == decision
