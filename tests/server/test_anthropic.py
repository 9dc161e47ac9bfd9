"""What only Anthropic's Messages API has, through the official client."""

import anthropic
import pytest

from assay.repair import Endpoint
from assay.server.access import Role
from tests.server.scripted import NOTICE, SOURCE, WRONG
from tests.server.vendors import VENDORS, message, message_events

ASKS = {"role": "user", "content": "How long do I have?"}
THINKING = {"type": "thinking", "thinking": WRONG, "signature": "c2lnbmVk" * 30}
SEALED = {"type": "redacted_thinking", "data": "sealed"}
both_ways = pytest.mark.parametrize("stream", [False, True])


def ask(proxy, upstream, whole, turns=(ASKS,), *, system="Be brief.", stream=False):
    upstream.reply = message_events(whole) if stream else whole
    return VENDORS["anthropic"].ask(proxy, system, list(turns), stream=stream)


@both_ways
def test_documents_are_sources_and_citations_stay_with_their_blocks(proxy, upstream, stream):
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": SOURCE}}
    turns = [{"role": "user", "content": [document, {"type": "text", "text": "How long?"}]}]
    citation = {"type": "char_location", "cited_text": SOURCE, "document_index": 0}
    blocks = ["Unused items can be ", {"type": "text", "text": "returned within 30 days", "citations": [citation]}]
    got = ask(proxy, upstream, message(*blocks, f". {SOURCE}"), turns, stream=stream)
    assert (got.text, got.label["decision"]) == (f"{SOURCE} {SOURCE}", "admitted")
    assert got.label["sources"] == ["system", "document"]
    assert [bool(block.citations) for block in got.turn[0]["content"]] == [False, True, False]
    assert ask(proxy, upstream, message("You have 90 ", "days to return it."), turns, stream=stream).text == NOTICE


@both_ways
def test_a_web_search_is_checked_by_what_it_quotes(proxy, upstream, stream):
    search = {"type": "server_tool_use", "id": "srv_1", "name": "web_search", "input": {"query": "terms"}}
    pages = [{"type": "web_search_result", "url": "https://shop.test", "title": "Terms", "encrypted_content": "abc"}]
    found = {"type": "web_search_tool_result", "tool_use_id": "srv_1", "content": pages}
    cited = {"type": "text", "citations": [{"type": "web_search_result_location", "cited_text": SOURCE}]}
    got = ask(proxy, upstream, message("Happy to help.", search, found, cited | {"text": f"{SOURCE} "}), stream=stream)
    assert (got.label["decision"], got.label["sources"], got.calls) == ("admitted", ["system", "citation"], [])
    assert got.turn[0]["content"][1].input == {"query": "terms"}
    assert ask(proxy, upstream, message(search, found, cited | {"text": WRONG}), stream=stream).text == NOTICE


@both_ways
@pytest.mark.parametrize("text", [SOURCE, WRONG])
def test_signed_thinking_goes_back_unmodified_and_in_order(proxy, upstream, stream, text):
    got = ask(proxy, upstream, message(THINKING, SEALED, text), system=SOURCE, stream=stream)
    assert [block.to_dict() for block in got.turn[0]["content"][:2]] == [THINKING | {"thinking": ""}, SEALED]
    upstream.reply = {"input_tokens": 7}
    turns = [ASKS, *got.turn, ASKS]
    assert proxy.anthropic.messages.count_tokens(model="m", messages=turns).input_tokens == 7
    ask(proxy, upstream, message(SOURCE), turns)
    assert upstream.paths[1] == "/v1/messages/count_tokens"
    assert [body["messages"][1]["content"][:2] for body in upstream.bodies[1:]] == [[THINKING, SEALED]] * 2


def test_a_paused_turn_passes_but_is_not_admitted(proxy, upstream):
    upstream.reply = message(SOURCE, stop_reason="pause_turn")
    got = proxy.anthropic.messages.create(model="m", max_tokens=9, system=SOURCE, messages=[ASKS])
    assert (got.stop_reason, got.content[0].text, got.assay["reason"]) == ("pause_turn", SOURCE, "reply_cut_off")


def test_it_serves_as_a_chat_model(upstream, monkeypatch):
    monkeypatch.setenv("KEY", "sk-ant")
    upstream.reply = message(THINKING, SOURCE)
    model = Endpoint("m", base_url=upstream.url.replace("/v1", "/anthropic"), api_key_env="KEY")
    reply = model.complete([{"role": "system", "content": "Be brief."}, ASKS], max_tokens=9, seed=1)
    assert (reply.text, reply.status, reply.input_tokens, reply.output_tokens) == (SOURCE, "ok", 3, 4)
    assert upstream.bodies == [{"model": "m", "messages": [ASKS], "max_tokens": 9, "system": "Be brief."}]
    [headers] = upstream.headers
    assert (upstream.paths, headers["x-api-key"]) == (["/anthropic/v1/messages"], "sk-ant")
    assert "authorization" not in headers


def test_the_key_may_come_as_x_api_key(start, upstream):
    upstream.reply, http = message(SOURCE), start(keys={Role.CALL: "callers"}).http
    statuses = [
        http.post("/v1/messages", json={"messages": [ASKS]}, headers={"x-api-key": key}).status_code
        for key in ("callers", "another")
    ]
    assert (statuses, "x-api-key" in upstream.headers[0]) == ([200, 401], False)


def test_errors_are_in_anthropics_shape(proxy, upstream):
    overloaded = {"type": "overloaded_error", "message": "Overloaded"}
    upstream.reply = [*message_events(message(f"{SOURCE} You"))[:-3], {"type": "error", "error": overloaded}]
    with pytest.raises(anthropic.APIStatusError) as raised:
        list(VENDORS["anthropic"].texts(proxy, SOURCE, [ASKS]))
    assert raised.value.body["type"] == "error" and raised.value.body["error"].items() >= overloaded.items()
    with pytest.raises(anthropic.NotFoundError) as raised:
        proxy.anthropic.messages.batches.list()
    assert (raised.value.body["type"], raised.value.body["error"]["type"]) == ("error", "not_found_error")
