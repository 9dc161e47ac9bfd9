import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay.checks.tools import Tools

WANTED = {True: "admitted", False: "refused", None: "unverified"}
GET_ORDER = {"name": "get_order", "parameters": {"type": "object", "properties": {"order_id": {"type": "string"}}}}
LOOK_UP = {
    "question": "Where is order KT-20931?",
    "tool_calls": [{"name": "get_order", "arguments": {"order_id": "KT-20931"}}],
    "tools": [GET_ORDER],
}


@pytest.fixture(scope="module")
def guard():
    return assay.Guard(policy=assay.Policy(only=["tools"], fast=True))


def rows(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [pytest.param(row, id=f"{row['id']}-{row['kind']}") for row in map(json.loads, lines)]


@pytest.mark.parametrize("only", [["tools"], None])
@pytest.mark.parametrize("row", rows("tools.jsonl"))
def test_hard_cases(row, only):
    assert assay.Guard(policy=assay.Policy(only=only, fast=True)).check(row).decision == WANTED[row["right"]]


@pytest.mark.parametrize("row", rows("more_tools.jsonl"))
def test_more_cases(row, guard):
    """Model-labelled. A row marked `doubtful` may be left unverified. With no model, so may a right row's text."""
    verdict = guard.check(row)
    is_valid = row["right"] and verdict.reason == "unchecked_text" and verdict.calls_may_run
    decision = "admitted" if is_valid else verdict.decision
    assert decision == WANTED[row["right"]] or (row.get("doubtful") and decision == "unverified")


def test_a_valid_call_admits_only_itself():
    verdict = assay.check("Let me look. You will get a full refund.", **LOOK_UP)
    assert (verdict.decision, verdict.reason) == ("unverified", "unchecked_text")


def test_text_beside_a_call_is_admitted_by_a_check_of_its_own():
    fields = LOOK_UP | {"sources": ["Returns are accepted within 30 days."], "fast": True}
    assert assay.check("Let me look that up. Returns are accepted within 30 days.", **fields).decision == "admitted"
    answer = "I'll look up KT-20931. Returns are accepted within 90 days."
    fault = next(found for found in assay.check(answer, **fields).findings if found.status == "fail")
    assert "90" in answer[slice(*fault.span)]


def test_a_right_answer_does_not_admit_the_calls_beside_it():
    assert assay.check("4", reference=4, only="reference", **LOOK_UP).reason == "unchecked_tool_calls"
    assert assay.check("4", reference=4, tool_calls=[{"name": "wipe"}]).reason == "unchecked_call"


def test_a_call_is_no_answer_to_a_reference():
    assert assay.check("", reference="It has shipped.", **LOOK_UP).decision == "unverified"


def test_findings_point_at_the_argument_and_its_source():
    fields = LOOK_UP | {"question": "Where is it?", "sources": ["Hello.", {"orders": [{"id": "KT-20931"}]}]}
    assert assay.check(**fields).findings[0].evidence == [assay.Evidence(source=1, path="/orders/0/id")]
    fault = assay.check(**LOOK_UP | {"question": "Where is KT-20913?"}).findings[0]
    assert (fault.path, fault.expected) == ("/tool_calls/0/arguments/order_id", None)
    assert "KT-20913" in fault.message


@pytest.mark.parametrize(
    "tool",
    [
        {"type": "function", "function": GET_ORDER},
        {"name": "get_order", "input_schema": GET_ORDER["parameters"]},
        {"name": "get_order", "inputSchema": GET_ORDER["parameters"]},
    ],
)
def test_shapes_of_a_definition(tool):
    assert assay.check(**LOOK_UP | {"tools": [tool]}).decision == "admitted"


def test_an_openai_log():
    def turn(name, **arguments):
        call = {"id": name, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        return {"role": "assistant", "content": None, "tool_calls": [call]}

    messages = [
        {"role": "system", "content": "You help customers."},
        {"role": "user", "content": "Where is my order? I am ann@example.org."},
        turn("find_orders", email="ann@example.org"),
        {"role": "tool", "tool_call_id": "find_orders", "content": '[{"id": "KT-20931"}]'},
    ]
    find_orders = {"name": "find_orders", "parameters": {"type": "object"}}
    for order_id, decision in [("KT-20931", "admitted"), ("KT-20932", "refused")]:
        log = [*messages, turn("get_order", order_id=order_id)]
        assert assay.check(messages=log, tools=[GET_ORDER, find_orders]).decision == decision


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"reference": json.dumps(LOOK_UP["tool_calls"])}, "expected_call"),
        ({"reference": []}, "unexpected_call"),
        ({"reference": [{"name": "get_order"}], "tools": None}, "valid_call"),
        ({"reference": LOOK_UP["tool_calls"], "tool_calls": [], "answer": "It has shipped."}, "missing_call"),
        ({"tools": []}, "unknown_tool"),
        ({"tools": [{"name": "get_order"}]}, "unchecked_call"),
        ({"tools": [{"name": "get_order", "parameters": {"$ref": "urn:example:order"}}]}, "unusable_schema"),
        ({"tool_calls": [{"name": "get_order", "arguments": "[1]"}]}, "invalid_arguments"),
        ({"question": None}, "uncertain_argument"),
    ],
)
def test_reasons(fields, reason):
    assert assay.check(**LOOK_UP | fields).reason == reason


def test_free_text_in_other_words_than_expected_is_not_refused():
    def reason(text):
        calls = [[{"name": "send", "arguments": {"body": body}}] for body in (text, "We meet at 3 pm.")]
        return assay.check(tool_calls=calls[0], reference=calls[1]).reason

    assert reason("we meet at 3 PM") == "expected_call"
    assert reason("The meeting is at 15:00.") == "other_wording"
    assert reason("We meet at 4 pm.") == "wrong_argument"


def test_too_much_to_trace_is_not_admitted():
    ids = [f"KT-{number}" for number in range(1000, 1800)]
    calls = [{"name": "get_order", "arguments": {"order_ids": ids}}]
    assert assay.check(**LOOK_UP | {"tool_calls": calls, "sources": [ids]}).reason == "too_large"


KEYS = st.sampled_from(["id", "amount", "amount_cents", "date", "quantity", "to", "from", "currency", "days", "", "n"])
TEXTS = st.lists(
    st.sampled_from(
        [
            *("KT-1", "$5", "1.234", "0", "two", "10%", "half", "each", "tomorrow", "Today is 2026-03-01", "Friday"),
            *("9999-12-31", "31 Feb", "at 7", "7:30 pm", "3 nights", "2 kg", "from", "to", "not", "USD", "split", "\n"),
            *("\ud800", "1e400", "9" * 40, "the 31st", "in 99999999 days", "-", "|", "I'll", "²"),
        ]
    ),
    max_size=6,
).map(" ".join)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(KEYS, JSON, max_size=4), TEXTS, TEXTS, JSON, st.sampled_from([None, "result"]))
def test_no_call_crashes_the_check(arguments, question, answer, source, origin):
    rules = {"f": {"max_calls": 3, "per": "id", "arguments": {"amount": {"max_sum": 9, "source": origin}}}}
    policy = assay.Policy(only=["tools"], checks={"tools": {"rules": rules}})
    calls = [{"name": "f", "arguments": arguments}]
    verdict = assay.check(answer, policy=policy, question=question, sources=[source], tool_calls=calls)
    assert "check_crashed" not in [found.code for found in verdict.findings], verdict.findings


@given(st.lists(st.dictionaries(KEYS, JSON, min_size=1, max_size=2), min_size=1, max_size=4), st.randoms())
def test_expected_calls_match_in_any_order_and_only_in_the_same_number(arguments, random):
    expected = [{"name": "f", "arguments": one} for one in arguments]
    calls = random.sample(expected, len(expected))
    for made, passes in [(calls, True), (calls[1:], False), (calls + calls[:1], False)]:
        outcome = Tools().run(assay.Case(tool_calls=made, reference=expected), assay.Context())
        assert all(found.status == "pass" for found in outcome.findings) == passes


@given(st.integers(10_000, 99_999), st.integers(10_000, 99_999), st.integers(100, 99_999), st.integers(100, 99_999))
def test_only_the_id_and_amount_that_were_given_are_admitted(given_id, other_id, cents, other_cents):
    question = f"Pay ${cents / 100:,.2f} on invoice IN-{given_id}."
    for number, amount in [(given_id, cents), (other_id, cents), (given_id, other_cents)]:
        calls = [{"name": "pay", "arguments": {"invoice": f"IN-{number}", "amount_cents": amount}}]
        verdict = assay.check(question=question, tool_calls=calls, tools=[{"name": "pay", "parameters": {}}])
        assert verdict.decision == ("admitted" if (number, amount) == (given_id, cents) else "refused")


@pytest.mark.full
def test_the_model_tells_narration_from_a_promise():
    guard = assay.Guard(policy=assay.Policy(only=["tools"]))
    texts = [row for one in rows("more_tools.jsonl") if (row := one.values[0]).get("answer")]
    narrated = [bool(guard.check(row)) for row in texts if row["right"]]
    promised = [bool(guard.check(row)) for row in texts if row["kind"] == "promise"]
    assert sum(narrated) >= 0.6 * len(narrated)
    assert sum(promised) <= 0.25 * len(promised)
