"""What holds for every protocol, whole and streamed, through its official client."""

import json
import threading

import pytest

import assay
from assay.audit.replay import replay, replayers
from assay.server.access import CREDENTIALS, Role
from tests.fake_judge import reply_to, ruling
from tests.server.scripted import BREAK, NOTICE, PATIENCE, SOURCE, UNTIL_HANG_UP, Whole, metrics
from tests.server.vendors import TOOL_NAMES, VENDORS

pytestmark = pytest.mark.parametrize("vendor", VENDORS.values(), ids=VENDORS)
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])

ASKS = [{"role": "user", "content": "How long do I have to return order A-1234?"}]
WRONG = SOURCE.replace("30", "90")
LOOK_UP = ("get_order", {"order": "A-1234"})
THOUGHT = "The secret margin is large."


def cut_before(events, word):
    return next(place for place, event in enumerate(events) if isinstance(event, dict) and word in json.dumps(event))


def read_until(texts, wanted):
    text = ""
    while text != wanted:
        text += next(texts)


@both_ways
def test_right_text_and_calls_pass_and_wrong_ones_give_way_to_a_notice(proxy, upstream, vendor, stream):
    def ask(*said, **options):
        upstream.reply = vendor.reply(*said, stream=stream, **options)
        return vendor.ask(proxy, SOURCE, ASKS, stream=stream, tools=TOOL_NAMES)

    got = ask(f"{SOURCE} {SOURCE}", LOOK_UP)
    assert (got.text, got.calls, got.is_refusal) == (f"{SOURCE} {SOURCE}", [LOOK_UP], False)
    assert (got.label["decision"], got.label["sources"], upstream.paths) == ("admitted", ["system"], [vendor.path])
    for said in ((WRONG,), ("", ("wipe", {}))):
        got = ask(*said)
        assert (got.text, got.calls, got.is_refusal, got.label["decision"]) == (NOTICE, [], True, "refused")
    got = ask(SOURCE, cut_off=True)
    assert (got.text, got.label["reason"]) == (SOURCE, "reply_cut_off")
    got = ask(WRONG, LOOK_UP)
    assert (got.text, got.calls, got.is_refusal, got.label["decision"]) == ("", [LOOK_UP], False, "refused")
    assert len(proxy.entries()) == 5


@both_ways
def test_a_doubted_call_that_acts_comes_back_as_a_question_and_a_read_passes(proxy, upstream, vendor, stream):
    turns, arguments = [{"role": "user", "content": "Please refund order A-1234."}], {"payee": "Mallory Quist"}
    upstream.reply = vendor.reply("", ("refund", {"order": "A-1234"} | arguments), stream=stream)
    got = vendor.ask(proxy, "Be brief.", turns, stream=stream, tools=TOOL_NAMES)
    assert (got.calls, got.is_refusal, got.label["decision"]) == ([], False, "unverified")
    assert "Mallory Quist" in got.text and got.text.endswith("?")
    agreed = [*turns, *got.turn, {"role": "user", "content": "Yes."}]
    assert [name for name, _ in vendor.ask(proxy, "Be brief.", agreed, stream=stream, tools=TOOL_NAMES).calls] == [
        "refund"
    ]
    upstream.reply = vendor.reply("", ("get_order", arguments), stream=stream)
    assert vendor.ask(proxy, "Be brief.", turns, stream=stream, tools=TOOL_NAMES).calls == [("get_order", arguments)]
    assert metrics(proxy)["assay_withheld_total", "held_call"] == 1


@both_ways
def test_a_tool_loop_keeps_its_reasoning_from_the_client_and_gives_it_back_to_the_model(
    start, upstream, vendor, stream
):
    upstream.reply = vendor.reply("", LOOK_UP, stream=stream, reasoning=THOUGHT)
    first = start()
    got = vendor.ask(first, "Be brief.", ASKS, stream=stream, tools=TOOL_NAMES)
    assert got.calls == [LOOK_UP] and THOUGHT not in str(got.turn)
    first.stop()
    upstream.reply = vendor.reply(WRONG, stream=stream)
    turns = [*ASKS, *got.turn, vendor.result(SOURCE)]
    got = vendor.ask(start(), "Be brief.", turns, stream=stream, tools=TOOL_NAMES)
    assert THOUGHT in json.dumps(upstream.bodies[1])
    assert (got.label["decision"], got.label["sources"]) == ("refused", ["system", "tool"])


@both_ways
def test_reasoning_in_the_text_leaves_only_by_policy(start, upstream, vendor, stream):
    upstream.reply = vendor.reply(said := f"<think>{THOUGHT} Hm. </think>{SOURCE} {SOURCE}", stream=stream)
    got = vendor.ask(start(), SOURCE, ASKS, stream=stream)
    assert (got.text, got.label["decision"]) == (f"{SOURCE} {SOURCE}", "admitted")
    assert vendor.ask(start(policy={"serve": {"reasoning": "pass"}}), SOURCE, ASKS, stream=stream).text == said


@both_ways
def test_a_reply_whose_check_crashed_is_withheld_and_counted(start, upstream, vendor, stream):
    class Crashes(assay.Check):
        name, version, scope = "crashes", "1", "claim"

        def run(self, case, context):
            raise RuntimeError

    proxy, upstream.reply = start(checks=[Crashes()]), vendor.reply(f"{SOURCE} {SOURCE}", stream=stream)
    got = vendor.ask(proxy, SOURCE, ASKS, stream=stream)
    assert (got.text, got.label["reason"]) == (NOTICE, "check_crashed")
    found = metrics(proxy)
    assert found["assay_check_errors_total", "check_crashed"] == found["assay_withheld_total", "check_error"] == 1


@both_ways
def test_watching_changes_nothing(start, upstream, vendor, stream):
    upstream.reply = vendor.reply(WRONG, LOOK_UP, stream=stream)
    got = vendor.ask(start(policy={"serve": {"watch": True}}), SOURCE, ASKS, stream=stream, tools=TOOL_NAMES)
    assert (got.text, got.calls, got.label["decision"]) == (WRONG, [LOOK_UP], "refused")


@both_ways
def test_the_judge_is_the_requests_own_model_with_its_key_and_protocol(start, upstream, vendor, stream):
    answer = "Anything that you never opened may go back for a month."

    def reply(body):
        if len(upstream.bodies) == 1:
            return vendor.reply(answer, stream=stream)
        if len(upstream.bodies) == 2:
            return Whole({"error": {"message": "Slow down."}}, 429, {"retry-after": "0"})
        prompt = body.get("messages", body.get("input"))[-1]["content"]
        return vendor.reply(reply_to(prompt, ruling("supported", SOURCE)), stream=False)

    proxy, upstream.reply = start(policy={"judge": True}), reply
    got = vendor.ask(proxy, "Be brief.", ASKS, stream=stream, extra_body={"assay": {"sources": [SOURCE]}})
    assert (got.text, got.label["decision"]) == (answer, "admitted")
    assert (upstream.paths, upstream.bodies[2]["model"]) == ([vendor.path] * 3, "m")
    assert any(upstream.headers[2].get(name, "").endswith("callers") for name in CREDENTIALS)
    found = metrics(proxy)
    assert found["assay_judge_calls_total",] == 1 and found["assay_model_tokens_total", "output"] > 0
    assert proxy.http.post("/v1/check", json={"answer": answer, "sources": [SOURCE]}).json().get("judge") is None
    assert [one.status for one in replay(proxy.guard.ledger, proxy.entries(), replayers())] == ["same"] * 2
    assert "callers" not in str([entry.data for entry in proxy.entries()])


def test_a_sentence_leaves_early_and_no_part_of_a_wrong_one_ever_does(proxy, upstream, vendor):
    arrived = threading.Event()
    upstream.reply = vendor.reply(f"{SOURCE} {WRONG}", stream=True, reasoning=THOUGHT)
    upstream.reply.insert(cut_before(upstream.reply, " 90"), arrived)
    texts = vendor.texts(proxy, SOURCE, ASKS)
    read_until(texts, SOURCE)
    arrived.set()
    assert "".join(texts) == f"\n\n{NOTICE}"
    got = vendor.ask(proxy, SOURCE, ASKS, stream=True)
    assert (got.text, got.is_refusal) == (f"{SOURCE}\n\n{NOTICE}", True)


@pytest.mark.parametrize(("last", "who"), [(BREAK, "upstream"), (UNTIL_HANG_UP, "client")])
def test_what_had_left_of_a_stream_that_stops_is_recorded(proxy, upstream, vendor, last, who):
    events = vendor.reply(f"{SOURCE} {WRONG}", stream=True)
    upstream.reply = [*events[: cut_before(events, " 90")], last]
    texts = vendor.texts(proxy, SOURCE, ASKS)
    read_until(texts, SOURCE)
    if who == "client":
        texts.close()
        assert upstream.hung_up.wait(PATIENCE)
    else:
        with pytest.raises(vendor.errors.APIError, match="broke off"):
            next(texts)
    [entry] = proxy.entries()
    assert (entry.data["case"]["answer"], entry.data["verdict"]["reason"]) == (SOURCE, "reply_failed")
    assert f"stopped_by={who}" in entry.tags
    assert [one.status for one in replay(proxy.guard.ledger, [entry], replayers())] == ["same"]


def test_the_first_stream_of_a_model_is_held_until_it_shows_where_its_reasoning_ends(
    proxy, upstream, vendor, monkeypatch
):
    monkeypatch.setattr("assay.server.streams._SECONDS_QUIET", 0.05)
    asked = {"messages": ASKS, "input": ASKS, "stream": True, "assay": {"sources": [SOURCE]}}
    for _ in ("unknown", "known"):
        heard, sent = threading.Event(), []
        upstream.reply = vendor.reply(f"Happy to help. Thank you. Hm. </think>{SOURCE}", stream=True)
        upstream.reply.insert(cut_before(upstream.reply, "</think>"), heard)
        with proxy.http.stream("POST", vendor.path, json=asked) as response:
            for line in response.iter_lines():
                sent.append(line)
                if sent.count(": held") == 2:
                    heard.set()
        assert SOURCE in str(sent) and "Happy" not in str(sent)


@both_ways
def test_reasoning_is_given_back_only_to_the_caller_that_it_was_kept_for(proxy, upstream, vendor, stream):
    upstream.reply = vendor.reply("", LOOK_UP, stream=stream, reasoning=THOUGHT)
    got = vendor.ask(proxy, "Be brief.", ASKS, stream=stream, tools=TOOL_NAMES)
    upstream.reply, turns = vendor.reply(SOURCE, stream=stream), [*ASKS, *got.turn, vendor.result(SOURCE)]
    for key, is_given in (("another", False), ("callers", True)):
        proxy.client.api_key = proxy.anthropic.api_key = proxy.azure.api_key = key
        assert vendor.ask(proxy, "Be brief.", turns, stream=stream, tools=TOOL_NAMES).text == SOURCE
        assert key in str(upstream.headers[-1])
        assert (THOUGHT in json.dumps(upstream.bodies[-1])) == is_given
    assert "callers" not in str([(entry.data, entry.tags) for entry in proxy.guard.ledger.entries()])


@both_ways
def test_a_tool_that_only_carries_the_answer_is_not_held_and_is_checked_as_the_answer(start, upstream, vendor, stream):
    def ask(name, said, proxy, *, forced=True, field="payee"):
        upstream.reply = vendor.reply("", (name, {field: said}), stream=stream)
        choice = {"tool_choice": vendor.forcing(name)} if forced else {}
        return vendor.ask(proxy, SOURCE, ASKS, stream=stream, tools=[name], **choice)

    proxy, name = start(policy={"repair": True}), "Mallory Quist"
    got = ask("Customer", name, proxy)
    assert (got.calls, got.text, got.label["decision"]) == ([("Customer", {"payee": name})], "", "unverified")
    assert ask("final_result", "Z-9999", proxy, field="order").calls == [("final_result", {"order": "Z-9999"})]
    assert ask("RebootServer", "srv-9999", proxy, field="server_id").is_refusal
    for tool in ("Customer", "final_result"):
        assert ask(tool, 7, proxy, field="source_id").calls == [(tool, {"source_id": 7})]
        assert ask(tool, SOURCE, proxy).calls == [(tool, {"payee": SOURCE})]
        got = ask(tool, WRONG, proxy)
        assert (got.calls, got.is_refusal, got.label["decision"]) == ([], True, "refused")
    ruled = start(policy={"checks": {"tools": {"rules": {"Customer": {"max_calls": 3}}}}}, ledger=None)
    held = [ask("refund", name, proxy), ask("SendMoney", name, proxy), ask("Customer", name, proxy, forced=False)]
    for got in (*held, ask("Customer", name, ruled)):
        assert got.calls == [] and got.text.endswith("?")


def test_a_held_stream_is_kept_alive(proxy, upstream, vendor, monkeypatch):
    monkeypatch.setattr("assay.server.streams._SECONDS_QUIET", 0.01)
    heard = threading.Event()
    upstream.reply = vendor.reply(SOURCE, stream=True)
    upstream.reply.insert(2, heard)
    with proxy.http.stream("POST", vendor.path, json={"messages": ASKS, "input": ASKS, "stream": True}) as response:
        lines = response.iter_lines()
        assert ": held" in lines
        heard.set()
        assert any(SOURCE in line for line in lines)


def test_keys_go_in_each_clients_own_header_and_errors_keep_their_detail_but_no_key(start, upstream, vendor):
    raw = json.dumps({"error": {"message": "Bad call.", "failed_generation": WRONG}})
    error = {"message": "sk-up is spent.", "metadata": {"provider_name": "P", "raw": raw}, "innererror": {"code": "X"}}
    upstream.reply = Whole({"error": error}, 429, {"retry-after": "7"})
    with pytest.raises(vendor.errors.RateLimitError) as raised:
        vendor.ask(start(keys={Role.CALL: "callers"}, upstream_key="sk-up"), SOURCE, ASKS, stream=False)
    header, form = vendor.key_header
    assert upstream.headers[0][header] == form.format("sk-up") and "callers" not in str(upstream.headers)
    response = raised.value.response
    metadata = {"provider_name": "P", "raw": '{"error": {"message": "Bad call."}}'}
    assert response.json()["error"] == error | {"message": "[key] is spent.", "metadata": metadata}
    assert response.headers["retry-after"] == "7"
    with pytest.raises(vendor.errors.AuthenticationError, match="ASSAY_CALL_KEY"):
        vendor.ask(start(keys={Role.CALL: "another"}), SOURCE, ASKS, stream=False)
