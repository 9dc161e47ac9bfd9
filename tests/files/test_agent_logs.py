"""GenAI spans and messages with `parts`, written as their specifications give them."""

import csv
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import Case, InputError
from assay.files.cases import read_cases
from assay.files.rows import CaseColumns


def said(role, text, **more):
    return {"role": role, "parts": [{"type": "text", "content": text}], **more}


CALL = {"type": "tool_call", "id": "c1", "name": "get_weather", "arguments": {"city": "Paris", "days": 2}}
ASKED, REPLY = said("user", "Weather in Paris?"), said("assistant", "Rainy.", finish_reason="stop")
CALLING = {"role": "assistant", "parts": [{"type": "reasoning", "content": "Hm."}, CALL]}
RESULT = {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "rainy, 57°F"}]}
GEMINI = [
    {"role": "user", "parts": [{"text": "Weather in Paris?"}]},
    {"role": "model", "parts": [{"functionCall": {"name": "get_weather", "args": CALL["arguments"]}}]},
    {"role": "user", "parts": [{"functionResponse": {"name": "get_weather", "response": "rainy, 57°F"}}]},
    {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": "Rainy."}]},
]


@pytest.mark.parametrize("messages", [[ASKED, CALLING, RESULT, REPLY], GEMINI])
def test_messages_with_parts_are_read_whole(messages):
    case = Case(messages=messages)
    assert (case.question, case.sources, case.answer) == ("Weather in Paris?", ["rainy, 57°F"], "Rainy.")
    assert [(call.name, call.arguments) for call in case.steps[0].tool_calls] == [("get_weather", CALL["arguments"])]


def test_history_and_steps_may_have_parts():
    case = Case(history=[ASKED], steps=[CALLING, RESULT, REPLY])
    assert [turn.content for turn in case.history] == ["Weather in Paris?"]
    assert (case.steps[0].tool_calls[0].id, case.steps[1].results) == ("c1", ["rainy, 57°F"])
    assert case.steps[2].answer == "Rainy."


def test_a_part_that_cannot_be_read_is_never_taken_for_silence():
    with pytest.raises(InputError, match="`hologram`"):
        Case(messages=[ASKED, {"role": "assistant", "parts": [{"type": "hologram"}]}])
    assert Case(messages=[{"role": "user", "parts": [{"type": "hologram"}]}, REPLY]).unseen


def otlp(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": [{"key": key, "value": otlp(item)} for key, item in value.items()]}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(otlp, value))}}
    return {"intValue" if isinstance(value, int) else "stringValue": str(value)}


def span(number, given=None, replies=None, operation="chat", trace="a"):
    found = {"operation.name": operation, "input.messages": given, "output.messages": replies}
    attributes = otlp({f"gen_ai.{key}": value for key, value in found.items() if value})["kvlistValue"]["values"]
    return {"traceId": trace, "spanId": str(number), "attributes": attributes}


def cases_of(*rows):
    Path("spans.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
    return list(read_cases("spans.jsonl", CaseColumns()))


def exported(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def test_a_reply_is_a_case_unless_a_later_request_of_its_trace_holds_it():
    whole, unanswered, cut = cases_of(
        exported(span(2, [ASKED, CALLING, RESULT], [REPLY]), span(0, [ASKED], [REPLY], "invoke_agent")),
        exported(span(3, [ASKED], [CALLING], trace="b"), span(1, [ASKED], [CALLING]), span(4, operation="embeddings")),
        exported(span(5, [ASKED], [REPLY | {"finish_reason": "length"}], "invoke_agent", trace="c")),
    )
    assert (whole.id, whole.sources, whole.extra["trace_id"]) == ("2", ["rainy, 57°F"], "a")
    assert (unanswered.id, unanswered.tool_calls[0].arguments) == ("3", CALL["arguments"])
    assert (cut.id, cut.finish_reason) == ("5", "length")


@pytest.mark.parametrize(("operation", "cause"), [("chat", "CAPTURE_MESSAGE_CONTENT"), ("embeddings", "none is a")])
def test_spans_with_nothing_to_check_say_why(operation, cause):
    (fault,) = cases_of(exported(span(1, operation=operation)))
    assert cause in str(fault)


@pytest.mark.parametrize("cut", ["input.messages", "output.messages", "tool.definitions"])
def test_a_span_that_was_cut_short_is_not_checked_against_less(cut):
    whole = {"input.messages": [ASKED], "output.messages": [REPLY], "tool.definitions": [{"name": "get_weather"}]}
    attributes = {f"gen_ai.{key}": json.dumps(value)[: 12 if key == cut else None] for key, value in whole.items()}
    (fault,) = cases_of({"span_id": 1, "start_time": 0, "attributes": attributes})
    assert f"`gen_ai.{cut}` is not valid JSON" in str(fault)


def test_spans_in_a_table():
    attributes = json.dumps({"gen_ai.input.messages": [ASKED], "gen_ai.output.messages": [REPLY]})
    with Path("spans.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [["trace_id", "span_id", "start_timestamp", "attributes"], ["a", "b", 0, attributes]]
        )
    (case,) = read_cases("spans.csv", CaseColumns())
    assert (case.id, case.question, case.answer) == ("b", "Weather in Paris?", "Rainy.")


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("layout", ["{}\n{}", "[{},{}]", "[\n{},\n{}\n]"])
def test_each_array_of_pydantic_messages_is_a_conversation_of_its_own(layout, indent):
    def dump(name):
        asked = {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": f"I am {name}."}]}
        reply = {"kind": "response", "parts": [{"part_kind": "text", "content": f"Hello, {name}."}]}
        return json.dumps([asked, reply], indent=indent)

    Path("runs.log").write_text(layout.format(dump("Ann"), dump("Bob")))
    cases = read_cases("runs.log", CaseColumns())
    assert [(case.answer, bool(case.history)) for case in cases] == [("Hello, Ann.", False), ("Hello, Bob.", False)]


WORDS = st.sampled_from(
    [
        "role",
        "parts",
        "type",
        "kind",
        "part_kind",
        "content",
        "text",
        "tool_call",
        "tool-return",
        "user-prompt",
        "request",
        "response",
        "assistant",
        "user",
        "name",
        "tool_name",
        "id",
        "args",
        "outcome",
        "functionCall",
        "media_type",
        "instructions",
        "run_id",
    ]
)
JUNK = st.recursive(
    st.none() | st.integers(0, 2) | WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner)
)
MESSAGES = st.lists(
    st.fixed_dictionaries({"parts": st.lists(JUNK, max_size=3), "role": WORDS, "kind": WORDS}), max_size=3
)


@given(MESSAGES, MESSAGES, JUNK)
def test_a_malformed_log_gives_cases_or_faults_and_never_a_crash(given, replies, junk):
    attributes = {"gen_ai.input.messages": given, "gen_ai.output.messages": replies, "gen_ai.tool.definitions": junk}
    assert cases_of({"span_id": 1, "start_time": 0, "attributes": attributes, "events": junk}, *given)
