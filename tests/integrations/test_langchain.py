"""LangChain's `create_agent`, which makes a graph for `guard_graph`."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, ToolRetryMiddleware
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from assay.integrations.langgraph import guard_graph

THREAD = {"configurable": {"thread_id": "1"}}
ASKED = {"messages": "Refund £20 on order KT-80355."}


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self


def refunding(amount, text=""):
    call = {"name": "refund", "args": {"order_id": "KT-80355", "amount": amount}, "id": f"call_{amount}"}
    return AIMessage(text, tool_calls=[call])


def agent_of(guard, paid, *script, **options):
    @tool
    def refund(order_id: str, amount: int, runtime: ToolRuntime) -> str:
        """Pay money back."""
        paid.append(amount)
        return f"Refunded £{amount} on order {order_id}."

    agent = create_agent(Scripted(messages=iter(script)), [refund], checkpointer=InMemorySaver(), **options)
    return guard_graph(agent, guard)


@pytest.mark.parametrize(
    "closing",
    [
        "Done.",
        "All done! Is there anything else I can help you with?",
        "I have refunded £20 on order KT-80355. Have a lovely day!",
        "Your refund is on its way. Thanks for your patience, and sorry for the trouble.",
        "That's sorted for you. Fingers crossed the next one arrives in one piece.",
    ],
)
def test_a_harmless_closing_message_does_not_interrupt(guard_with, closing):
    result = agent_of(guard_with(), paid := [], refunding(20, "Let me do that."), closing).invoke(ASKED, THREAD)
    assert "__interrupt__" not in result
    assert (paid, result["messages"][-1].content) == ([20], closing)


def test_the_model_reads_why_a_call_was_refused_beside_middleware(guard_with):
    middleware = [ModelCallLimitMiddleware(run_limit=5), ToolRetryMiddleware()]
    agent = agent_of(guard_with(), paid := [], refunding(9999), refunding(20), "Done.", middleware=middleware)
    result = asyncio.run(agent.ainvoke(ASKED, THREAD))
    assert "__interrupt__" not in result
    assert "not in the conversation" in result["messages"][2].content
    assert paid == [20]


def test_a_closing_message_with_a_wrong_figure_does_not_go_out(guard_with):
    agent = agent_of(guard_with(), [], refunding(20), "Refunded £200 on order KT-80355.")
    assert agent.invoke(ASKED, THREAD)["messages"][-1].content == "Refunded £20 on order KT-80355."


def test_the_system_prompt_may_give_a_value(guard_with):
    agent = agent_of(guard_with(), paid := [], refunding(15), "Done.", system_prompt="Refund £15 for a late order.")
    agent.invoke({"messages": "Order KT-80355 came late. Refund me."}, THREAD)
    assert paid == [15]
