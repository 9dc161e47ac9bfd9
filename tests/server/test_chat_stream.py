"""Streamed chat completions, through the official client."""

import json
import socket
import threading

import httpx
import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.wire.openai_chat import joined
from tests.server.scripted import (
    BREAK,
    DONE,
    NOTICE,
    PATIENCE,
    SOURCE,
    UNTIL_HANG_UP,
    USAGE,
    WRONG,
    chunk,
    completion,
    encoded,
    ending,
    text_of,
    words,
)

TOOLS = [{"type": "function", "function": {"name": "get_order", "parameters": {"type": "object"}}}]
ASKS = [{"role": "user", "content": "Where is order A-1234?"}]
LOGPROBS = {"logprobs": {"content": [{"token": "90 days", "logprob": -0.1, "bytes": None, "top_logprobs": []}]}}

pytestmark = pytest.mark.usefixtures("known_model")


def until(stream, text):
    """The chunks up to the one that completes the text."""
    seen = []
    while text_of(seen) != text:
        seen.append(next(stream))
    return seen


def calling(name):
    opening = {"index": 0, "id": "call_1", "type": "function", "function": {"name": name, "arguments": ""}}
    pieces = [opening, *({"index": 0, "function": {"arguments": part}} for part in ('{"order": ', '"A-1234"}'))]
    return [*(chunk(tool_calls=[piece]) for piece in pieces), *ending("tool_calls")]


def test_the_first_sentence_goes_early_and_no_part_of_the_second_ever_does(proxy, upstream):
    first_arrived = threading.Event()
    upstream.reply = [*words("Happy to help."), first_arrived, *words(f" {WRONG}"), *ending()]
    stream = proxy.chat(stream=True)
    chunks = until(stream, "Happy to help.")
    first_arrived.set()
    chunks += stream
    assert text_of(chunks) == f"Happy to help.\n\n{NOTICE}"
    assert [one.choices[0].delta.refusal for one in chunks if one.choices[0].delta.refusal] == [NOTICE]
    assert (chunks[-1].choices[0].finish_reason, chunks[-1].assay["decision"]) == ("content_filter", "refused")
    assert [entry.data["case"]["answer"] for entry in proxy.entries()] == [f"Happy to help. {WRONG}"]


def test_events_may_be_cut_at_any_byte_and_written_in_any_lawful_way(proxy, upstream):
    text = f"I’m happy to help. {SOURCE}\n"
    events = b": ping\r\n\r\n" + b"".join(map(encoded, [*words(text), *ending()]))
    events = events.replace(b"\n\n", b"\r\n\r\n").replace(b"data: {", b"event: x\ndata:{\ndata: ")
    upstream.reply = [events[place : place + 7] for place in range(0, len(events), 7)]
    chunks = list(proxy.chat(stream=True))
    assert (text_of(chunks), chunks[-1].assay["decision"]) == (text, "admitted")


def test_usage_logprobs_and_fields_that_we_do_not_know_arrive_with_the_end(proxy, upstream):
    usage = chunk() | {"choices": [], "usage": USAGE}
    first = chunk(SOURCE, beside=LOGPROBS | {"seed": 4}, vendor="a") | {"region": "eu"}
    upstream.reply = [chunk() | {"id": "", "choices": []}, first, chunk(finish_reason="stop"), usage, DONE]
    *_, rest, finish, last = proxy.chat(stream=True, stream_options={"include_usage": True})
    assert (rest.choices[0].delta.vendor, rest.choices[0].seed, finish.region) == ("a", 4, "eu")
    assert rest.choices[0].logprobs.content[0].token == "90 days"
    assert (last.id, last.choices, last.usage.to_dict(), finish.usage) == ("chatcmpl-1", [], USAGE, None)


def test_no_field_of_a_stream_carries_refused_text(proxy, upstream):
    echoes = {"reasoning_content": WRONG, "annotations": [{"title": WRONG}], "vendor": WRONG}
    everywhere = chunk("Happy to help. ", beside=LOGPROBS | {"text": WRONG}, **echoes) | {"verbose": WRONG}
    for said in (
        [everywhere, chunk(WRONG), chunk(function_call={"name": "say", "arguments": WRONG})],
        [chunk(refusal=WRONG)],
        [chunk(audio={"transcript": WRONG}), chunk(audio={"data": "90 days"})],
        [chunk(SOURCE), chunk(finish_reason="stop"), chunk(f" {WRONG}")],
    ):
        upstream.reply = [*said, *ending()]
        sent = proxy.sent(stream=True)
        assert "content_filter" in sent and "90 days" not in sent
    upstream.reply = [chunk(reasoning=WRONG, beside=LOGPROBS), chunk(SOURCE), *ending()]
    sent = proxy.sent(stream=True)
    assert "admitted" in sent and "90 days" not in sent


def test_choices_are_gathered_by_their_index(proxy, upstream):
    both = chunk() | {"choices": chunk("Happy to help. ", index=1)["choices"] + chunk("Unused items ")["choices"]}
    rest = [chunk(WRONG, index=1, finish_reason="stop"), chunk(SOURCE.removeprefix("Unused items "))]
    upstream.reply = [both, *rest, *ending()]
    chunks = list(proxy.chat(stream=True, n=2))
    assert (text_of(chunks, 0), text_of(chunks, 1)) == (SOURCE, f"Happy to help.\n\n{NOTICE}")
    finishes = [(one.index, one.finish_reason) for each in chunks for one in each.choices if one.finish_reason]
    assert finishes == [(0, "stop"), (1, "content_filter")]
    assert len(proxy.entries()) == 2


def test_the_clients_own_helper_assembles_a_tool_call_and_a_refused_one_never_arrives(proxy, upstream):
    upstream.reply = [chunk("Let me check. "), *calling("get_order")]
    with proxy.client.chat.completions.stream(model="m", messages=ASKS, tools=TOOLS) as stream:
        [final] = stream.get_final_completion().choices
    [made] = final.message.tool_calls
    assert (final.message.role, final.message.content) == ("assistant", "Let me check. ")
    assert (made.id, made.function.name, made.function.arguments) == ("call_1", "get_order", '{"order": "A-1234"}')
    upstream.reply = calling("wipe")
    sent = proxy.sent(stream=True, messages=ASKS, tools=TOOLS)
    assert "unknown_tool" in sent and "wipe" not in sent and "A-1234" not in sent


@given(st.lists(st.lists(st.text(max_size=3), max_size=4), min_size=1, max_size=4), st.sampled_from(["own", 0, None]))
def test_calls_are_joined_however_a_server_numbers_them(arguments, numbering):
    pieces = []
    for n, parts in enumerate(arguments):
        index = {"index": n if numbering == "own" else numbering}
        pieces += [index | {"id": f"c{n}", "function": {"name": "f", "arguments": ""}}]
        pieces += [index | {"function": {"arguments": part}} for part in parts]
    assert joined([{"tool_calls": [piece]} for piece in pieces])["tool_calls"] == [
        {"index": n, "id": f"c{n}", "function": {"name": "f", "arguments": "".join(parts)}}
        for n, parts in enumerate(arguments)
    ]


def test_an_answer_with_a_reference_is_held_whole(proxy, upstream):
    upstream.reply = [*words("Happy to help. It is 41."), *ending()]
    assert text_of(proxy.chat(stream=True, given={"reference": "42"})) == NOTICE


def test_repair_holds_the_stream_whole(start, upstream):
    upstream.reply = [*words(f"Happy to help. {SOURCE.replace('30', '90')}"), *ending()]
    chunks = list(start(policy={"repair": True}).chat(stream=True))
    assert [one.choices[0].delta.content for one in chunks] == [None, f"Happy to help. {SOURCE}", None]
    assert chunks[-1].assay["decision"] == "repaired"


def test_watching_holds_nothing_back(start, upstream):
    arrived = threading.Event()
    upstream.reply = [*words("You have 90"), arrived, chunk(" days to return it.", finish_reason="stop"), DONE]
    stream = start(policy={"serve": {"watch": True}}).chat(stream=True)
    chunks = until(stream, "You have 90")
    arrived.set()
    chunks += stream
    assert text_of(chunks) == WRONG
    assert (chunks[-1].choices[0].finish_reason, chunks[-1].assay["decision"]) == ("stop", "refused")


def test_watching_records_the_calls_that_left_before_a_break(start, upstream):
    nameless = chunk(tool_calls=[{"index": 1, "id": "call_2"}])
    upstream.reply = [chunk("Let me check. "), *calling("get_order")[:2], nameless, BREAK]
    proxy = start(policy={"serve": {"watch": True}})
    assert "upstream_broken" in proxy.sent(stream=True, messages=ASKS, tools=TOOLS)
    [case] = [entry.data["case"] for entry in proxy.entries()]
    assert case["answer"] == "Let me check. "
    assert case["tool_calls"] == [{"name": "get_order", "arguments": '{"order": ', "id": "call_1"}]


@pytest.mark.parametrize(
    ("last", "code"),
    [
        ([BREAK], "upstream_broken"),
        ([], "upstream_broken"),
        ([b'data: {"choices": [{"delta": {"content": "90 days\n\n'], "upstream_invalid"),
        ([{"error": {"message": "Overloaded.", "code": "busy", "failed_generation": WRONG}}], "busy"),
    ],
)
def test_a_stream_that_fails_ends_in_an_error_and_what_left_is_recorded(proxy, upstream, last, code):
    upstream.reply = [*words(f"{SOURCE} You have 90 days"), *last]
    stream = proxy.chat(stream=True)
    until(stream, SOURCE)
    with pytest.raises(openai.APIError) as raised:
        next(stream)
    assert raised.value.code == code and "90 days" not in json.dumps(raised.value.body)
    [entry] = proxy.entries()
    assert (entry.data["case"]["answer"], entry.data["verdict"]["decision"]) == (SOURCE, "unverified")
    assert "stopped_by=upstream" in entry.tags


@pytest.mark.parametrize("last", [[DONE], [chunk(finish_reason="stop")], [*ending(), BREAK]])
def test_a_stream_is_whole_once_it_has_said_so_in_either_way(proxy, upstream, last):
    upstream.reply = [*words(f"{SOURCE} {SOURCE}"), *last]
    chunks = list(proxy.chat(stream=True))
    assert (text_of(chunks), chunks[-1].choices[0].finish_reason) == (f"{SOURCE} {SOURCE}", "stop")


def test_a_stall_ends_in_an_error(start, upstream):
    upstream.reply = [chunk("You have 90 days"), UNTIL_HANG_UP]
    with pytest.raises(openai.APIError) as raised:
        list(start(policy={"serve": {"upstream_timeout": 0.3}}).chat(stream=True))
    assert raised.value.code == "upstream_timeout"


def test_a_whole_reply_in_place_of_a_stream_is_not_relayed(proxy, upstream):
    upstream.reply = completion(WRONG)
    with pytest.raises(openai.InternalServerError) as raised:
        proxy.chat(stream=True)
    assert raised.value.code == "upstream_invalid" and "90 days" not in raised.value.response.text


def test_a_client_that_hangs_up_cancels_the_upstream_and_what_left_is_recorded(proxy, upstream):
    upstream.reply = [*words(f"{SOURCE} You have"), UNTIL_HANG_UP]
    with proxy.chat(stream=True) as stream:
        until(stream, SOURCE)
    assert upstream.hung_up.wait(PATIENCE)
    [entry] = proxy.entries()
    assert (entry.data["case"]["answer"], entry.data["verdict"]["reason"]) == (SOURCE, "reply_failed")
    assert "stopped_by=client" in entry.tags


def test_a_client_that_gives_up_on_a_whole_reply_cancels_the_upstream(proxy, upstream):
    upstream.reply = UNTIL_HANG_UP
    body = b'{"messages": []}'
    address = httpx.URL(proxy.url)
    with socket.create_connection((address.host, address.port)) as client:
        client.sendall(b"POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\ncontent-length: 16\r\n\r\n" + body)
        assert upstream.asked.wait(PATIENCE)
    assert upstream.hung_up.wait(PATIENCE)


def test_a_stream_that_outlasts_the_drain_is_still_recorded(start, upstream, monkeypatch):
    monkeypatch.setattr("assay.server.listen._SECONDS_TO_DRAIN", 0.01)
    upstream.reply = [*words(f"{SOURCE} You have"), UNTIL_HANG_UP]
    proxy = start()
    body = {"messages": [{"role": "system", "content": SOURCE}], "stream": True}
    with httpx.stream("POST", f"{proxy.url}/v1/chat/completions", json=body, timeout=PATIENCE) as response:
        lines = response.iter_lines()
        assert any(SOURCE in line for line in lines)
        assert [entry.data["case"]["answer"] for entry in proxy.entries()] == [SOURCE]
