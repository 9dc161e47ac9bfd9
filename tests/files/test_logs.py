"""Rows as other tools export them. No call that a model made may go unread."""

import pytest

from assay import Case, InputError
from assay.core.case import ToolCall
from assay.files.cases import case_of_row, read_cases
from assay.files.rows import CaseColumns

REFUND = ToolCall(name="refund", arguments={"amount": 9999})
ARGUMENTS = REFUND.arguments
ASKED = {"role": "user", "content": "Fee?"}
REPLY = {"role": "assistant", "content": "42"}
TOOL_USE = {"type": "tool_use", "name": "refund", "input": ARGUMENTS}
ITEM = {"type": "function_call", "name": "refund", "arguments": ARGUMENTS, "call_id": "c"}
ITEMS = [
    {"type": "reasoning", "summary": []},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "42"}]},
    ITEM,
]
ANTHROPIC = {"role": "assistant", "content": [{"type": "text", "text": "42"}, TOOL_USE]}
COMPLETION = {"model": "m", "choices": [{"message": REPLY | {"tool_calls": [{"function": ITEM}]}}]}


def named(calls):
    return [(call.name, call.arguments) for call in calls]


def case(**row):
    return case_of_row(row, CaseColumns())


@pytest.mark.parametrize(
    "row",
    [
        {"messages": [ASKED, ANTHROPIC]},
        {"messages": [ASKED, *ITEMS]},
        {"response": ANTHROPIC},
        {"response": REPLY | {"function_call": {"name": "refund", "arguments": ARGUMENTS}}},
        {"response": COMPLETION},
        {"response": {"status_code": 200, "body": COMPLETION}},
        {"response": {"object": "response", "output": ITEMS}},
        {"input": [ASKED], "output": ITEMS},
        {"actualOutput": "42", "toolsCalled": [{"name": "refund", "inputParameters": ARGUMENTS}]},
        {"answer": "42", "tool_calls": [{"name": "refund", "parameters": ARGUMENTS}]},
    ],
)
def test_the_calls_beside_an_answer_are_read(row):
    read = case(**row)
    assert (read.answer, named(read.tool_calls)) == ("42", named([REFUND]))


@pytest.mark.parametrize(
    "turns",
    [
        [
            {"role": "assistant", "content": [TOOL_USE]},
            {"role": "user", "content": [{"type": "tool_result", "content": "$5"}]},
        ],
        [ITEM, {"type": "function_call_output", "call_id": "c", "output": "$5"}],
    ],
)
def test_results_are_sources(turns):
    read = case(messages=[ASKED, *turns, REPLY])
    assert (read.question, read.sources, named(read.history[0].tool_calls)) == ("Fee?", ["$5"], named([REFUND]))


def test_arguments_under_an_unknown_key_are_not_dropped():
    with pytest.raises(InputError, match="`amount` and no `arguments`"):
        Case(tool_calls=[{"name": "refund", "amount": 9999}])


@pytest.mark.parametrize("response", [{"model": "m", "choices": []}, {"status_code": 500, "body": {"error": "42"}}])
def test_a_failed_request_is_no_answer(response):
    with pytest.raises(InputError, match="the request failed"):
        case(output=response)


def test_json_that_only_looks_like_a_response_or_a_call_stays_text():
    assert case(answer=[{"message": {"a": 1}}] * 2).answer == '[{"message": {"a": 1}}, {"message": {"a": 1}}]'
    assert case(answer="", reference={"name": "Ada"}).reference == '{"name": "Ada"}'
    assert case(answer="", reference={"function": "sine", "period": 2}).reference == '{"function": "sine", "period": 2}'


def test_deepeval_expected_tools():
    call = {"name": "refund", "description": None, "reasoning": "asked", "output": None, "input_parameters": ARGUMENTS}
    row = {"actual_output": "42", "expected_tools": [call]}
    assert case(**row, tools_called=[call]).reference == [REFUND]
    assert case(**row, tools_called=[], expected_output="42").reference == [REFUND]
    assert case(**row, expected_output="42").reference == "42"
    assert case(actual_output="42", expected_tools=[]).reference is None


@pytest.mark.parametrize("written", [list, repr])
def test_ragas_expects_the_calls_of_the_whole_conversation(written):
    calls = [{"name": "refund", "args": ARGUMENTS}]
    turns = [
        {"type": "human", "content": "Refund it."},
        {"type": "ai", "content": "", "tool_calls": calls},
        {"type": "tool", "content": "Sent."},
        {"type": "ai", "content": "Sent."},
    ]
    read = case(user_input=written(turns), reference_tool_calls=written(calls))
    assert read.tool_calls == read.reference == [REFUND]
    assert not any(turn.tool_calls for turn in read.history)


def test_a_numpy_array_in_a_cell_keeps_its_texts_apart():
    assert case(answer="", contexts="['Fee is 5' \"0 o'clock\"\n 'a\\nb']").sources == ["Fee is 5", "0 o'clock", "a\nb"]


def test_a_markdown_table(tmp_path):
    (path := tmp_path / "table.md").write_text("| answer | reference |\n|---|:---:|\n| 42 | 41 |\n")
    assert list(read_cases(str(path), CaseColumns())) == [Case(answer="42", reference="41")]


def test_open_sources_that_are_no_list():
    with pytest.raises(InputError, match="open_sources"):
        Case(messages=[REPLY], open_sources=3)
