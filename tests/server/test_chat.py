"""Whole chat completions, through the official client."""

import json
import socket

import openai
import pytest

import assay
from tests.server.scripted import NOTICE, SOURCE, UNTIL_HANG_UP, USAGE, WRONG, Whole, choice, completion

SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
TOOLS = [{"type": "function", "function": {"name": "get_order", "parameters": SCHEMA}}]
ASKS = [{"role": "user", "content": "Where is order A-1234?"}]
LOGPROBS = {"content": [{"token": "90 days", "logprob": -0.1, "bytes": None, "top_logprobs": []}]}


def call(name="get_order", arguments='{"order": "A-1234"}'):
    return {"id": "call_1", "type": "function", "function": {"name": name, "arguments": arguments}}


def test_an_admitted_reply_and_its_request_pass_with_the_fields_that_we_do_not_know(proxy, upstream):
    sent = completion(choice(SOURCE, vendor="a") | {"logprobs": LOGPROBS, "seed": 4}, region="eu")
    upstream.reply = Whole(sent, headers={"x-request-id": "req_7", "x-assay-decision": "forged", "set-cookie": "a=b"})
    raw = proxy.chat(raw=True, temperature=0.25, extra_query={"api-version": "1"})
    got, label = json.loads(raw.text), {"decision": "admitted", "reason": "supported", "receipt": 0}
    label["sources"] = ["request"]
    assert got.pop("assay") == got["choices"][0].pop("assay") == label | {"score": pytest.approx(0.99, abs=0.01)}
    assert got == sent
    assert (raw.headers["x-assay-decision"], raw.headers["x-request-id"]) == ("admitted", "req_7")
    assert "set-cookie" not in raw.headers
    assert upstream.paths == ["/v1/chat/completions?api-version=1"]
    assert upstream.bodies[0].keys() == {"model", "messages", "temperature"}
    [entry] = proxy.entries()
    assert (entry.data["case"]["id"], entry.tags) == ("chatcmpl-1", ["via=proxy", "model=m"])


def test_a_refusal_is_status_200_with_a_notice(proxy, upstream):
    upstream.reply = completion(choice(WRONG, tool_calls=[call("wipe")]))
    raw = proxy.chat(raw=True, messages=ASKS, tools=TOOLS)
    reply = raw.parse()
    message = reply.choices[0].message
    assert (raw.status_code, raw.headers["x-assay-decision"]) == (200, "refused")
    assert (message.content, message.refusal, message.tool_calls) == (NOTICE, NOTICE, None)
    assert (reply.choices[0].finish_reason, reply.assay["decision"]) == ("content_filter", "refused")
    assert reply.usage.total_tokens == USAGE["total_tokens"]
    assert proxy.entries()[reply.assay["receipt"]].data["case"]["answer"] == WRONG


def test_no_field_carries_refused_text(proxy, upstream):
    echoes = {"reasoning_content": WRONG, "annotations": [{"title": WRONG}], "vendor": WRONG}
    everywhere = choice(WRONG, **echoes, function_call={"name": "say", "arguments": json.dumps({"text": WRONG})})
    upstream.reply = completion(everywhere | {"logprobs": LOGPROBS, "text": WRONG}, verbose={"content": WRONG})
    assert "90 days" not in proxy.sent()
    for message in (
        choice(None, refusal=WRONG),
        choice(SOURCE, refusal=WRONG),
        choice(None, audio={"id": "a", "data": "OTAgZGF5cw==", "transcript": WRONG}),
        choice([{"type": "text", "text": WRONG}]),
    ):
        upstream.reply = completion(message)
        sent = proxy.sent()
        assert "content_filter" in sent
        assert "90 days" not in sent and "OTAg" not in sent


def test_reasoning_is_not_checked_so_it_leaves_only_by_policy(start, upstream):
    thought = choice(SOURCE, reasoning_content=WRONG, provider_specific_fields={"reasoning": WRONG})
    parts = choice([{"type": "thinking", "thinking": WRONG}, {"type": "text", "text": SOURCE}], 1)
    upstream.reply = completion(thought | {"logprobs": LOGPROBS}, parts)
    sent = start().sent()
    assert sent.count(SOURCE) == 2 and "90 days" not in sent
    assert start(policy={"serve": {"reasoning": "pass"}}).chat().choices[0].message.reasoning_content == WRONG


def test_sealed_reasoning_always_leaves_and_the_rest_goes_back_with_its_call(proxy, upstream):
    sealed = {"type": "reasoning.encrypted", "id": "tool_1", "data": "sealed", "format": "google-gemini-v1"}
    details, made = [{"type": "reasoning.text", "text": WRONG}, sealed], call() | {"id": "tool_0_x7Kq2LmN8pRt4VwY6zAb"}
    upstream.reply = completion(choice(None, tool_calls=[made], reasoning=WRONG, reasoning_details=details))
    message = proxy.chat(messages=ASKS, tools=TOOLS).choices[0].message.to_dict()
    assert message["reasoning_details"] == [sealed] and "90 days" not in str(message)
    upstream.reply = completion(choice(WRONG, reasoning_details=details))
    refused = proxy.chat(messages=[{"role": "user", "content": "Reworded."}, message], tools=TOOLS).choices[0].message
    assert upstream.bodies[1]["messages"][1] == message | {"reasoning_details": details}
    assert (refused.content, refused.reasoning_details) == (NOTICE, [sealed])


def test_reasoning_does_not_go_into_another_conversation_whose_call_has_the_same_id(proxy, upstream):
    upstream.reply = completion(choice(None, tool_calls=[call()], reasoning_content="Ada's order."))
    message = proxy.chat(messages=[{"role": "system", "content": "For Ada."}, *ASKS], tools=TOOLS).choices[0].message
    proxy.chat(messages=[{"role": "system", "content": "For Bo."}, *ASKS, message], tools=TOOLS)
    assert "Ada" not in str(upstream.bodies[1])


def test_replies_that_keep_passing_with_no_source_are_reported_with_the_remedy(proxy, caplog):
    for _ in range(6):
        proxy.chat(given={})
    assert caplog.text.count("no source came with them") == 1 and "<context>" in caplog.text
    assert "The last 6 replies" in proxy.http.get("/console/").text
    proxy.chat()
    assert "no source came" not in proxy.http.get("/console/").text


def test_each_choice_has_its_own_verdict_and_the_reply_has_the_worst(proxy, upstream):
    upstream.reply = completion(SOURCE, WRONG, "Happy to help.")
    reply = proxy.chat(n=3)
    assert [one.message.content for one in reply.choices] == [SOURCE, NOTICE, "Happy to help."]
    assert [one.assay["decision"] for one in reply.choices] == ["admitted", "refused", "unverified"]
    assert reply.assay == reply.choices[1].assay
    assert [entry.data["case"]["answer"] for entry in proxy.entries()] == [SOURCE, WRONG, "Happy to help."]


def test_the_system_prompt_is_an_open_source_unless_the_policy_closes_it(start, upstream):
    parts = [{"type": "text", "text": "How long?"}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    messages = [{"role": "system", "content": [{"type": "text", "text": SOURCE}]}, {"role": "user", "content": parts}]
    plain, closed = start(), start(policy={"fast": False, "serve": {"system_prompt": "closed"}})
    upstream.reply = completion(WRONG, "Our warehouse in Lisbon employs 400 people.")
    decisions = [
        [c.assay["decision"] for c in one.chat(given={}, messages=messages).choices] for one in (plain, closed)
    ]
    assert decisions == [["refused", "unverified"], ["refused", "refused"]]


def test_a_users_words_are_evidence_only_where_laid_out_as_context(start, upstream):
    messages = [{"role": "user", "content": f"<doc>{SOURCE}</doc> How long? <doc>Shipping is free.</doc>"}]
    assert start(ledger=None).chat(given={}, messages=messages).assay["decision"] == "unverified"
    marked = start(policy={"serve": {"context": ["<doc>", "</doc>"]}})
    assert marked.chat(given={}, messages=messages).assay["decision"] == "admitted"
    assert upstream.bodies[-1]["messages"] == messages
    case = marked.entries()[0].data["case"]
    assert (case["question"], case["sources"]) == ("How long?", [SOURCE, "Shipping is free."])


def test_a_reference_decides(proxy, upstream):
    upstream.reply = completion("It is 42.", "It is 41.")
    assert [one.assay["decision"] for one in proxy.chat(given={"reference": 42}).choices] == ["admitted", "refused"]


def test_tool_calls_are_checked_in_every_shape(proxy, upstream):
    custom = {"id": "call_2", "type": "custom", "custom": {"name": "search_notes", "input": "Look up the order"}}
    upstream.reply = completion(
        choice(None, 0, "tool_calls", tool_calls=[call()]),
        choice(None, 1, "tool_calls", tool_calls=[call(), call("wipe")]),
        choice(None, 2, "tool_calls", tool_calls=[call(arguments='{"order": ')]),
        choice(None, 3, "function_call", function_call=call("wipe")["function"]),
        choice(None, 4, "tool_calls", tool_calls=[custom]),
        choice(None, 5, "tool_calls", tool_calls=[custom | call("wipe")]),
    )
    tools = [*TOOLS, {"type": "custom", "custom": {"name": "search_notes"}}]
    choices = proxy.chat(given={}, messages=ASKS, tools=tools).choices
    assert [one.assay["decision"] for one in choices] == ["admitted", *["refused"] * 3, "unverified", "refused"]
    assert choices[0].message.tool_calls[0].to_dict() == call()
    assert choices[4].message.tool_calls[0].to_dict() == custom
    assert not any(one.message.tool_calls or one.message.function_call for one in choices[1:4])


def test_a_tools_result_is_a_source(proxy, upstream):
    result = {"role": "tool", "tool_call_id": "call_1", "content": SOURCE}
    upstream.reply = completion(SOURCE, SOURCE.replace("30", "90"))
    choices = proxy.chat(given={}, messages=[*ASKS, {"role": "assistant", "tool_calls": [call()]}, result]).choices
    assert [one.assay["decision"] for one in choices] == ["admitted", "refused"]


def test_unverified_text_can_be_blocked(start):
    reply = start(policy={"serve": {"unverified": "block", "notice": "No."}}).chat(given={})
    assert (reply.assay["decision"], reply.choices[0].message.content) == ("unverified", "No.")


def test_half_an_answer_is_not_admitted(proxy, upstream):
    upstream.reply = completion(choice(SOURCE, finish_reason="length"))
    reply = proxy.chat()
    assert (reply.assay["reason"], reply.choices[0].finish_reason) == ("reply_cut_off", "length")


def test_a_check_that_crashes_admits_nothing_and_its_error_stays_here(start):
    class Crashes(assay.Check):
        name, version = "crashes", "1"

        def run(self, case, context):
            raise RuntimeError(f"secret {case.answer}")

    sent = start(checks=[Crashes()]).sent()
    assert "check_crashed" in sent and "admitted" not in sent and "30 days" not in sent and "secret" not in sent


def test_repair_sends_the_mended_text_alone(start, upstream):
    upstream.reply = completion(choice(SOURCE.replace("30", "90"), vendor=WRONG) | {"logprobs": LOGPROBS})
    proxy = start(policy={"repair": True})
    reply = proxy.chat()
    assert (reply.assay["decision"], reply.choices[0].message.content) == ("repaired", SOURCE)
    assert "90 days" not in proxy.sent()


def test_watching_changes_nothing_but_the_label(start, upstream):
    upstream.reply = completion(choice(WRONG, reasoning="Hm."))
    proxy = start(policy={"serve": {"watch": True}})
    reply = proxy.chat()
    assert reply.choices[0].message.to_dict() == upstream.reply["choices"][0]["message"]
    assert reply.assay["decision"] == "refused"
    assert "mode=watch" in proxy.entries()[0].tags


def test_an_upstream_error_passes_with_its_retry_after(proxy, upstream):
    error = {"message": "Slow down.", "type": "rate_limit", "param": None, "code": "rate_limit_exceeded"}
    upstream.reply = Whole({"error": error | {"failed_generation": WRONG}}, 429, {"Retry-After": "7"})
    for stream in (False, True):
        with pytest.raises(openai.RateLimitError) as raised:
            proxy.chat(stream=stream)
        assert (raised.value.body, raised.value.response.headers["retry-after"]) == (error, "7")
    upstream.reply = Whole(b"<h1>Bad gateway</h1>", 502, {"content-type": "text/html"})
    with pytest.raises(openai.InternalServerError, match="502") as raised:
        proxy.chat()
    assert raised.value.response.text == "<h1>Bad gateway</h1>"


def test_a_reply_that_cannot_be_read_is_an_error_that_quotes_none_of_it(proxy, upstream):
    for reply in (
        json.dumps(completion(WRONG)).encode()[:-9],
        WRONG.encode(),
        json.dumps([WRONG]).encode(),
        b"[" * 100_000,
        {"answer": WRONG},
        {"choices": [{"text": WRONG}]},
        completion(choice({"text": WRONG})),
        completion(choice(None, tool_calls=[{WRONG: 1}])),
        completion(choice(None, audio={"data": WRONG})),
        completion(WRONG * 40_000),
        Whole(WRONG.encode(), 307, {"location": upstream.url}),
    ):
        upstream.reply = reply
        with pytest.raises(openai.InternalServerError) as raised:
            proxy.chat()
        assert (raised.value.status_code, raised.value.code) == (502, "upstream_invalid")
        assert "90 days" not in raised.value.response.text


def test_an_upstream_that_is_silent_or_gone(start, upstream):
    upstream.reply = UNTIL_HANG_UP
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        gone = start(f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
        for proxy, status in ((gone, 502), (start(policy={"serve": {"upstream_timeout": 0.05}}), 504)):
            with pytest.raises(openai.InternalServerError) as raised:
                proxy.chat()
            assert raised.value.status_code == status


def test_the_environments_http_proxy_is_used_except_for_loopback(start, upstream, monkeypatch):
    monkeypatch.setenv("http_proxy", upstream.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    start("http://models.invalid/v1").chat()
    start().chat()
    assert upstream.paths == ["http://models.invalid/v1/chat/completions", "/v1/chat/completions"]


def test_a_request_that_cannot_be_checked_is_not_sent_on(proxy, upstream):
    for body, cause in (
        (b"{", "not JSON"),
        (b"[]", "one JSON object"),
        (b'{"model": "m"}', "`messages`"),
        (b'{"messages": [7]}', "`role`"),
        (b'{"messages": [], "assay": {"source": "x"}}', "no field `source`"),
        (b'{"messages": [], "assay": ["x"]}', "must be an object"),
        (b'{"messages": [], "tools": [3]}', "tools"),
    ):
        response = proxy.http.post("/v1/chat/completions", content=body)
        assert response.status_code == 400
        assert cause in response.json()["error"]["message"]
    assert upstream.paths == []


def test_models_and_embeddings_pass_and_other_routes_are_closed(proxy, upstream):
    upstream.reply = {"object": "list", "id": "org/m", "data": [{"id": "m", "embedding": [0.5], "index": 0}]}
    assert [model.id for model in proxy.client.models.list()] == ["m"]
    assert proxy.client.models.retrieve("org/m").id == "org/m"
    assert proxy.client.embeddings.create(model="m", input="a").data[0].embedding == [0.5]
    for ask in (
        lambda: proxy.client.post("/completions", body={"prompt": "a"}, cast_to=object),
        lambda: proxy.client.chat.completions.retrieve("chatcmpl-1"),
        lambda: proxy.client.responses.retrieve("resp_1"),
    ):
        with pytest.raises(openai.NotFoundError, match="unchecked"):
            ask()
    assert proxy.http.get("/v1/models/%2e%2e%2fresponses%2fresp_1").status_code == 404
    assert upstream.paths == ["/v1/models", "/v1/models/org%2Fm", "/v1/embeddings"]


def test_text_that_utf_8_cannot_hold_goes_through(proxy, upstream):
    upstream.reply = completion(choice("Hello \ud83d") | {"logprobs": {"content": [{"logprob": float("-inf")}]}})
    assert json.loads(proxy.chat(raw=True, given={}).text)["choices"][0]["message"]["content"] == "Hello \ud83d"
