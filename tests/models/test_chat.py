import asyncio
import pickle
import socket
import sys
import threading

import pytest

from assay import AssayError, InputError
from assay.models.replies import total_cost
from assay.repair import Endpoint, FunctionModel, Reply, ScriptedModel
from tests.fake_endpoint import completion

KEY = "sk-secret-1234"


def endpoint(server, **settings):
    return Endpoint("m", base_url=server.base_url, **settings)


def test_an_endpoint_sends_the_options_and_prices_the_reply(fake_endpoint):
    model = endpoint(fake_endpoint, temperature=0.5, max_tokens=50, input_price=2, output_price=10)
    reply = model.complete("Hi", temperature=0, seed=7, max_tokens=80)
    sent = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "temperature": 0, "seed": 7}
    assert fake_endpoint.requests == [sent | {"max_tokens": 50}]
    assert reply == Reply(text="Hello.", model="m", input_tokens=100, output_tokens=20, cost=0.0004)
    assert total_cost([reply, reply]) == {"calls": 2, "input_tokens": 200, "output_tokens": 40, "cost": 0.0008}


@pytest.mark.parametrize(
    ("response", "status"),
    [
        (completion(" \n"), "empty"),
        (completion(None), "empty"),
        ({"choices": []}, "empty"),
        (completion("You have", "length"), "cut_off"),
        (completion("You have", "MAX_TOKENS"), "cut_off"),
        (completion("You have", "abort"), "failed"),
        (completion("You have", "error"), "failed"),
        (completion("", "content_filter"), "refused"),
        (completion(None, refusal="I cannot help."), "refused"),
        (completion(None, "tool_calls", tool_calls=[{"function": {"name": "f", "arguments": "{}"}}]), "ok"),
        ({"error": "overloaded"}, "failed"),
        ({"choices": [7]}, "failed"),
        (b"<html>", "failed"),
        ((404, {"error": {"message": "no such model"}}), "failed"),
    ],
)
def test_a_reply_that_is_not_whole_says_so(fake_endpoint, response, status):
    fake_endpoint.respond = lambda _: response
    reply = endpoint(fake_endpoint).complete("Hi")
    assert (reply.status, reply.fault is None) == (status, status == "ok")


def test_an_error_in_the_body_of_a_success_is_shown(fake_endpoint):
    fake_endpoint.respond = lambda _: {"error": {"message": "out of credit"}}
    assert "out of credit" in endpoint(fake_endpoint).complete("Hi").fault


def test_a_busy_server_is_tried_again_up_to_the_limit(fake_endpoint):
    responses = iter([(429, {}), (503, {}), "Third time.", (503, {}), (503, {}), "Never reached."])
    fake_endpoint.respond = lambda _: next(responses)
    assert endpoint(fake_endpoint).complete("Hi", timeout=30).text == "Third time."
    assert endpoint(fake_endpoint, retries=1).complete("Hi").status == "failed"


def test_a_silent_server_times_out(fake_endpoint):
    released = threading.Event()
    fake_endpoint.respond = lambda _: released.wait() and "Late."
    assert endpoint(fake_endpoint).complete("Hi", timeout=0.2).status == "timed_out"
    released.set()


def test_a_closed_port_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        assert f"cannot reach {url}" in Endpoint("m", base_url=url, retries=0).complete("Hi").fault


def test_only_the_named_key_is_sent_and_it_never_comes_back(fake_endpoint, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "ambient")
    monkeypatch.setenv("OPENAI_BASE_URL", fake_endpoint.base_url + "/ambient")
    monkeypatch.setenv("MY_KEY", KEY)
    fake_endpoint.respond = lambda _: (403, {"error": {"message": f"{KEY} may not use this model"}})
    endpoint(fake_endpoint).complete("Hi")
    model = endpoint(fake_endpoint, api_key_env="MY_KEY")
    reply = model.complete("Hi")
    assert "ambient" not in str(fake_endpoint.headers)
    assert fake_endpoint.headers[1]["authorization"] == f"Bearer {KEY}"
    assert "[key] may not use this model" in reply.error
    assert KEY.encode() not in pickle.dumps(model)


@pytest.mark.parametrize(
    "settings",
    [
        {"base_url": None},
        {"base_url": ""},
        {"base_url": "localhost:8000"},
        {"base_url": f"http://me:{KEY}@localhost/v1"},
        {"base_url": f"http://localhost/v1?key={KEY}"},
        {"api_key_env": KEY},
        {"api_key_env": "NOT_SET_ANYWHERE"},
        {"api_key": KEY},
        {"timeout": 0},
    ],
)
def test_a_bad_set_up_is_refused_without_repeating_a_secret(settings):
    with pytest.raises(InputError) as raised:
        Endpoint("m", **{"base_url": "http://localhost/v1"} | settings)
    assert KEY not in str(raised.value)


def test_a_missing_extra_is_named_with_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(AssayError, match=r'pip install "\.\[llm\]"'):
        Endpoint("m", base_url="http://localhost/v1")


def test_a_function_gets_the_form_and_the_options_that_it_asks_for():
    def takes_text(question: str, seed=None):
        return f"{question} {seed}"

    assert FunctionModel(takes_text).complete("Hi", seed=3, temperature=1).text == "Hi 3"
    assert FunctionModel(lambda prompt: prompt.upper()).complete("Hi").text == "HI"
    reply = FunctionModel(lambda messages: messages[0]["role"]).complete("Hi")
    assert (reply.text, reply.output_tokens, reply.estimated, reply.cost) == ("user", 1, True, None)


@pytest.mark.parametrize(
    ("returned", "status"),
    [(None, "empty"), (7, "failed"), ({"content": "Hi"}, "ok"), (completion("Hi", "length"), "cut_off")],
)
def test_what_a_function_returns_is_read_strictly(returned, status):
    assert FunctionModel(lambda _: returned).complete("Hi").status == status


def test_an_async_function_runs_on_its_callers_loop_or_else_always_on_the_same_one():
    loops = []

    async def model(_):
        loops.append(asyncio.get_running_loop())
        return await asyncio.to_thread(str, "Hi")

    async def many():
        replies = await asyncio.gather(*(FunctionModel(model).acomplete("Hi") for _ in range(80)))
        return {reply.text for reply in replies}, asyncio.get_running_loop()

    assert [FunctionModel(model).complete("Hi").text for _ in range(2)] == ["Hi", "Hi"]
    texts, loop = asyncio.run(many())
    assert (texts, set(loops[2:])) == ({"Hi"}, {loop})
    assert loops[0] is loops[1]


def test_an_async_function_is_cancelled_at_its_time_out():
    cancelled = threading.Event()

    async def hangs(_):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    assert FunctionModel(hangs, timeout=0.3).complete("Hi").status == "timed_out"
    assert cancelled.wait(30)


def test_functions_that_hang_time_out_and_never_pile_up():
    released, started = threading.Event(), []
    model = FunctionModel(lambda _: started.append(1) or released.wait(), timeout=0.05, concurrency=2)
    assert {model.complete("Hi").status for _ in range(5)} == {"timed_out"}
    released.set()
    assert len(started) <= 2


def test_calls_overlap_up_to_the_bound_and_keep_their_order():
    together, in_flight, most = threading.Barrier(3, timeout=30), set(), []

    def model(prompt):
        in_flight.add(prompt)
        together.wait()
        most.append(len(in_flight))
        in_flight.remove(prompt)
        return prompt

    prompts = [str(number) for number in range(9)]
    assert [reply.text for reply in FunctionModel(model, concurrency=3).complete_many(prompts)] == prompts
    assert max(most) == 3


def test_a_script_gives_replies_in_turn_or_by_phrase():
    model = ScriptedModel(["One.", Reply(text="Tw", status="cut_off"), TimeoutError(), OSError("down")])
    statuses = [model.complete("Hi").status for _ in range(5)]
    assert statuses == ["ok", "cut_off", "timed_out", "failed", "failed"]
    assert model.calls[0] == [{"role": "user", "content": "Hi"}]
    model = ScriptedModel({"cat": "Miaow.", "dog": ["Woof.", "Grr."]})
    replies = model.complete_many(["a dog", "a cat", "the dog", "a cat", "a fish"])
    assert [reply.text for reply in replies] == ["Woof.", "Miaow.", "Grr.", "Miaow.", ""]


@pytest.mark.full
def test_one_exchange_with_a_real_server(real_model):
    model = Endpoint(real_model.name, base_url=real_model.base_url, temperature=0, timeout=300)
    reply = model.complete("What is the capital of France?", max_tokens=30)
    assert "Paris" in reply.text
    assert (reply.estimated, reply.input_tokens > 0, 0 < reply.output_tokens <= 30) == (False, True, True)
    assert model.complete("Tell a long story.", max_tokens=3).status == "cut_off"


def rejecting(*names):
    """As OpenAI's reasoning models do: one option at a time, by name."""

    def respond(request):
        name = next((name for name in names if name in request), None)
        hint = " Use 'max_completion_tokens' instead." * (name == "max_tokens")
        return (400, {"error": {"message": f"Unsupported parameter: '{name}'.{hint}"}}) if name else "Hello."

    return respond


def test_options_that_a_server_rejects_are_left_out_from_then_on(fake_endpoint):
    fake_endpoint.respond = rejecting("max_tokens", "temperature", "seed")
    model, options = Endpoint("m", base_url=fake_endpoint.base_url), {"temperature": 0, "seed": 1, "max_tokens": 50}
    assert model.complete("Hi", schema={"type": "object"}, **options).text == "Hello."
    assert fake_endpoint.requests[-1].keys() == {"model", "messages", "max_completion_tokens", "response_format"}
    assert (len(fake_endpoint.requests), model.complete("Hi", **options).ok, len(fake_endpoint.requests)) == (
        4,
        True,
        5,
    )


def test_an_error_that_names_no_option_gets_one_plain_try_and_is_not_remembered(fake_endpoint):
    model = Endpoint("m", base_url=fake_endpoint.base_url)
    fake_endpoint.respond = lambda _: (400, {"error": {"message": "The prompt is too long."}})
    assert "too long" in model.complete("Hi", temperature=0, seed=1).error
    fake_endpoint.respond = lambda _: "Hello."
    model.complete("Hi", temperature=0)
    assert ["temperature" in request for request in fake_endpoint.requests] == [True, False, True]


def test_a_setting_of_the_users_own_is_never_left_out(fake_endpoint):
    fake_endpoint.respond = rejecting("temperature")
    assert "temperature" in Endpoint("m", base_url=fake_endpoint.base_url, temperature=0.2).complete("Hi").error
