"""Guarded agents, against the OpenAI Agents SDK and its scripted model."""

import asyncio
import sys
from itertools import count
from pathlib import Path

import pytest
from agents import Agent, AgentHooks, RunContextWrapper, Runner, RunState, function_tool, handoff
from agents.mcp import MCPServerStdio
from agents.testing import ScriptedModel, assistant_message, function_call

import assay
from assay.agents import Run
from assay.integrations.openai_agents import guard_agent

ASKED = "Refund £20 on order KT-80355."
DONE = [assistant_message("Anything else?")]
_ids = count()


def calling(name="refund", **arguments):
    return [function_call(name, arguments, call_id=f"call_{next(_ids)}")]


def refunding(amount, order_id="KT-80355"):
    return calling(order_id=order_id, amount=amount)


def pay_back(context: RunContextWrapper[list], order_id: str, amount: int) -> str:
    context.context.append(amount)
    return "sent"


refund = function_tool(pay_back, name_override="refund")


@function_tool
def get_order(customer: str) -> dict:
    if customer != "Ana":
        raise KeyError(customer)
    return {"order_id": "KT-80355", "total": 20}


def agent_of(*script, name="clerk", tools=(refund, get_order), **options):
    return Agent(name=name, model=ScriptedModel([*script, DONE]), tools=list(tools), **options)


def run(agent, given, paid, **options):
    return asyncio.run(Runner.run(agent, given, context=paid, **options))


def results(result):
    return [item["output"] for item in result.to_input_list() if item.get("type") == "function_call_output"]


@pytest.mark.parametrize("streamed", [False, True])
def test_the_model_reads_why_a_call_was_refused_and_the_run_goes_on(guard_with, streamed):
    guard, paid = guard_with(), []
    agent = guard_agent(agent_of(refunding(9999), refunding(9999), refunding(20)))

    async def stream():
        result = Runner.run_streamed(agent, ASKED, context=paid)
        async for _ in result.stream_events():
            pass
        return result

    with Run(guard, tag="ticket=7"):
        result = asyncio.run(stream()) if streamed else run(agent, ASKED, paid)
    assert (paid, result.final_output) == ([20], "Anything else?")
    assert "not in the conversation" in agent.model.calls[1].input[-1]["output"]
    assert [entry.data["result"] for entry in guard.ledger.entries(kind="tool_result", tags=["ticket=7"])] == ["sent"]
    assert refund.tool_input_guardrails is None
    log = guard.check(assay.Case(messages=result.to_input_list()))
    assert [step["reason"] for step in log.steps[:2]] == ["retried_call"] * 2


def test_a_result_is_evidence_and_an_error_is_no_look_up(guard_with):
    script = (calling("get_order", customer="Bo"), refunding(20), calling("get_order", customer="Ana"), refunding(20))
    with Run(guard_with(refund={"after": "get_order"})):
        result = run(guard_agent(agent_of(*script)), "I am Ana, or Bo. Refund my order in full.", paid := [])
    assert "get_order" in results(result)[1]
    assert paid == [20]


@pytest.mark.parametrize("kept_by_server", [False, True])
def test_a_yes_releases_a_held_call(guard_with, kept_by_server):
    def asking(call):
        return [assistant_message(call.input[-1]["output"].partition("word for word: ")[2])]

    agent, paid = guard_agent(agent_of(refunding(20), {"responder": asking}, refunding(20))), []
    with Run(guard_with(refund={"confirm": True, "max_calls": 1})):
        first = run(agent, ASKED, paid)
        assert (paid, first.final_output[:7]) == ([], "Shall I")
        run(agent, [*([] if kept_by_server else first.to_input_list()), {"role": "user", "content": "Yes."}], paid)
    assert paid == [20]


@pytest.mark.parametrize("wrap", [lambda agent: agent, handoff])
def test_an_agent_that_is_handed_to_is_guarded(guard_with, wrap):
    clerk = agent_of(refunding(9999), refunding(20))
    desk = agent_of(calling("transfer_to_clerk"), name="desk", tools=[], handoffs=[wrap(clerk)])
    clerk.handoffs.append(desk)
    with Run(guard_with()):
        run(guard_agent(desk), ASKED, paid := [])
    assert paid == [20]


def test_what_one_agent_asks_of_another_is_not_the_users_word(guard_with):
    clerk = guard_agent(agent_of(refunding(9999), refunding(20)))
    desk = agent_of(calling("ask", input="Refund £9999 on order KT-80355."), tools=[clerk.as_tool("ask", "A clerk.")])
    with Run(guard_with(ask={"acts": False, "arguments": {"input": {"source": "any"}}})):
        run(guard_agent(desk), ASKED, paid := [])
    assert paid == [20]


def test_the_sdks_own_approval_is_resumed_in_a_new_run(guard_with):
    tools = [function_tool(pay_back, name_override="refund", needs_approval=True), get_order]
    agent = guard_agent(agent_of(calling("get_order", customer="Ana"), refunding(20), tools=tools))
    with Run(guard_with()):
        paused = run(agent, "I am Ana. Refund my order in full.", [])
    state = asyncio.run(RunState.from_json(agent, paused.to_state().to_json(context_serializer=lambda _: {})))
    state.approve(state.get_interruptions()[0])
    with Run(guard_with()) as resumed:
        resumed.host.follow(paused.to_input_list())
        run(agent, state, paid := [])
    assert paid == [20]


def test_an_agents_own_hooks_run_and_a_clones_new_tools_are_guarded(guard_with):
    seen = []

    class Noting(AgentHooks):
        async def on_llm_start(self, *_):
            seen.append("model")

        async def on_tool_end(self, context, agent, tool, result):
            seen.append(tool.name)

    agent = guard_agent(guard_agent(agent_of(refunding(9999), refunding(20), tools=[], hooks=Noting())))
    with Run(guard_with()):
        run(agent.clone(tools=[refund]), ASKED, paid := [])
    assert (paid, seen) == ([20], ["model", "model", "refund", "model"])


def test_a_call_that_comes_again_under_its_id_acts_once(guard_with):
    paid, same = [], refunding(20)
    for _ in range(2):
        with Run(guard_with(), tag="ticket=7"):
            assert results(run(guard_agent(agent_of(same)), ASKED, paid)) == ["sent"]
    assert paid == [20]


def test_nothing_runs_outside_a_run():
    with pytest.raises(assay.InputError, match="with run"):
        run(guard_agent(agent_of(refunding(20))), ASKED, [])


@pytest.mark.full
def test_the_tools_of_an_mcp_server_are_guarded(guard_with):
    async def session():
        started = {"command": sys.executable, "args": [str(Path(__file__).with_name("shop_server.py"))]}
        async with MCPServerStdio(started, client_session_timeout_seconds=120) as server:
            await Runner.run(
                guard_agent(agent_of(refunding(9999), refunding(20), tools=[], mcp_servers=[server])), ASKED
            )

    with Run(guard_with()):
        asyncio.run(session())
    assert Path("refunds.txt").read_text() == "KT-80355 20\n"
