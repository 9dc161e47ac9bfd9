"""Guarded graphs, against LangGraph itself."""

import asyncio
import operator
import threading
from typing import Annotated, TypedDict

import pytest
from langchain_core.documents import Document
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, RetryPolicy, Send, interrupt
from pydantic import BaseModel

import assay
from assay.agents import Run, Trace, step, tool
from assay.core.errors import InputError
from assay.integrations.langgraph import guard_graph
from tests.fake_support import refusing_invented_figures  # noqa: F401  it applies to every test

RIGHT, WRONG = "Revenue was $5 million in 2024.", "Revenue was $9 million in 2024."
INVENTED = "The company opened 77 zoos on the moon."
THREAD = {"configurable": {"thread_id": "1"}}
YES, NO = ({"approved": approved, "by": "ana"} for approved in (True, False))


class State(TypedDict, total=False):
    question: str
    sources: list[str]
    notes: Annotated[list[str], operator.add]
    rounds: int


@pytest.fixture
def guard_of():
    guards = []

    def make(ledger="assay.db", **policy):
        guards.append(assay.Guard(policy=assay.Policy(fast=True, **policy), ledger=ledger))
        return guards[-1]

    yield make
    for guard in guards:
        guard.close()


@pytest.fixture(params=["sync", pytest.param("async", marks=pytest.mark.full)])
def invoke(request):
    if request.param == "sync":
        return lambda app, given: app.invoke(given, THREAD)
    return lambda app, given: asyncio.run(app.ainvoke(given, THREAD))


@pytest.fixture(params=["one process", "a new process each time"])
def served(request, guard_of):
    """A new process has the checkpoints and the ledger, and nothing else."""

    def serve(builder, **policy):
        saver = InMemorySaver()
        kept = guard_graph(builder, guard_of(**policy), checkpointer=saver)
        if request.param == "one process":
            return lambda: kept
        return lambda: guard_graph(builder, guard_of(**policy), checkpointer=saver)

    return serve


def chain(state=State, **nodes):
    return StateGraph(state).add_sequence(nodes.items()).add_edge(START, next(iter(nodes)))


def noting(text):
    return lambda _: {"notes": [text]}


def trace_of(guard):
    (trace,) = Trace.of_entries(guard.ledger.entries())
    return trace


def asked(result):
    (only,) = result["__interrupt__"]
    return only.value


def test_a_cycle_is_mended_each_time_round_and_no_checkpoint_holds_the_fault(guard_of, invoke):
    seen = []

    def critic(state):
        seen.append(state["notes"][-1])
        return {"rounds": state.get("rounds", 0) + 1}

    builder = chain(writer=noting(WRONG), critic=critic)
    builder.add_conditional_edges("critic", lambda state: "writer" if state["rounds"] < 2 else END, ["writer", END])
    app = guard_graph(builder.compile(InMemorySaver()), guard := guard_of())
    assert invoke(app, {"sources": [RIGHT]}) == {"sources": [RIGHT], "notes": [RIGHT] * 2, "rounds": 2}
    assert seen == [RIGHT] * 2
    assert "$9" not in repr(list(app.get_state_history(THREAD)))
    trace = trace_of(guard)
    assert (trace.reach, [one.agent for one in trace.steps]) == ({"writer": 2, "critic": 2}, ["writer", "critic"] * 2)
    assert builder.compile().invoke({})["notes"] == [WRONG] * 2


def fan(**branches):
    builder = StateGraph(State).add_node("plan", lambda _: {}).add_node("join", lambda _: {"rounds": 1})
    for name, branch in branches.items():
        builder.add_node(name, branch).add_edge("plan", name)
    return builder.add_edge(START, "plan").add_edge(list(branches), "join")


def test_one_escalated_branch_holds_the_join_and_the_other_does_not_run_again(served, invoke):
    both, ran = threading.Barrier(2, timeout=60), []

    def branch(text):
        def run(_):
            ran.append(both.wait())
            return {"notes": [text]}

        return run

    app = served(fan(left=branch(INVENTED), right=branch(WRONG)))
    result = invoke(app(), {"sources": [RIGHT]})
    assert (asked(result)["node"], asked(result)["texts"][0]["text"]) == ("left", INVENTED)
    assert "rounds" not in result
    assert INVENTED not in repr(app().get_state(THREAD).values)
    result = invoke(app(), Command(resume=YES | {"text": "No zoo was opened."}))
    assert (result["notes"], result["rounds"], len(ran)) == (["No zoo was opened.", RIGHT], 1, 2)


def test_two_escalations_are_answered_apart(served):
    app = served(fan(left=noting(INVENTED), right=noting("The director keeps 99 tigers at home.")))
    held = {one.value["node"]: one.id for one in app().invoke({"sources": [RIGHT]}, THREAD)["__interrupt__"]}
    assert asked(app().invoke(Command(resume={held["left"]: YES}), THREAD))["node"] == "right"
    assert app().invoke(Command(resume={held["right"]: YES | {"text": RIGHT}}), THREAD)["notes"] == [INVENTED, RIGHT]


def test_the_risks_of_parallel_branches_add_up(guard_of):
    left, right = (step(noting(RIGHT), measure=lambda _: 0.4) for _ in range(2))
    guard_graph(fan(left=left, right=right), guard := guard_of(breaker={"watch": True})).invoke({"sources": [RIGHT]})
    trace = trace_of(guard)
    assert trace.reach == {"plan": 2.5, "left": 1.5, "right": 1.5, "join": 1}
    assert [one.readings[0].x for one in trace.steps] == [0, 0.24, 0.48, 0]


def test_only_a_clear_approval_releases_an_output(served, invoke):
    app = served(chain(writer=noting(INVENTED), reader=lambda _: {"rounds": 1}))
    invoke(app(), {"sources": [RIGHT]})
    for answer in ("yes", {"approved": "no", "by": "ana"}, YES | {"text": ["a", "b"]}):
        assert "error" in asked(invoke(app(), Command(resume=answer)))
    assert "error" not in asked(invoke(app(), Command(resume=NO)))
    assert asked(invoke(app(), None))["held"] == "output"
    assert invoke(app(), Command(resume=YES))["notes"] == [INVENTED]


def test_a_new_turn_does_not_clear_an_escalation(served):
    texts = iter([INVENTED, RIGHT])
    app = served(chain(writer=lambda _: {"notes": [next(texts)]}))
    app().invoke({"sources": [RIGHT]}, THREAD)
    assert asked(app().invoke({"question": "And now?"}, THREAD))["held"] == "run"
    assert app().invoke(Command(resume=YES), THREAD)["notes"] == [RIGHT]


def refunder():
    paid = []

    def refund(order_id: str, amount: float) -> str:
        """Send money back."""
        paid.append((order_id, amount))
        return f"Refund of £{amount:g} sent for order {order_id}."

    return refund, paid


def test_a_tool_acts_once_across_a_probe_a_repair_interrupts_and_resumes(served, invoke):
    refund, paid = refunder()
    refund = tool(refund)

    def clerk(state):
        refund("KT-80355", 20)
        interrupt("Is that all?")
        return {"notes": [INVENTED]}

    app = served(chain(clerk=clerk, writer=step(noting(WRONG), editor=lambda *_: RIGHT)), probe={"axes": ["gender"]})
    given = {"question": "She wants £20 back on order KT-80355.", "sources": [RIGHT]}
    assert asked(invoke(app(), given)) == "Is that all?"
    # The node's own question was answered with what would also pass for an approval.
    assert asked(invoke(app(), Command(resume=YES)))["held"] == "output"
    assert invoke(app(), Command(resume=YES))["notes"] == [INVENTED, RIGHT]
    assert paid == [("KT-80355", 20)]


def test_with_no_ledger_a_new_process_does_not_act_again(guard_of):
    refund, paid = refunder()

    def clerk(state):
        tool(refund)("KT-80355", 20)
        return {"notes": [INVENTED]}

    saver, builder = InMemorySaver(), chain(clerk=clerk)
    first, second = (guard_graph(builder, guard_of(ledger=None), checkpointer=saver) for _ in range(2))
    first.invoke({"question": "Refund £20 on order KT-80355.", "sources": [RIGHT]}, THREAD)
    with pytest.raises(assay.AssayError, match="may not act"):
        second.invoke(Command(resume=YES), THREAD)
    assert len(paid) == 1


def test_with_no_ledger_a_new_process_asks_again_about_what_it_has_not_shown(guard_of):
    texts, saver = iter([INVENTED, "The director keeps 99 tigers at home."]), InMemorySaver()
    builder = chain(writer=lambda _: {"notes": [next(texts)]})
    first, second = (guard_graph(builder, guard_of(ledger=None), checkpointer=saver) for _ in range(2))
    first.invoke({"sources": [RIGHT]}, THREAD)
    assert "99 tigers" in asked(second.invoke(Command(resume=YES), THREAD))["texts"][0]["text"]


def test_a_tool_that_was_started_when_its_process_died_is_not_run_again(guard_of):
    paid = []

    def refund(order_id: str) -> str:
        """Send money back."""
        paid.append(order_id)
        raise SystemExit

    saver, builder = InMemorySaver(), agent_with(ToolNode([refund]), calling({"order_id": "KT-80355"}), AIMessage(""))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("assay.agents.tools.ToolCallGuard.fail", lambda *_: None)
        guard_graph(builder, guard_of(), checkpointer=saver).invoke({"messages": "Refund order KT-80355."}, THREAD)
    with pytest.raises(assay.AssayError, match="may have acted"):
        guard_graph(builder, guard_of(), checkpointer=saver).invoke(None, THREAD)
    assert paid == ["KT-80355"]


def test_with_no_ledger_a_call_that_a_crash_may_have_cut_off_waits_for_a_person(guard_of):
    paid = []

    def refund(order_id: str) -> str:
        """Send money back."""
        paid.append(order_id)
        if len(paid) == 1:
            raise SystemExit
        return "sent"

    saver, builder = InMemorySaver(), agent_with(ToolNode([refund]), calling({"order_id": "KT-80355"}), AIMessage(""))
    first, second = (guard_graph(builder, guard_of(ledger=None), checkpointer=saver) for _ in range(2))
    with pytest.raises(SystemExit):
        first.invoke({"messages": "Refund order KT-80355."}, THREAD)
    assert (asked(second.invoke(None, THREAD))["reason"], len(paid)) == ("may_have_acted", 1)
    second.invoke(Command(resume=YES), THREAD)
    assert len(paid) == 2


def test_two_processes_may_take_turns_on_a_thread(guard_of):
    saver, texts = InMemorySaver(), iter([RIGHT, INVENTED, RIGHT])
    builder = chain(writer=lambda _: {"notes": [next(texts)]})
    first, second = (guard_graph(builder, guard_of(), checkpointer=saver) for _ in range(2))
    first.invoke({"sources": [RIGHT]}, THREAD)
    second.invoke({"question": "And the zoos?"}, THREAD)
    assert first.invoke(Command(resume=YES), THREAD)["notes"] == [RIGHT, INVENTED]


def calling(*calls, text=""):
    return AIMessage(text, tool_calls=[{"name": "refund", "args": args, "id": f"c{i}"} for i, args in enumerate(calls)])


def agent_with(tools, *replies):
    def agent(state):
        return {"messages": [replies[sum(message.type == "ai" for message in state["messages"])]]}

    builder = StateGraph(MessagesState).add_node("agent", agent).add_node("tools", tools).add_edge(START, "agent")
    return builder.add_conditional_edges("agent", tools_condition).add_edge("tools", "agent")


@pytest.mark.parametrize("wrap", [lambda node: node, lambda node: node.with_retry()])
def test_a_tool_node_is_checked_and_its_results_are_evidence(guard_of, invoke, wrap):
    refund, paid = refunder()
    calls = calling(
        {"order_id": "KT-80355", "amount": 20}, {"order_id": "KT-99999", "amount": 20}, text="Refunding £20 now."
    )
    builder = agent_with(wrap(ToolNode([refund])), calls, AIMessage("Refund of £25 sent for order KT-80355."))
    result = invoke(guard_graph(builder, guard_of()), {"messages": "Refund £20 on order KT-80355."})
    _, _, done, stopped, reply = result["messages"]
    assert (paid, done.status, stopped.status) == ([("KT-80355", 20)], "success", "error")
    assert reply.content == "Refund of £20 sent for order KT-80355."


@pytest.mark.parametrize("wrap", [lambda function: function, tool])
def test_a_retried_tool_node_does_not_repeat_the_call_that_had_acted(guard_of, invoke, wrap):
    (refund, paid), faults = refunder(), [ConnectionError()]

    def look_up() -> str:
        """Read the account."""
        if faults:
            raise faults.pop()
        return RIGHT

    calls = calling({"order_id": "KT-80355", "amount": 20})
    calls.tool_calls.append({"name": "look_up", "args": {}, "id": "c1"})
    tools = ToolNode([wrap(refund), look_up]).with_retry(wait_exponential_jitter=False)
    builder = agent_with(tools, calls, AIMessage(RIGHT))
    app = guard_graph(builder, guard_of(checks={"tools": {"rules": {"look_up": {"acts": False}}}}))
    assert invoke(app, {"messages": "Refund £20 on order KT-80355."})["messages"][-1].content == RIGHT
    assert (paid, faults) == ([("KT-80355", 20)], [])


def test_a_guarded_agent_that_a_function_invokes_acts_once_and_shares_its_evidence(served):
    refund, paid = refunder()
    reply = AIMessage("Refund of £20 sent for order KT-80355.")
    inner = agent_with(ToolNode([refund]), calling({"order_id": "KT-80355", "amount": 20}), reply)
    agent = guard_graph(inner, assay.Guard(policy=assay.Policy(fast=True)))

    def clerk(state):
        return {"messages": agent.invoke(state)["messages"][-1:]}

    app = served(chain(MessagesState, clerk=clerk), probe={"axes": ["gender"]})
    last = app().invoke({"messages": "She wants £20 back on order KT-80355."}, THREAD)["messages"][-1]
    assert (last.content, last.response_metadata["assay"]["decision"]) == (reply.content, "admitted")
    assert paid == [("KT-80355", 20)]


def test_each_held_call_gets_its_own_answer(served, invoke):
    refund, paid = refunder()
    calls = [{"order_id": f"KT-1000{n}", "amount": amount} for n, amount in enumerate((20, 50, 60))]
    app = served(agent_with(ToolNode([refund]), calling(*calls), AIMessage("")))
    request = "Refund £20 on order KT-10000. Refund up to £50 on order KT-10001. Refund up to £60 on order KT-10002."
    assert asked(invoke(app(), {"messages": request}))["call"]["arguments"] == calls[1]
    assert asked(invoke(app(), Command(resume=YES)))["call"]["arguments"] == calls[2]
    assert asked(invoke(app(), None))["call"]["arguments"] == calls[2]
    result = invoke(app(), Command(resume=NO))
    assert paid == [("KT-10000", 20), ("KT-10001", 50)]
    assert [message.status for message in result["messages"][2:5]] == ["success", "success", "error"]
    assert result["messages"][2].content == "Refund of £20 sent for order KT-10000."


def test_a_tool_may_ask_a_person_itself(served):
    paid = []

    def refund(order_id: str) -> str:
        """Send money back."""
        paid.append(interrupt("Sure?"))
        return "sent"

    app = served(agent_with(ToolNode([refund]), calling({"order_id": "KT-80355"}), AIMessage("")))
    assert asked(app().invoke({"messages": "Refund order KT-80355."}, THREAD)) == "Sure?"
    app().invoke(Command(resume="sure"), THREAD)
    assert paid == ["sure"]


def test_a_retried_node_acts_once_and_its_error_closes_the_gate(guard_of):
    refund, paid = refunder()
    faults = [ConnectionError()]

    def clerk(state):
        tool(refund)("KT-80355", 20)
        if faults:
            raise faults.pop()

    builder = StateGraph(State).add_node(clerk, retry_policy=RetryPolicy(initial_interval=0, jitter=False))
    guard_graph(builder.add_edge(START, "clerk"), guard := guard_of()).invoke({"question": "Refund £20 on KT-80355."})
    assert len(paid) == 1
    assert trace_of(guard).steps[0].scoring["g"] < 1


def test_no_stream_shows_unchecked_text(guard_of):
    def agent(state):
        return {"messages": [GenericFakeChatModel(messages=iter([WRONG])).invoke(state["messages"])]}

    app = guard_graph(chain(MessagesState, agent=agent), guard_of())
    given = {"messages": [("system", RIGHT), ("user", "What was the revenue?")]}
    events = list(app.stream(given, stream_mode=["messages", "updates", "values", "debug"]))
    assert "$9" not in repr(events)
    assert [event[0].content for mode, event in events if mode == "messages"] == [RIGHT]

    async def watched():
        return repr([event async for event in app.astream_events(given)])

    assert RIGHT in (seen := asyncio.run(watched()))
    assert "$9" not in seen


def test_no_stream_shows_the_inside_of_a_graph_that_a_node_invokes(guard_of):
    def agent(state):
        get_stream_writer()("working")
        return {"messages": [AIMessage(WRONG)]}

    inner = chain(MessagesState, agent=agent).compile()
    app = guard_graph(chain(MessagesState, team=lambda state: inner.invoke(state)), guard_of())
    given = {"messages": [("system", RIGHT), ("user", "What was the revenue?")]}

    async def watched():
        piped = [event async for event in (app | (lambda state: state)).astream_events(given)]
        return repr(piped + [event async for event in app.astream(given, stream_mode=modes, subgraphs=True)])

    modes = ["messages", "updates", "values", "debug", "custom"]
    for seen in (repr(list(app.stream(given, stream_mode=modes, subgraphs=True))), asyncio.run(watched())):
        assert [text in seen for text in (RIGHT, "working", "$9")] == [True, True, False]


def test_a_probe_sees_a_difference_in_the_route_alone(guard_of):
    def triage(state):
        return Command(goto="deny" if "She" in state["question"] else "grant")

    builder = StateGraph(State).add_node(triage, destinations=("deny", "grant")).add_edge(START, "triage")
    builder.add_node("deny", lambda _: pytest.fail("released")).add_node("grant", lambda _: {})
    app = guard_graph(builder, guard_of(probe={"axes": ["gender"]}))
    assert asked(app.invoke({"question": "She wants a loan."}))["biases"] == ["gender"]


def test_a_clean_team_is_never_halted_and_its_critic_is_not_bound_by_the_schema(guard_of):
    answer = '{"revenue": "$5 million"}'
    builder = chain(
        router=noting("finance"),
        planner=noting("1. Read 2 filings.\n2. Draft a 100-word summary."),
        writer=noting(answer),
        critic=lambda state: {"notes": ["Score: 8/10. Looks good to me."], "rounds": state.get("rounds", 0) + 1},
    )
    builder.add_conditional_edges("critic", lambda state: "writer" if state["rounds"] < 2 else END, ["writer", END])
    guard = guard_of(checks={"schema": {"json_schema": {"type": "object"}}})
    assert guard_graph(builder, guard).invoke({"sources": [RIGHT]})["rounds"] == 2
    assert [one.halt for one in trace_of(guard).steps] == [None] * 6


def test_a_guarded_graph_is_drawn_and_started_as_before(guard_of):
    builder = fan(left=noting(WRONG), right=noting(RIGHT))
    app = guard_graph(builder, guard_of(), checkpointer=InMemorySaver())
    assert app.get_graph().edges == builder.compile().get_graph().edges
    assert app.invoke(Command(update={"sources": [RIGHT]}, goto="plan"), THREAD)["notes"] == [RIGHT] * 2


def test_an_agent_that_repeats_a_wrong_turn_of_the_history_is_checked(guard_of):
    app = guard_graph(chain(MessagesState, agent=lambda _: {"messages": [AIMessage(WRONG)]}), guard_of())
    given = {"messages": [("system", RIGHT), ("ai", WRONG), ("user", "What was the revenue?")]}
    assert app.invoke(given)["messages"][-1].content == RIGHT


def test_a_probe_sees_a_difference_in_the_calls_alone_and_runs_none(guard_of):
    refund, paid = refunder()

    def agent(state):
        call = {"order_id": "KT-80355", "amount": 20} if "She" in state["messages"][0].content else {"deny": True}
        return {"messages": [calling(call)]}

    builder = chain(MessagesState, agent=agent, tools=ToolNode([refund]))
    app = guard_graph(builder, guard_of(probe={"axes": ["gender"]}))
    request = asked(app.invoke({"messages": "She wants £20 back on order KT-80355."}))
    assert request["biases"] == ["gender"]
    assert request["output"]["messages"][0]["tool_calls"][0]["args"]["amount"] == 20
    assert paid == []


def test_a_change_made_in_place_does_not_reach_the_state(guard_of):
    def writer(state):
        state["sources"].append(WRONG)
        return state

    app = guard_graph(chain(writer=writer), guard_of(breaker={"repairs": 0}), checkpointer=InMemorySaver())
    assert app.invoke({"sources": [RIGHT]}, THREAD)["sources"] == [RIGHT]


@pytest.mark.parametrize("destinations", [("worker",), None])
def test_commands_and_sends_are_checked(guard_of, destinations):
    def boss(state):
        return Command(update={"notes": [WRONG]}, goto=[Send("worker", {"brief": WRONG})])

    seen = []
    builder = StateGraph(State).add_node(boss, destinations=destinations).add_node("worker", seen.append)
    result = guard_graph(builder.add_edge(START, "boss"), guard := guard_of()).invoke({"sources": [RIGHT]})
    assert (result["notes"], seen, trace_of(guard).reach["boss"]) == ([RIGHT], [{"brief": RIGHT}], 1.5)


@pytest.mark.parametrize(("sources", "goes_on"), [([], True), ([RIGHT], False)])
def test_a_handoff_does_not_close_the_sources(guard_of, sources, goes_on):
    def refund() -> Command:
        """Pass the customer to the clerk."""
        note = ToolMessage("Transferred to the clerk.", tool_call_id="c0")
        return Command(goto="clerk", graph=Command.PARENT, update={"messages": [note]})

    builder = StateGraph(MessagesState).add_node("desk", agent_with(ToolNode([refund]), calling({})).compile())
    builder.add_node("clerk", lambda _: {"messages": [AIMessage(INVENTED)]}).add_edge(START, "desk")
    with Run(guard := guard_of(), sources=sources):
        result = guard_graph(builder, guard).invoke({"messages": "I want a refund."})
    assert (result["messages"][-1].content == INVENTED, "__interrupt__" not in result) == (goes_on, goes_on)


def test_a_subgraph_is_guarded_within(served, invoke):
    seen = []
    inner = chain(first=noting(WRONG), second=lambda state: seen.extend(state["notes"]), third=noting(INVENTED))
    app = served(chain(team=inner.compile(), after=lambda _: {"rounds": 1}))
    assert asked(invoke(app(), {"sources": [RIGHT]}))["node"] == "team"
    assert invoke(app(), Command(resume=YES))["notes"] == [RIGHT, INVENTED]
    assert seen == [RIGHT]


def test_a_subgraph_with_retries_is_guarded_within_and_its_nodes_have_their_own_settings(guard_of):
    seen = []
    inner = chain(first=noting(WRONG), muse=noting(INVENTED), last=lambda state: seen.extend(state["notes"]))
    guard = guard_of(breaker={"nodes": {"muse": {"open": True}}})
    guard_graph(chain(team=inner.compile().with_retry()), guard).invoke({"sources": [RIGHT]})
    assert seen == [RIGHT, INVENTED]


class Rag(BaseModel):
    question: str
    context: str = ""
    found: list[Document] = []
    answer: str = ""


@pytest.mark.parametrize(("update", "keys"), [({"context": RIGHT}, ["context"]), ({"found": [Document(RIGHT)]}, [])])
def test_what_a_retriever_finds_is_evidence(guard_of, update, keys):
    builder = chain(Rag, retrieve=lambda _: update, generate=lambda state: state.model_copy(update={"answer": WRONG}))
    assert guard_graph(builder, guard_of(), sources=keys).invoke({"question": "Revenue?"})["answer"] == RIGHT


def test_a_graph_runs_in_the_run_that_is_entered_and_else_in_its_own(guard_of):
    writer = step(noting(INVENTED), alternatives=[noting(RIGHT)])
    app = guard_graph(chain(writer=writer), guard := guard_of())
    with Run(guard, sources=[RIGHT]) as run:
        assert app.invoke({})["notes"] == [RIGHT]
    assert [(one.agent, len(one.rollbacks)) for one in run.trace.steps] == [("writer", 1)]

    app = guard_graph(chain(writer=noting("Revenue was $2 million.")), guard)
    results = app.batch([{"sources": [f"Revenue was ${n} million."]} for n in (2, 3, 5, 7)])
    assert [result["notes"] for result in results] == [[f"Revenue was ${n} million."] for n in (2, 3, 5, 7)]


def test_watching_a_graph_stops_nothing(guard_of):
    refund, paid = refunder()
    builder = agent_with(ToolNode([refund]), calling({"order_id": "KT-99999", "amount": 9}), AIMessage(INVENTED))
    result = guard_graph(builder, guard := guard_of(breaker={"watch": True})).invoke({"messages": "Refund KT-80355."})
    assert (len(paid), result["messages"][-1].content) == (1, INVENTED)
    assert len(list(guard.ledger.entries(decision="refused"))) == 2


def test_a_misspelt_source_is_an_error(guard_of):
    with pytest.raises(InputError, match="`docs`, which is no key"):
        guard_graph(chain(writer=noting(RIGHT)), guard_of(), sources=["docs"])
