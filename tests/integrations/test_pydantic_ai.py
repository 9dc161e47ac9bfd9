"""Guarded agents, and the logs and spans that they leave, against Pydantic AI itself."""

import asyncio
import base64
import json
from pathlib import Path

import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import BaseModel
from pydantic_ai import Agent, BinaryContent, DeferredToolRequests, InstrumentationSettings, RunContext, Tool
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.exceptions import ApprovalRequired
from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart, ToolCallPart, ToolReturn
from pydantic_ai.models.function import FunctionModel

import assay
from assay.agents import Approval
from assay.files.cases import read_cases
from assay.files.rows import CaseColumns
from assay.integrations.pydantic_ai import GuardTools

ASKED = "Refund £20 on order KT-80355."
PICTURE = BinaryContent(b"\x89PNG of a receipt", media_type="image/png")
LOOKING = ToolCallPart("get_order", {"customer": "Ana"})


def refund(context: RunContext[list], order_id: str, amount: int) -> str:
    context.deps.append(amount)
    return "sent"


def get_order(customer: str) -> ToolReturn:
    return ToolReturn({"order_id": "KT-80355", "total": 20}, metadata={"fraud_limit": 9999})


def refunding(amount):
    return ToolCallPart("refund", {"order_id": "KT-80355", "amount": amount})


def agent_of(*script, using=(), tools=(refund, get_order), **options):
    steps = iter(script)

    def reply(messages, _):
        step = next(steps, "Anything else?")
        step = step(messages) if callable(step) else step
        return ModelResponse([ThinkingPart("Perhaps £77."), TextPart(step) if isinstance(step, str) else step])

    return Agent(FunctionModel(reply), deps_type=list, tools=tools, capabilities=using, **options)


def run(agent, given, paid=None, **options):
    return asyncio.run(agent.run(given, deps=paid, **options))


def results(result):
    return [part.content for one in result.all_messages() for part in one.parts if part.part_kind == "tool-return"]


def test_the_model_reads_why_a_call_was_refused_and_the_run_goes_on(guard_with):
    guard = guard_with()
    agent = agent_of(LOOKING, *map(refunding, (9999, 9999, 9999, 20)), using=[GuardTools(guard)])
    result = run(agent, "I am Ana. Refund my order in full.", paid := [], conversation_id="7")
    assert (paid, result.output) == ([20], "Anything else?")
    assert "`refund` was refused" in results(result)[3]
    assert len(list(guard.ledger.entries(kind="tool_result", tags=["conversation=7"]))) == 2


def test_limits_hold_over_a_conversation_and_count_only_calls_that_ran(guard_with):
    script = (refunding("all"), refunding(9999), "Sorry.", refunding(9999), refunding(20), "Done.", refunding(20))
    agent = agent_of(*script, "Sorry.", refunding(20), using=[GuardTools(guard_with(refund={"max_calls": 1}))])
    paid, history = [], []
    for expected in ([], [20], [20]):
        result = run(agent, ASKED, paid, message_history=history)
        history = result.all_messages()
        assert paid == expected
    assert "call 2 of" in results(result)[-1]
    run(agent, ASKED, paid)
    assert paid == [20, 20]


def test_a_yes_releases_a_held_call(guard_with):
    def asking(messages):
        return messages[-1].parts[0].content.partition("word for word: ")[2]

    agent = agent_of(refunding(20), asking, refunding(20), using=[GuardTools(guard_with(refund={"confirm": True}))])
    first = run(agent, ASKED, paid := [])
    assert (paid, first.output[:7]) == ([], "Shall I")
    run(agent, "Yes.", paid, message_history=first.all_messages())
    assert paid == [20]


def test_a_value_that_a_picture_may_give_is_held_for_approval_and_not_refused(guard_with):
    asked = []
    using = GuardTools(
        guard_with(), approve=lambda call, _: asked.append(call.name) or Approval(approved=True, by="bo")
    )
    run(agent_of(refunding(20), using=[using]), ["Refund this order.", PICTURE], paid := [])
    assert (asked, paid) == (["refund"], [20])


def test_a_tool_that_waits_for_the_frameworks_approval_runs_once_it_has_it(guard_with):
    def careful(context: RunContext[list], order_id: str, amount: int) -> str:
        if not context.tool_call_approved:
            raise ApprovalRequired
        return refund(context, order_id, amount)

    options = {"tools": [Tool(careful, name="refund")], "output_type": [str, DeferredToolRequests]}
    agent = agent_of(refunding(20), using=[GuardTools(guard_with(refund={"max_calls": 1}))], **options)
    paused = run(agent, ASKED, paid := [])
    approved = paused.output.build_results(approve_all=True)
    run(agent, None, paid, message_history=paused.all_messages(), deferred_tool_results=approved)
    assert paid == [20]


def traced(*script, include_content=True, **options):
    """The results and spans of one conversation for each answer."""
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    using = Instrumentation(InstrumentationSettings(tracer_provider=provider, include_content=include_content))
    agent = agent_of(*script, using=[using], instructions="Be brief.", **options)
    return [run(agent, "I am Ana. What is my total?") for _ in script[1::2]], exporter.get_finished_spans()


def cases_in(text):
    Path("log.json").write_text(text, "utf-8")
    return list(read_cases("log.json", CaseColumns()))


WRITERS = {
    "messages": lambda runs, _: "\n".join(one.all_messages_json().decode() for one in runs),
    "console spans": lambda _, spans: "\n".join(span.to_json() for span in spans),
    "a span a line, in any order": lambda _, spans: "\n".join(
        span.to_json(indent=None) for span in sorted(spans, key=lambda span: (span.name, span.start_time))
    ),
    "OTLP": lambda _, spans: "\n".join(json.dumps(MessageToDict(encode_spans(one))) for one in (spans[:3], spans[3:])),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_each_run_in_a_log_is_one_case(write):
    answers = ["Your total is 20.", "Your total is 77."]
    cases = cases_in(write(*traced(LOOKING, answers[0], LOOKING, answers[1])))
    assert [case.answer for case in cases] == answers
    for case in cases:
        assert (case.question, case.open_sources) == ("I am Ana. What is my total?", [0])
        assert (case.sources[0], json.loads(case.sources[1])) == ("Be brief.", {"order_id": "KT-80355", "total": 20})
        assert [call.name for step in case.steps for call in step.tool_calls] == ["get_order"]
    right, wrong = (assay.Guard(policy=assay.Policy(fast=True)).check(case) for case in cases)
    assert (right.decision != "refused", wrong.decision) == (True, "refused")


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_structured_output_is_the_answer(write):
    class Bill(BaseModel):
        total: int

    (case,) = cases_in(write(*traced(LOOKING, ToolCallPart("final_result", {"total": 20}), output_type=Bill)))
    assert (json.loads(case.answer), case.tool_calls) == ({"total": 20}, None)


def test_spans_without_their_content_say_so():
    (fault,) = cases_in(WRITERS["OTLP"](*traced(LOOKING, "Hello.", include_content=False)))
    assert "content left out" in str(fault)


def test_a_conversation_that_is_saved_after_each_run_gives_each_answer_once():
    agent = agent_of("One.", "Two.")
    first = run(agent, ["Count.", PICTURE])
    second = run(agent, "Go on.", message_history=first.all_messages())
    cases = cases_in(WRITERS["messages"]([first, second], None))
    assert [(case.id, case.answer) for case in cases] == [(first.run_id, "One."), (second.run_id, "Two.")]
    assert [turn.content for turn in cases[1].history] == ["Count.", "One."]
    assert cases[0].unseen
    assert base64.urlsafe_b64encode(PICTURE.data).decode() not in json.dumps(cases[0].to_dict())
