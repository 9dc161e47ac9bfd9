"""The Responses API, through the official client."""

import json
import threading

import openai
import pydantic
import pytest

from tests.server.scripted import BREAK, NOTICE, SOURCE
from tests.server.vendors import item_message as message
from tests.server.vendors import response, response_events

WRONG = SOURCE.replace("30", "90")
TOOLS = [{"type": "function", "name": "get_order", "parameters": {"type": "object"}}]
CALL = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "get_order", "arguments": '{"order": "A-12"}'}
THOUGHT = {"type": "reasoning", "id": "rs_1", "encrypted_content": "sealed", "summary": [{"text": WRONG}]}


def streamed(whole):
    """Its deltas say something other than the response that it ends with."""
    return [{"type": "response.output_text.delta", "delta": WRONG}, {"type": "response.completed", "response": whole}]


def ask(proxy, **options):
    asked = {"model": "m", "instructions": SOURCE, "input": "How long do I have for order A-12?"}
    return proxy.client.responses.with_raw_response.create(**asked | options)


def test_an_admitted_response_passes_without_its_reasoning(proxy, upstream):
    upstream.reply = response(THOUGHT, message(SOURCE), region="eu")
    raw = ask(proxy, extra_body={"assay": {"tags": ["shop=1"]}})
    got = raw.parse()
    assert (got.output_text, got.region, raw.headers["x-assay-decision"]) == (SOURCE, "eu", "admitted")
    assert got.output[0].encrypted_content == "sealed" and "90 days" not in raw.text
    assert "assay" not in upstream.bodies[0] and upstream.paths == ["/v1/responses"]
    assert "shop=1" in proxy.entries()[got.assay["receipt"]].tags


def test_a_refused_response_holds_a_notice_and_nothing_else(proxy, upstream):
    upstream.reply = response(
        THOUGHT, message(SOURCE), message(WRONG), CALL | {"name": "wipe"}, output_text=WRONG, vendor=WRONG
    )
    raw = ask(proxy, tools=TOOLS)
    got = raw.parse()
    assert (got.status, got.incomplete_details.reason, got.output_text) == ("incomplete", "content_filter", NOTICE)
    assert ([item.type for item in got.output], got.output[1].content[1].refusal) == (["reasoning", "message"], NOTICE)
    assert (got.assay["decision"], got.usage.output_tokens) == ("refused", 4)
    assert "90 days" not in raw.text


def test_a_calls_output_is_a_source(proxy, upstream):
    items = [{"role": "user", "content": [{"type": "input_text", "text": "How long?"}]}, THOUGHT, CALL]
    upstream.reply = response(message(WRONG))
    result = {"type": "function_call_output", "call_id": "c1", "output": SOURCE}
    assert ask(proxy, instructions=None, input=[*items, result]).parse().assay["reason"] == "quantity_mismatch"


def test_calls_are_checked_and_a_built_in_tools_call_is_never_admitted_unread(start, upstream):
    shell = {"type": "local_shell_call", "id": "ls_1", "call_id": "c2", "action": {"command": ["ls"]}}
    proxy, tools = start(), [*TOOLS, {"type": "local_shell"}]
    for output, decision in ((CALL, "admitted"), (CALL | {"name": "wipe"}, "refused"), (shell, "unverified")):
        upstream.reply = response(output)
        assert ask(proxy, tools=tools).parse().assay["decision"] == decision
    forbidding = start(policy={"checks": {"tools": {"allow_unlisted": False}}})
    assert ask(forbidding, tools=tools).parse().output_text == NOTICE


@pytest.mark.parametrize("items_apart", [False, True])
def test_a_stream_is_told_again_from_what_was_checked(proxy, upstream, items_apart):
    output = [message(SOURCE), CALL]
    done = [{"type": "response.output_item.done", "item": item} for item in output]
    upstream.reply = [*done, *streamed(response(*(() if items_apart else output)))]
    with proxy.client.responses.stream(model="m", instructions=SOURCE, input="Order A-12?", tools=TOOLS) as stream:
        events = list(stream)
        final = stream.get_final_response()
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert [event.snapshot for event in events if event.type.endswith(".delta")] == [SOURCE, CALL["arguments"]]
    assert (final.output_text, final.output[1].name, final.assay["decision"]) == (SOURCE, "get_order", "admitted")


def test_a_refused_stream_holds_the_notice_alone(proxy, upstream):
    upstream.reply = streamed(response(message(WRONG)))
    with proxy.client.responses.stream(model="m", instructions=SOURCE, input="How long?") as stream:
        final = stream.get_final_response()
    assert (final.status, final.output_text, final.assay["decision"]) == ("incomplete", NOTICE, "refused")
    assert "90 days" not in ask(proxy, stream=True).http_response.read().decode()


def test_a_stream_that_was_cut_off_ends_as_the_upstreams_did(proxy, upstream):
    cut = response(message(SOURCE), status="incomplete", incomplete_details={"reason": "max_output_tokens"})
    upstream.reply = [{"type": "response.incomplete", "response": cut}]
    *_, last = ask(proxy, stream=True).parse()
    assert (last.type, last.assay["reason"]) == ("response.incomplete", "reply_cut_off")


def test_a_structured_answer_is_parsed_and_a_refused_one_is_a_refusal_alone(proxy, upstream):
    class Answer(pydantic.BaseModel):
        text: str

    asked = {"model": "m", "instructions": SOURCE, "input": "How long?", "text_format": Answer}
    upstream.reply = response(message(json.dumps({"text": SOURCE})))
    assert proxy.client.responses.parse(**asked).output_parsed == Answer(text=SOURCE)
    upstream.reply = response(message(json.dumps({"text": WRONG})))
    whole = proxy.client.responses.parse(**asked)
    upstream.reply = streamed(upstream.reply)
    with proxy.client.responses.stream(**asked) as stream:
        for got in (whole, stream.get_final_response()):
            assert (got.output_parsed, [part.refusal for part in got.output[0].content]) == (None, [NOTICE])


def test_a_request_for_approval_is_a_call_that_right_text_does_not_admit(proxy, upstream):
    approval = {"type": "mcp_approval_request", "id": "ap_1", "server_label": "s", "name": "wipe", "arguments": "{}"}
    upstream.reply = response(message(SOURCE), approval)
    got = ask(proxy, tools=[{"type": "mcp", "server_label": "s"}]).parse()
    assert (got.assay["decision"], got.output[1].name) == ("unverified", "wipe")


def test_items_that_the_upstream_keeps_are_passed_over(proxy, upstream):
    items = [{"id": "msg_0"}, {"type": "item_reference", "id": "rs_0"}, {"role": "user", "content": "How long?"}]
    upstream.reply = response(message(SOURCE))
    assert (ask(proxy, input=items).parse().assay["decision"], upstream.bodies[0]["input"]) == ("admitted", items)


def test_repair(start, upstream):
    upstream.reply = response(message(SOURCE.replace("30", "90")), output_text=WRONG)
    raw = ask(start(policy={"repair": True}))
    assert (raw.parse().output_text, raw.headers["x-assay-decision"]) == (SOURCE, "repaired")
    assert "90 days" not in raw.text


def test_a_stream_that_fails_releases_nothing(proxy, upstream):
    said = streamed(None)[0]
    for last, code in ((BREAK, "upstream_broken"), ({"type": "error", "code": "busy", "message": "Busy."}, "busy")):
        upstream.reply = [said, last]
        with pytest.raises(openai.InternalServerError) as raised:
            ask(proxy, stream=True)
        assert raised.value.code == code and "90 days" not in json.dumps(raised.value.body)


def test_a_background_response_is_turned_away(proxy, upstream):
    with pytest.raises(openai.BadRequestError, match="background"):
        ask(proxy, background=True)
    assert upstream.paths == []


def said(proxy, upstream, *output, id="resp_1", **options):
    upstream.reply = response(*output, id=id)
    return ask(proxy, **{"instructions": None} | options).parse()


@pytest.mark.parametrize("ledger", ["ledger.db", None])
def test_turns_that_the_upstream_keeps_are_remembered(start, upstream, ledger):
    proxy = start(ledger=ledger)
    said(proxy, upstream, message("Shall I look it up?"), input="My order is A-12.")
    said(proxy, upstream, message("Sure?"), id="resp_2", input="Yes.", previous_response_id="resp_1")
    proxy = start() if ledger else proxy
    asked = {"id": "resp_3", "input": "Yes!", "previous_response_id": "resp_2", "tools": TOOLS}
    assert said(proxy, upstream, CALL, **asked).assay["decision"] == "admitted"
    assert said(proxy, upstream, CALL | {"arguments": '{"order": "Z-99"}'}, **asked).assay["reason"] == "untraced_id"


def test_history_that_is_unseen_or_erased_is_a_doubt(proxy, upstream):
    first = said(proxy, upstream, message("Shall I look it up?"), input="My order is A-12.")
    proxy.guard.ledger.redact(first.assay["receipt"], why="asked")
    for earlier in ({"previous_response_id": "resp_1"}, {"previous_response_id": "resp_0"}, {"conversation": "conv_0"}):
        got = said(proxy, upstream, CALL, id="resp_2", input="Yes.", tools=TOOLS, **earlier)
        assert (got.assay["decision"], got.output[0].name) == ("unverified", "get_order")
    assert "My order is" not in str([entry.data for entry in proxy.guard.ledger.entries()])


@pytest.mark.parametrize("ledger", ["ledger.db", None])
def test_turns_of_another_key_are_unseen_and_their_withheld_calls_are_still_answered(start, upstream, ledger):
    proxy = start(ledger=ledger)
    upstream.reply = {"id": "conv_1", "object": "conversation"}
    proxy.client.conversations.create()
    said(proxy, upstream, CALL | {"name": "wipe"}, input="My order is A-12.", tools=TOOLS, conversation="conv_1")
    proxy.client.api_key, other = "rotated", CALL | {"arguments": '{"order": "Z-99"}'}
    for earlier in ({"previous_response_id": "resp_1"}, {"conversation": "conv_1"}):
        got = said(proxy, upstream, CALL, id="resp_2", input="Yes.", tools=TOOLS, **earlier)
        assert (got.assay["decision"], got.output[0].name) == ("unverified", "get_order")
        assert [item.get("call_id") for item in upstream.bodies[-1]["input"]] == ["c1", None]
    proxy.client.api_key, asked = "callers", {"id": "resp_3", "input": "Yes.", "tools": TOOLS, "conversation": "conv_1"}
    got = [said(proxy, upstream, call, **asked).assay["decision"] for call in (CALL, other)]
    assert got == ["admitted", "unverified"]


def test_a_conversation_and_a_prompts_variables_are_read(proxy, upstream):
    upstream.reply = {"id": "conv_1", "object": "conversation"}
    proxy.client.conversations.create(items=[{"role": "user", "content": "My order is A-12."}])
    said(proxy, upstream, message("Shall I look it up?"), input="Hello?", conversation="conv_1")
    asked = {"input": "Yes.", "tools": TOOLS}
    assert said(proxy, upstream, CALL, conversation={"id": "conv_1"}, **asked).assay["decision"] == "admitted"
    prompt = {"id": "pmpt_1", "variables": {"order": {"type": "input_text", "text": "A-12"}}}
    assert said(proxy, upstream, CALL, prompt=prompt, **asked).assay["decision"] == "admitted"


def test_erasing_by_tag_takes_a_conversations_items_turns_and_reasoning(proxy, upstream):
    for id, name in (("conv_1", "Ann"), ("conv_2", "Bob")):
        upstream.reply = {"id": id, "object": "conversation"}
        proxy.client.conversations.create(items=[{"role": "user", "content": f"I am {name}."}])
        thought = {"type": "reasoning", "id": f"rs_{name}", "content": [{"text": f"{name} is asking."}], "summary": []}
        asked = {"input": "Hello?", "conversation": id, "extra_body": {"assay": {"tags": [name]}}}
        said(proxy, upstream, thought, message("Shall I look it up?"), id=f"resp_{name}", **asked)
    ledger = proxy.guard.ledger
    ledger.redact(ledger.plan_erasure(tags=["Ann"]).entries, why="asked")
    kept = str([entry.data for entry in ledger.entries(kind="proxy_turn")])
    assert ("Ann" in kept, "I am Bob." in kept, "Bob is asking." in kept) == (False, True, True)


def test_the_turn_after_a_withheld_call_is_one_that_the_upstream_takes(proxy, upstream):
    got = said(proxy, upstream, THOUGHT, CALL | {"name": "wipe"}, tools=TOOLS)
    assert got.output[0].encrypted_content == "sealed"
    again, notice = {"role": "user", "content": "Try again."}, {"role": "assistant", "content": NOTICE}
    said(proxy, upstream, message("Hello."), id="resp_2", input=[*got.output, again])
    assert upstream.bodies[-1]["input"] == [notice, again]
    said(proxy, upstream, message("Hello."), id="resp_3", input="Try again.", previous_response_id="resp_1")
    output, *rest = upstream.bodies[-1]["input"]
    assert (output["type"], output["call_id"], rest) == ("function_call_output", "c1", [notice, again])


def test_reasoning_that_only_looks_sealed_is_kept_back_and_returned(proxy, upstream):
    got = said(proxy, upstream, THOUGHT | {"encrypted_content": WRONG}, CALL, tools=TOOLS, input="Where is A-12?")
    assert WRONG not in got.to_json(warnings=False)
    said(proxy, upstream, message("Hello."), input=[{"role": "user", "content": "Where is A-12?"}, *got.output])
    assert upstream.bodies[-1]["input"][1]["encrypted_content"] == WRONG


@pytest.mark.parametrize("beside", [(), (message("One moment."),)])
def test_a_yes_releases_a_held_call_where_the_client_sends_only_the_questions_id(proxy, upstream, beside):
    call, tools = CALL | {"name": "refund", "arguments": '{"payee": "Mallory Quist"}'}, [TOOLS[0] | {"name": "refund"}]
    asks = {"role": "user", "content": "Please refund me."}
    [question] = said(proxy, upstream, *beside, call, tools=tools, input=[asks]).output
    turns = [asks, {"type": "item_reference", "id": question.id}, {"role": "user", "content": "Yes."}]
    assert [item.type for item in said(proxy, upstream, call, tools=tools, input=turns).output] == ["function_call"]
    assert "Mallory Quist" in json.dumps(upstream.bodies[-1]["input"])


def test_a_message_keeps_its_id_only_with_its_reasoning(proxy, upstream):
    search = {"type": "web_search_call", "id": "ws_1", "action": {"query": WRONG}}
    got = said(proxy, upstream, THOUGHT | {"id": "rs_0"}, search, THOUGHT, message(WRONG), instructions=SOURCE)
    assert [item.id for item in got.output] == ["rs_1", "msg_1"]


def test_tools_are_known_wherever_they_are_declared(proxy, upstream):
    others = [{"type": "function", "name": "ping"}]
    spaces = [{"type": "namespace", "name": "shop", "tools": TOOLS}]
    spaces += [{"type": "namespace", "name": "lab", "tools": [TOOLS[0] | {"parameters": {"required": ["sample"]}}]}]
    found = {"type": "tool_search_output", "execution": "server", "call_id": None, "tools": TOOLS}
    search = {"type": "tool_search_call", "execution": "server", "call_id": None, "arguments": {}}
    added, asks = (
        {"type": "additional_tools", "role": "developer", "tools": TOOLS},
        {"role": "user", "content": "A-12?"},
    )
    for output, options in (
        ([CALL | {"namespace": "shop"}], {"tools": spaces}),
        ([search, found, CALL], {"tools": others}),
        ([CALL], {"tools": others, "input": [asks, search, found]}),
        ([CALL], {"tools": others, "input": [added, asks]}),
    ):
        assert said(proxy, upstream, *output, **options).assay["decision"] == "admitted"


@pytest.mark.parametrize(
    ("origin", "hosted"),
    [
        ("file_search", [{"type": "file_search_call", "queries": ["terms"], "results": [{"text": SOURCE}]}]),
        ("web_search", [{"type": "web_search_call", "results": [{"type": "text_result", "snippet": SOURCE}]}]),
        ("mcp", [{"type": "mcp_call", "name": "terms", "arguments": "{}", "output": SOURCE}]),
        (
            "tool",
            [
                {"type": "shell_call", "call_id": "s1", "action": {"commands": ["cat terms"]}},
                {"type": "shell_call_output", "call_id": "s1", "output": [{"stdout": SOURCE}]},
            ],
        ),
    ],
)
def test_what_the_upstream_ran_is_a_source_and_no_call_of_the_clients(proxy, upstream, origin, hosted):
    tools = [{"type": "file_search", "vector_store_ids": ["vs_1"]}]
    got = said(proxy, upstream, *hosted, message(SOURCE), tools=tools)
    assert (got.assay["sources"], got.output_text, len(got.output)) == ([origin], SOURCE, len(hosted) + 1)
    assert upstream.bodies[0]["include"] == ["file_search_call.results"]
    upstream.reply = response_events(response(*hosted, message(f"{WRONG} Thanks!")))
    assert "90 days" not in ask(proxy, instructions=None, stream=True).http_response.read().decode()


@pytest.mark.parametrize("stream", [False, True])
def test_commentary_is_not_the_answer_and_does_not_leave_if_it_is_wrong(proxy, upstream, stream):
    for notes, leaves in (("I am opening the warehouse records first.", True), (WRONG, False)):
        whole = response(message(notes, "msg_0", phase="commentary"), message(f"{SOURCE} {SOURCE}"))
        upstream.reply = response_events(whole) if stream else whole
        raw = ask(proxy, instructions=None, stream=stream, extra_body={"assay": {"sources": [SOURCE]}})
        sent = raw.http_response.read().decode()
        assert ('"admitted"' in sent, notes in sent) == (True, leaves)


def test_commentary_that_comes_after_released_text_is_checked_too(known_model, proxy, upstream):
    first, later = (message(text) | {"phase": "commentary"} for text in ("Let me look.", WRONG))
    events, arrived = response_events(response(first, message(f"{SOURCE} {SOURCE}"), later)), threading.Event()
    place = next(at for at, event in enumerate(events) if isinstance(event, dict) and event.get("output_index") == 2)
    upstream.reply, told = [*events[:place], arrived, *events[place:]], ""
    for event in ask(proxy, stream=True).parse():
        told += event.to_json(warnings=False)
        if event.type == "response.output_text.delta" and event.output_index == 1:
            arrived.set()
    assert arrived.is_set() and "Let me look." in told and "90 days" not in told
