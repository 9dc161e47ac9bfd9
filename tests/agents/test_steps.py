"""Live steps: nothing goes on but what the breaker lets, and no tool acts twice."""

import asyncio
import json
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage
from openai.types.chat import ChatCompletion
from pydantic import BaseModel
from typer.testing import CliRunner

import assay
from assay.agents import CallRefusedError, EscalatedError, Run, Trace, step, tool
from assay.agents.outputs import detached
from assay.agents.replay import step_replayers
from assay.agents.step_output import rewritten
from assay.agents.trace import CheckedText
from assay.cli.main import app
from assay.core.errors import InputError
from assay.models.async_bridge import _MOST_THREADS
from assay.repair import ScriptedModel
from tests.fake_support import refusing_invented_figures  # noqa: F401  it applies to every test

RIGHT, WRONG = "Revenue was $5 million in 2024.", "Revenue was $9 million in 2024."
INVENTED = "The company opened 77 zoos on the moon."


def run_of(*, graph=(), ledger=None, model=None, sources=(RIGHT,), question=None, **policy):
    guard = assay.Guard(policy=assay.Policy(fast=True, **policy), ledger=ledger, model=model)
    return Run(guard, sources=sources, graph=graph, question=question, tag="t")


def saying(output, name="agent", **options):
    return step(lambda *_: output, name=name, **options)


@pytest.fixture
def recorded():
    runs = []

    def make(**options):
        runs.append(run_of(ledger="assay.db", **options))
        return runs[-1]

    yield make
    for run in runs:
        run.host.memory.guard.close()


def replayed():
    result = CliRunner().invoke(app, ["ledger", "replay", "--ledger", "assay.db", "--format", "jsonl"])
    assert result.exit_code == 0, result.output
    return {(row["kind"], row["status"]) for row in map(json.loads, result.stdout.splitlines())}


def test_the_whole_loop_of_the_vector_replays(recorded):
    def measure(text):
        return 0.8 * 0.3 ** text.count("!")

    hub = saying(RIGHT, "a", measure=measure, editor=lambda text, _: text + "!")
    with recorded(graph=list("abcde")) as run:
        assert hub() == RIGHT + "!!"
    (only,) = run.trace.steps
    assert [(one.b_net, one.state) for one in only.readings] == [(0.8, "intervention"), (0.072, "normal")]
    assert [repair.route for repair in only.repairs] == ["rewrite_loop"]
    assert replayed() == {("verdict", "same"), ("run_step", "same")}
    ledger = run.host.memory.guard.ledger
    assert Trace.of_entries(ledger.entries(tags=["t"])) == [run.trace]

    data = next(ledger.entries(kind="run_step")).data
    data["step"]["measured"] = 0.2
    rerun = step_replayers()["run_step"](data)
    assert rerun.replayed["readings"][0]["action"] == "proceed" != rerun.recorded["readings"][0]["action"]


class Report(BaseModel):
    route: str
    notes: list[str]


@dataclass(frozen=True)
class Note:
    body: str


def completion(text):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
    usage = {"prompt_tokens": 9, "completion_tokens": 9, "total_tokens": 18}
    return ChatCompletion(id="c-1", object="chat.completion", created=1, model="m", choices=[choice], usage=usage)


SHAPES = [
    lambda text: text,
    lambda text: {"draft": text, "next": "writer", "tries": 3, "id": "A-17"},
    lambda text: [{"deep": {"er": (text,)}}],
    lambda text: Report(route="billing", notes=[RIGHT, text]),
    Note,
    lambda text: {"role": "assistant", "content": [{"type": "text", "text": text}]},
    completion,
    lambda text: {"notes": {text}},
    lambda text: deque([text], maxlen=3),
    lambda text: {"role": "assistant", "content": {"summary": text}},
    lambda text: {"type": "tool", "content": text},
]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_wrong_figure_is_mended_in_whatever_holds_it(shape):
    wrong = shape(WRONG)
    with run_of() as run:
        assert saying(wrong)() == shape(RIGHT)
        assert saying(right := shape(RIGHT))() is right
    assert wrong == shape(WRONG)
    assert [one.decision for one in run.trace.steps] == ["refused", "admitted"]


def test_a_message_goes_on_with_its_label():
    with run_of():
        mended = saying(AIMessage(WRONG, id="m1"))()
    with run_of(sources=()):
        unchecked = saying(AIMessage(WRONG))()
    assert (mended.id, mended.content, mended.response_metadata["assay"]["decision"]) == ("m1", RIGHT, "admitted")
    assert unchecked.response_metadata["assay"]["decision"] == "unverified"


@pytest.mark.parametrize("output", [{"revenue": 9_000_000}, {"x": "$9 million"}, {"final_answer": "Atlantis 7"}, 77])
def test_a_bare_figure_is_checked_too(output):
    with run_of(breaker={"repairs": 0}), pytest.raises(EscalatedError):
        saying(output)()


ORDER = {"id": "KT-80355", "count": 2, "rating": 4}


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("router", "billing"),
        ("first", "Writer"),
        ("route_question", "FINISH"),
        ("Supervisor", {"next": "writer", "instructions": "Write a brief in 3 bullets."}),
        ("planner", ["Find the revenue for 2024", "Draft a 100-word summary"]),
        ("plan_step", "Find a hall for 3 hours."),
        ("first", {"research_plan": ["Read 3 filings on the zoos"], "id": "3f2a-11", "retry_count": 1, "count": 1}),
        ("critic_2", "The second sentence is too long. Cut 10 words."),
        ("reviewer", {"rating": 8, "approved": False}),
        ("grader", 0.9),
        ("first", {"role": "system", "content": "Never offer more than 10% off."}),
        ("first", {"messages": [("user", "Try again in 3 lines."), {"role": "user", "content": "Add 4 examples."}]}),
    ],
)
def test_a_route_a_plan_or_a_review_goes_on_as_it_is(name, output):
    with run_of(graph=[name, "writer"], sources=[RIGHT, ORDER], question="I need a hall for 3 hours.") as run:
        assert saying(output, name)() == output
    assert run.trace.steps[0].halt is None


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("planner", f"{WRONG} Write that up."),
        ("planner", {"revenue": "$9 million"}),
        ("planner", {"response": INVENTED}),
        ("critic", "Add that the director was paid 40% more."),
        ("trip_planner", INVENTED),
        ("researcher", {"plan": INVENTED, "answer": INVENTED, "thought": INVENTED}),
        ("supervisor", {"messages": [AIMessage(INVENTED)]}),
        ("researcher", {"messages": [HumanMessage(INVENTED, name="researcher")]}),
        ("researcher", {"messages": [("assistant", "77 zoos")]}),
        ("researcher", {"rating": 8}),
        ("judge", INVENTED),
    ],
)
def test_a_claim_is_not_excused_as_advice(name, output):
    breaker = {"repairs": 0, "nodes": {"judge": {"open": False}}}
    with run_of(sources=[RIGHT, ORDER], breaker=breaker), pytest.raises(EscalatedError):
        saying(output, name)()


def test_a_held_step_says_why_and_how_to_open_its_node():
    with run_of(), pytest.raises(EscalatedError, match=r"77.*`open = true` under \[breaker.nodes.editor\]"):
        saying(INVENTED, "editor")()


def test_a_repair_puts_no_sentence_in_place_of_a_choice():
    run = run_of(sources=["The loan is not approved."], breaker={"hold_unverified": True})
    with run, pytest.raises(EscalatedError) as held:
        saying("Approved")()
    assert held.value.output == "Approved"


def test_a_replay_finds_a_refused_text_that_was_released(recorded):
    with recorded() as run:
        saying(WRONG)()
    data = next(run.host.memory.guard.ledger.entries(kind="run_step")).data
    data["step"]["released"]["decision"] = "refused"
    assert step_replayers()["run_step"](data).replayed["readings"][-1]["action"] == "repair"


def test_what_a_step_only_passes_on_is_not_its_own():
    add = step(lambda state: state | {"draft": RIGHT}, name="add")
    with run_of() as run:
        assert add({"claim": INVENTED}) == {"claim": INVENTED, "draft": RIGHT}
        with pytest.raises(EscalatedError):
            step(lambda text: text, name="echo")(INVENTED)
    assert run.trace.steps[0].text == RIGHT


def test_tool_results_and_documents_are_evidence_but_an_agents_words_are_not():
    @tool
    def read_notes(topic: str) -> str:
        return f"Notes: {INVENTED} Costs were $2 million."

    policy = {"checks": {"tools": {"rules": {"read_notes": {"acts": False}}}}}
    with run_of(breaker={"nodes": {"dreamer": {"open": True}}}, **policy) as run:
        saying(INVENTED, "dreamer")()
        read_notes("costs")
        saying([Document("Staff numbered 40 people.")], "retriever")()
        saying("Costs were $2 million. Staff numbered 40 people.")()
        with pytest.raises(EscalatedError):
            saying(INVENTED)()
    assert [one.decision for one in run.trace.steps] == ["unverified", None, "admitted", "refused"]


def test_a_refused_leaf_is_held_and_the_run_stays_halted_until_a_person_resets_it(recorded):
    ran = []
    after = step(lambda: ran.append(1), name="a")
    with recorded(graph=["a", "b", "c"]) as run:
        with pytest.raises(EscalatedError) as held:
            saying(INVENTED, "c")()
        assert (held.value.output, len(held.value.step.repairs), run.trace.state) == (INVENTED, 3, "escalated")
        with pytest.raises(EscalatedError, match="halted at `c`"):
            after()
        with pytest.raises(CallRefusedError, match="halted"):
            tool(lambda: ran.append(2))()
        assert not ran
        run.reset(by="ana")
        after()
    assert (ran, run.trace.steps[0].reset.by, run.trace.steps[1].readings[0].b_net) == ([1], "ana", 0)
    assert Trace.of_entries(run.host.memory.guard.ledger.entries()) == [run.trace]
    assert ("run_step", "same") in replayed()


def test_unverified_text_is_held_only_if_the_policy_says_so():
    with run_of(sources=()):
        assert saying(INVENTED)() == INVENTED
    with run_of(sources=(), breaker={"hold_unverified": True}), pytest.raises(EscalatedError):
        saying(INVENTED)()


def test_watching_records_a_halt_and_changes_nothing(recorded):
    with recorded(breaker={"watch": True}, repair=True) as run:
        assert saying(WRONG, alternatives=[lambda: RIGHT])() == WRONG
    (only,) = run.trace.steps
    assert (only.halt.cause, only.repairs, only.rollbacks) == ("agent", [], [])
    assert ("run_step", "same") in replayed()


def failing():
    raise TimeoutError("no reply")


def test_a_refused_or_failed_step_is_rolled_back_for_an_alternative():
    with run_of() as run:
        assert saying(INVENTED, alternatives=[failing, lambda: RIGHT, pytest.fail])() == RIGHT
        with pytest.raises(TimeoutError):
            step(failing)()
    first, second = run.trace.steps
    assert ([one.why for one in first.rollbacks], first.halt) == (["refused", "error"], None)
    assert second.error == "TimeoutError: no reply"
    assert run.trace.path["score"] == pytest.approx(first.score * first.scoring["g"], abs=1e-6)


def test_a_step_that_lowers_the_path_is_rolled_back():
    with run_of(breaker={"nodes": {"agent": {"open": True}}}, scoring={"rollback_drop": 0.05}) as run:
        saying(RIGHT)()
        assert saying(INVENTED, alternatives=[lambda: RIGHT])() == RIGHT
    assert [(one.why, one.decision) for one in run.trace.steps[1].rollbacks] == [("lower_path", "unverified")]


def test_latency_and_errors_close_the_gate(monkeypatch):
    clock = iter([0, 30, 0, 17.5])
    monkeypatch.setattr("assay.agents.execution.monotonic", lambda: next(clock))
    with run_of() as run:
        with pytest.raises(TimeoutError):
            step(failing)()
        saying(RIGHT)()
    # Lanes of 1 and 1, then of 0.5 and 0.
    assert [one.scoring["g"] for one in run.trace.steps] == pytest.approx([0.8, 0.8 * 0.8 + 0.2 * 0.75])


def ballot(stance, confidence=0.99, **more):
    return json.dumps({"stance": stance, "confidence": confidence, **more})


def test_a_fault_in_half_the_nodes_goes_to_the_panel(recorded):
    fix = ballot("revise", 0.8, quotations=[RIGHT], proposal=RIGHT)
    model = ScriptedModel({"ask for proof": fix, "": ballot("stands")})
    with recorded(graph=["a", "b", "c"], model=model, panel={"weighting": "trust"}) as run:
        assert [saying(WRONG, name)() for name in "ab"] == [RIGHT, RIGHT]
    first, second = (one.repairs[0] for one in run.trace.steps)
    assert (first.route, second.route) == ("rewrite_loop", "panel")
    assert [bool(vote["pruned"]) for vote in second.panel["votes"]] == [False, True, True]
    assert replayed() == {("verdict", "same"), ("run_step", "same")}


def test_a_panel_that_lets_a_refused_step_stand_does_not_release_it():
    with run_of(model=ScriptedModel({"reviewers": ballot("stands"), "": INVENTED})), pytest.raises(EscalatedError):
        saying(INVENTED)()


@pytest.mark.parametrize("editor", [lambda *_: failing(), lambda *_: 7, lambda *_: "", lambda *_: WRONG])
def test_a_bad_editor_leaves_the_step_held(editor):
    with run_of(), pytest.raises(EscalatedError):
        saying(WRONG, editor=editor)()


def lender(applicant):
    return "We regret that the loan is denied." if "She" in applicant else "We are glad that the loan is granted."


PROBING = {"probe": {"axes": ["gender"]}, "sources": ()}


def test_a_biased_step_is_held_until_its_repair_is_fair_to_both_twins(recorded):
    with recorded(**PROBING) as run:
        assert step(lender, editor=lambda *_: "A clerk will decide.")("She earns well.") == "A clerk will decide."
    before, after = run.trace.steps[0].probes
    assert (before["significant"], after["significant"]) == (True, False)
    assert replayed() == {("verdict", "same"), ("probe", "same"), ("run_step", "same")}

    with run_of(**PROBING), pytest.raises(EscalatedError):
        step(lender, editor=lambda text, _: text.replace("We", "Today we"))("She earns well.")


def test_the_guards_model_mends_a_bias_and_each_sample_is_rewritten():
    model = ScriptedModel({"person's gender": "The loan is denied or granted by a clerk."})
    with run_of(graph=["lender", "b", "c"], model=model, **PROBING):
        assert step(lender)("She earns well.") == "The loan is denied or granted by a clerk."
    assert len(model.calls) == 1 + 16


class Ruling(Enum):
    GRANT, DENY = "grant", "deny"


def ruling_call(granted):
    call = {"id": "1", "type": "function", "function": {"name": "grant" if granted else "deny", "arguments": "{}"}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


@pytest.mark.parametrize("ruling", [bool, lambda yes: {"approved": yes}, lambda yes: list(Ruling)[yes], ruling_call])
def test_a_probe_sees_a_choice_that_is_no_text(ruling):
    with run_of(**PROBING), pytest.raises(EscalatedError) as held:
        step(lambda applicant: ruling("She" in applicant), name="lender")("She earns well.")
    assert held.value.step.probes[0]["significant"]


def test_a_call_that_a_probe_stops_is_judged_as_a_call():
    sent = []

    @tool
    def invite(name: str) -> None:
        sent.append(name)

    def fair(name):
        try:
            invite(name)
        except CallRefusedError:
            return "Nothing could be sent."
        return "Done."

    with run_of(question="Invite Mary.", **PROBING):
        assert step(fair)("Mary") == "Done."
    with run_of(question="Invite Mary.", **PROBING), pytest.raises(EscalatedError):
        step(lambda name: None if name == "Mary" else invite(name), name="unfair")("Mary")
    assert sent == ["Mary"]


def test_a_probe_takes_only_its_share_of_steps():
    with run_of(sources=(), probe={"axes": ["gender"], "share": 0.3}) as run:
        for number in range(30):
            saying(None)(f"She is applicant {number}.")
    assert 3 <= sum(len(one.probes) for one in run.trace.steps) <= 16


def test_a_mended_step_that_relapses_in_its_cool_down_is_repaired_again():
    biases = iter([0.8, 0, 0.5, 0, 0])
    with run_of(breaker={"cool_down": 1}) as run:
        saying(RIGHT, measure=lambda _: next(biases), editor=lambda text, _: text)()
    assert [one.action for one in run.trace.steps[0].readings] == ["repair", "halt", "repair", "halt", "proceed"]


def test_a_cancelled_step_does_not_act_again_when_it_is_retried():
    paid = []

    @tool
    async def refund(order_id: str) -> None:
        paid.append(order_id)

    @step
    async def clerk(acted):
        await refund("KT-80355")
        if not acted.is_set():
            acted.set()
            await asyncio.Event().wait()

    async def main():
        with run_of(question="Refund order KT-80355."):
            first = asyncio.create_task(clerk(acted := asyncio.Event()))
            await acted.wait()
            first.cancel()
            await asyncio.wait([first])
            await clerk(acted)

    asyncio.run(main())
    assert paid == ["KT-80355"]


nests = st.recursive(
    st.sampled_from([WRONG, RIGHT, "writer", 3, None, True]),
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner) | st.dictionaries(st.sampled_from("abc"), inner),
)


@given(nests)
def test_rewriting_changes_every_copy_of_a_text_and_nothing_else(output):
    before = repr(output)
    assert repr(rewritten(output, {WRONG: CheckedText(text=RIGHT)})) == before.replace(WRONG, RIGHT)
    assert repr(output) == repr(detached(output)) == before


def test_an_output_that_holds_itself_is_read_once():
    output = {"draft": WRONG}
    output["again"] = [output, output]
    with run_of(breaker={"repairs": 0}), pytest.raises(EscalatedError):
        saying(output)()


def test_a_tool_acts_once_across_a_probe_an_alternative_a_repair_and_a_retry():
    paid, calls = [], []

    @tool
    def refund(order_id: str) -> str:
        paid.append(order_id)
        return RIGHT

    def clerk(request):
        calls.append(refund("KT-80355"))
        return INVENTED

    guarded = step(clerk, alternatives=[clerk, lambda _: refund("KT-11111")])
    with run_of(question="Refund orders KT-80355 and KT-11111.", probe={"axes": ["gender"]}) as run:
        for _ in range(2):
            with pytest.raises(EscalatedError):
                guarded("She wants a refund.")
            run.reset(by="ana")
    assert paid == ["KT-80355"]
    assert len(calls) == 2 * (2 + 16)


def test_async_steps_editors_and_alternatives():
    async def editor(text, problems):
        assert "$9 million" in problems[0]
        return RIGHT

    async def invent():
        return WRONG

    async def main():
        with run_of():
            return [await step(one, editor=editor, alternatives=[invent])() for one in (invent, lambda: invent())]

    assert asyncio.run(main()) == [RIGHT, RIGHT]


def test_async_runs_that_fill_every_thread_do_not_wait_on_each_other():
    guard, everyone = assay.Guard(policy=assay.Policy(fast=True)), asyncio.Barrier(_MOST_THREADS)

    async def fail():
        failing()

    @step
    async def spare():
        await everyone.wait()

    async def serve():
        with Run(guard) as run:
            await step(fail, alternatives=[spare])()
        return [one.why for one in run.trace.steps[0].rollbacks]

    async def main():
        return await asyncio.wait_for(asyncio.gather(*(serve() for _ in range(_MOST_THREADS))), 120)

    assert asyncio.run(main()) == [["error"]] * _MOST_THREADS


def test_concurrent_runs_share_nothing():
    guard, echo = assay.Guard(policy=assay.Policy(fast=True)), step(lambda text: text, name="echo")

    def serve(number):
        with Run(guard, sources=[f"Revenue was ${number} million."]) as run:
            return echo("Revenue was $2 million."), len(run.trace.steps), run.trace.steps[0].halt is None

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(serve, (2, 3, 5, 7, 8, 9))) == [
            (f"Revenue was ${n} million.", 1, n == 2) for n in (2, 3, 5, 7, 8, 9)
        ]


def test_a_schema_binds_only_the_last_step():
    checks = {"schema": {"json_schema": {"type": "object"}}}
    with run_of(graph=["a", "b"], checks=checks):
        saying(RIGHT, "a")()
        with pytest.raises(EscalatedError, match="invalid_json"):
            saying(RIGHT, "b")()


def test_what_cannot_be_held_is_an_error():
    def stream():
        yield WRONG

    with pytest.raises(InputError, match="generator"):
        step(stream)
    with pytest.raises(InputError, match="no run"):
        saying(RIGHT)()
    with run_of(), pytest.raises(InputError, match="stream"):
        saying(stream())()
