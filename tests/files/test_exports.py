"""Result files as their tools write them. Where the tool's package is installed, it writes the file."""

import csv
import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay import Case
from assay.compare import compare
from assay.files.cases import case_of_row, read_cases
from assay.files.rows import CaseColumns

ASKED = "What is the capital of France?"


def read(rows, name="in.jsonl", **mapped):
    if name.endswith(".csv"):
        with Path(name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    elif rows is not None:
        text = json.dumps(rows, indent=2) if name.endswith(".json") else "\n".join(map(json.dumps, rows))
        Path(name).write_text(text)
    return [row if isinstance(row, Case) else str(row) for row in read_cases(name, CaseColumns(mapped))]


def gist(case):
    return case.id, case.question, case.answer, case.reference


def openai_row(name, text, ending="stop"):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": ending}
    body = {"object": "chat.completion", "model": "m", "choices": [choice], "usage": {"total_tokens": 42}}
    response = {"status_code": 200, "request_id": "r", "body": body}
    return {"id": f"batch_req_{name}", "custom_id": name, "response": response, "error": None, "reference": "Paris"}


def test_openai_batch_output():
    limited = {"status_code": 429, "request_id": "r", "body": {"error": {"message": "Rate limit reached."}}}
    expired = {"id": "b", "custom_id": "4", "response": None, "error": {"code": "batch_expired", "message": "Too late"}}
    rows = [openai_row("1", "Paris"), openai_row("2", "Paris", "length"), openai_row("3", "") | {"response": limited}]
    whole, cut, failed, late = read([*rows, expired])
    assert gist(whole) == ("1", None, "Paris", "Paris")
    assert assay.check(cut).reason == "reply_cut_off"
    assert [assay.check(case).decision for case in (whole, cut)] == ["admitted", "unverified"]
    assert "line 3: the request failed with status 429: Rate limit reached." in failed
    assert "the request failed: Too late." in late


def test_a_body_that_is_no_reply_is_not_taken_for_the_answer():
    [fault] = read([openai_row("1", "") | {"response": {"status_code": 200, "body": {"data": ["Paris"]}}}])
    assert "is not a model's reply. Name the text with --map answer=PATH" in fault


def test_whole_numbers_that_pandas_made_floats_of_change_nothing():
    row = openai_row("1", "Paris")
    row["response"]["status_code"] = 200.0
    cases = read([row, harness_row(2.0, [["5"]]), promptfoo_row(3.0, "Paris", promptIdx=1.0)])
    assert [(case.id, case.answer) for case in cases] == [("1", "Paris"), ("2", "5"), ("3/1", "Paris")]


def test_a_langsmith_table_that_went_through_a_spreadsheet():
    row = {"id": "e", "Inputs": '{"q": "Where?"}', "Outputs": '{"a": "Paris"}', "Reference Outputs": '{"a": "Lyon"}'}
    case, cut = read([row | {"repetition": 1.0}, row | {"Outputs": '{"a": "Par', "repetition": 1.0}], "in.csv")
    assert gist(case) == ("e", "Where?", "Paris", "Lyon")
    assert "`Outputs` begins like an object but is not valid JSON" in cut


def test_a_response_of_the_responses_api_that_was_cut_off():
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Paris"}]}
    body = {"object": "response", "status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    [case] = read([{"response": body | {"output": [message]}, "reference": "Paris"}])
    assert assay.check(case).reason == "reply_cut_off"


def test_a_column_may_say_that_a_reply_was_cut_off():
    [case] = read([{"answer": "Paris", "reference": "Paris", "Finish Reason": "length"}], "in.csv")
    verdict = assay.check(case, repair=True)
    assert (verdict.reason, verdict.extra) == ("reply_cut_off", {"Finish Reason": "length"})


@pytest.mark.full
def test_anthropic_batch_output():
    batches = pytest.importorskip("anthropic.types.messages")
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "stop_reason": "max_tokens"}
    content = [{"type": "thinking", "thinking": "Lyon?", "signature": "s"}, {"type": "text", "text": "Paris"}]
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    results = [
        {
            "type": "succeeded",
            "message": message | {"content": content, "usage": {"input_tokens": 1, "output_tokens": 2}},
        },
        {"type": "errored", "error": error},
        {"type": "expired"},
    ]
    rows = [
        batches.MessageBatchIndividualResponse(custom_id="a", result=one).model_dump(mode="json") for one in results
    ]
    case, failed, expired = read(rows)
    assert (case.id, case.answer, case.finish_reason) == ("a", "Paris", "max_tokens")
    assert "failed: Overloaded" in failed
    assert "expired" in expired


def harness_row(number, replies, name="strict-match"):
    return {
        "doc_id": number,
        "doc": {"question": f"Ann has {number} pens and buys 3. How many now?", "answer": "unread"},
        "target": f"She has {number}+3\n#### {number + 3}",
        "arguments": {"gen_args_0": {"arg_0": "Question: ...\nAnswer:", "arg_1": {"until": ["Question:"]}}},
        "resps": replies,
        "filtered_resps": ["[invalid]"],
        "filter": name,
        "doc_hash": f"h{number}",
        "exact_match": 0.0,
    }


def test_harness_samples_are_read_once_whatever_the_filters():
    cases = read([harness_row(n, [[" It is 4."]], name) for name in ("strict", "flexible") for n in (0, 1)])
    assert [(case.id, case.answer, case.reference) for case in cases] == [
        ("0", " It is 4.", "3"),
        ("1", " It is 4.", "4"),
    ]
    assert (cases[1].question[:9], cases[1].extra["exact_match"]) == ("Ann has 1", 0.0)


@pytest.mark.parametrize("replies", [[[["-1.5", "False"]], [["-0.2", "True"]]], [["4", "5"]]])
def test_harness_scores_and_repeats_are_no_answer(replies):
    [fault] = read([harness_row(1, replies)])
    assert "not one text" in fault


def test_map_overrides_a_tool_s_answer():
    [case] = read([harness_row(1, [["4", "5"]])], answer="resps.0.1")
    assert (case.answer, case.reference) == ("5", "4")


def promptfoo_row(number, output, **others):
    variables = {"country": f"land {number}", "city": "Paris"}
    return {
        "testIdx": number,
        "promptIdx": 0,
        "prompt": {"raw": f"Capital of land {number}?", "label": "Capital of {{country}}?"},
        "provider": {"id": "echo"},
        "response": {"output": output, "tokenUsage": {"total": 19}},
        "success": True,
        "testCase": {"vars": variables, "assert": [{"type": "icontains", "value": "{{ city }}"}, {"type": "is-json"}]},
        "vars": variables,
    } | others


def promptfoo_file(rows):
    return {"evalId": "e", "results": {"version": 3, "prompts": [], "results": rows}, "config": {"prompts": ["p"]}}


def test_promptfoo_results():
    rows = [
        promptfoo_row(0, "Paris"),
        promptfoo_row(0, "Lyon", promptIdx=1, success=False, error='Expected output to contain "Paris"'),
        promptfoo_row(1, None, response={"error": "API error: 500"}),
    ]
    right, wrong, failed = read(promptfoo_file(rows), "in.json")
    assert gist(right) == ("0", "Capital of land 0?", "Paris", "Paris")
    assert (wrong.id, wrong.answer) == ("0/1", "Lyon")
    assert "record 3: the request failed: API error: 500" in failed
    assert read(rows)[:2] == [right, wrong]


def test_two_result_files_are_compared_as_they_are():
    for name, text in (("old.json", "Lyon"), ("new.json", "Paris")):
        Path(name).write_text(json.dumps(promptfoo_file([promptfoo_row(n, text) for n in range(8)])))
    assert compare("old.json", "new.json").to_dict()["checks"]["only_new"] == 8


@pytest.mark.full
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ["eval", "json"])
def test_a_log_that_inspect_wrote(form):
    inspect_ai = pytest.importorskip("inspect_ai")
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.solver import generate, system_message

    outputs = [ModelOutput.from_content("m", "Paris", stop_reason=end) for end in ("stop", "max_tokens", "stop")]
    for output in outputs:
        output.usage = ModelUsage(total_tokens=2)
    samples = [
        Sample(ASKED, target="Paris"),
        Sample(ASKED, target=["Paris"]),
        Sample(ASKED, metadata={"sources": ["s"]}),
    ]
    task = inspect_ai.Task(samples, solver=[system_message("Be brief."), generate()])
    model = get_model("mockllm/model", custom_outputs=outputs)
    [log] = inspect_ai.eval(task, model=model, log_dir="logs", log_format=form, display="none", max_samples=1)
    cases = read(None, log.location)
    assert list(map(gist, cases)) == [
        (id, ASKED, "Paris", target) for id, target in zip("123", ["Paris", "Paris", None], strict=True)
    ]
    assert [assay.check(case).decision for case in cases[:2]] == ["admitted", "unverified"]
    assert (cases[2].sources, cases[2].open_sources) == (["s", "Be brief."], [1])


def test_a_damaged_inspect_log():
    Path("in.eval").write_bytes(b"PK\x03\x04 and no more")
    assert "not an Inspect log" in read(None, "in.eval")[0]


PARTS = {
    "inputs": {"question": ASKED},
    "reference_outputs": {"answer": "Paris"},
    "outputs": {"answer": "It is Paris.", "documents": ["Paris is the capital."]},
}


def langsmith_frame():
    runner = pytest.importorskip("langsmith.evaluation._runner")
    run = SimpleNamespace(outputs=PARTS["outputs"], error=None, end_time=None, reference_example_id="e1", id="run")
    example = SimpleNamespace(inputs=PARTS["inputs"], outputs=PARTS["reference_outputs"])
    return runner._flatten_experiment_results([{"run": run, "example": example, "evaluation_results": {"results": []}}])


@pytest.mark.parametrize(
    ("rows", "name"),
    [
        (lambda: [{"id": "e1", **PARTS}], "in.jsonl"),
        (lambda: [{"id": "e1", **{key: json.dumps(part) for key, part in PARTS.items()}, "repetition": 1}], "in.csv"),
        (langsmith_frame, "in.csv"),
        (langsmith_frame, "in.jsonl"),
    ],
)
def test_langsmith_experiments(rows, name):
    [case] = read(rows(), name)
    assert (*gist(case), case.sources) == ("e1", ASKED, "It is Paris.", "Paris", ["Paris is the capital."])


def test_langsmith_rows_with_no_plain_answer():
    messages = [{"type": "human", "content": ASKED}, {"type": "ai", "content": "Paris"}]
    chat = {"inputs": {"messages": messages[:1]}, "outputs": {"messages": messages}}
    several = PARTS | {"outputs": {"city": "Paris", "land": "France"}}
    case, unclear, failed = read([chat, several, PARTS | {"outputs": None, "error": "Timeout"}])
    assert (case.question, case.answer) == (ASKED, "Paris")
    assert "--map answer=outputs.KEY" in unclear
    assert "failed: Timeout" in failed
    assert read([several], answer="outputs.city")[0].answer == "Paris"


WRAPPERS = [
    [["Lyon"]],
    [{"generated_text": "Lyon"}],
    {"text": "Lyon", "tokens": 42},
    {"output": "Lyon", "tokenUsage": {"total": 42}},
    {"model": "m", "message": {"role": "assistant", "content": "Lyon"}, "eval_count": 42},
    {"content": "Lyon", "type": "ai", "usage_metadata": {"input_tokens": 42}},
    openai_row("1", "Lyon")["response"]["body"],
]


@pytest.mark.parametrize("written", [lambda cell: cell, json.dumps, repr])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapper_is_not_the_text(wrapper, written):
    [case] = read([{"answer": written(wrapper), "reference": written([["42"]])}])
    assert (case.answer, case.reference) == ("Lyon", "42")


def test_a_wrapper_whose_text_is_not_plain_to_see():
    [fault] = read([{"output": {"draft": "a", "final": "b", "total_tokens": 42}}])
    assert "--map answer=output.KEY" in fault


@pytest.mark.parametrize(
    "answer",
    [["a"], [["a", "b"]], [[1]], {"text": "a", "usage": "daily"}, {"tokens": ["a"]}, {"type": "error", "n": 1}],
)
def test_a_json_answer_is_no_wrapper(answer):
    assert [case.answer for case in read([{"answer": answer}, {"answer": json.dumps(answer)}])] == [
        json.dumps(answer)
    ] * 2


JSON = st.recursive(
    st.none() | st.integers(0, 2) | st.sampled_from(["", "a", "[[", "succeeded"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["type", "output", "assert", "choices", "messages", "usage"]), inner, max_size=2
        )
    ),
    max_leaves=4,
)
SAMPLE = {"id": 1, "epoch": 1, "input": "q", "target": "a", "output": {}, "messages": [], "choices": None}


@given(
    st.sampled_from([openai_row("1", "a"), harness_row(1, [["a"]]), promptfoo_row(0, "a"), PARTS, SAMPLE]), st.data()
)
def test_a_damaged_row_gives_a_case_or_a_message(row, data):
    damaged = row | {data.draw(st.sampled_from(sorted(row))): data.draw(JSON)}
    try:
        found = case_of_row(damaged, CaseColumns())
    except assay.InputError as error:
        found = str(error)
    assert found
