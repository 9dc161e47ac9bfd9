import asyncio
import threading

import pytest

from assay import Check, Finding, Guard, InputError, Outcome, Policy
from assay.audit.replay import replay, replayers
from assay.ledger import Ledger
from assay.repair import Endpoint, FunctionModel, Reply, ScriptedModel

QUESTION = "How long do I have to return an item?"
RETURNS = "Unused items can be returned within 30 days."
WRONG, STILL_WRONG = RETURNS.replace("30", "90"), RETURNS.replace("30", "60")
SHIPPING = "Shipping is free on orders over $50."
CASE = {"question": QUESTION, "answer": WRONG, "sources": [SHIPPING, RETURNS]}


def guard(model=None, *, repair=None, **options):
    return Guard(policy=Policy(fast=True, repair={"edits": False} | (repair or {})), model=model, **options)


def trail(verdict):
    return [(one["by"], one["outcome"], one["kept"]) for one in verdict.repairs]


def test_the_findings_and_the_best_passages_go_to_the_model_until_the_checks_admit():
    filler = [f"Branch {name} opens at nine." for name in "ABCDEFGH"]
    model = ScriptedModel([STILL_WRONG, f'Corrected answer: "{RETURNS}"'])
    verdict = guard(model, repair={"passages": 1}).check(CASE | {"sources": [*filler, RETURNS]})
    assert (verdict.decision, verdict.answer, verdict.original.answer) == ("repaired", RETURNS, WRONG)
    assert trail(verdict) == [("model", "refused", True), ("model", "admitted", True)]
    first, second = (call[-1]["content"] for call in model.calls)
    assert f'[9] "{RETURNS}"' in first
    assert "Branch" not in first
    assert ("says 90 days" in first, "says 60 days" in second) == (True, True)
    assert verdict.cost["calls"] == 2


@pytest.mark.parametrize(
    ("replies", "outcomes"),
    [
        ([STILL_WRONG] * 9, ["refused"] * 3),
        (
            ["", Reply(text=RETURNS, status="cut_off"), "I could not find that."],
            ["reply_empty", "reply_cut_off", "unverified"],
        ),
        ([Reply(text="No.", status="refused"), RETURNS], ["reply_refused"]),
        ([OSError("down"), RETURNS], ["reply_failed"]),
        ([SHIPPING] * 3, ["does_not_answer"] * 3),
    ],
)
def test_otherwise_the_original_decision_stands_with_the_attempts(replies, outcomes):
    verdict = guard(ScriptedModel(replies)).check(CASE)
    assert verdict.model_copy(update={"repairs": [], "cost": None}) == guard().check(CASE)
    assert trail(verdict) == [("model", outcome, False) for outcome in outcomes]


def test_a_rewrite_must_settle_what_was_disputed_and_not_something_like_it(marked):
    standard, express = "Standard shipping costs $5.", "Express shipping costs $15."
    case = {"question": "How much is express shipping?", "answer": "Express shipping costs $30."}
    checked = guard(ScriptedModel([standard, "It costs $15."]), checks=[marked({"$30": "$15"})])
    verdict = checked.check(case | {"sources": [f"{standard} {express}"]})
    assert [one["outcome"] for one in verdict.repairs] == ["does_not_answer", "admitted"]


def test_a_rewrite_may_not_drop_a_warning_or_a_step():
    warning = "Never post a damaged battery."
    model = ScriptedModel([RETURNS, f"{RETURNS} {warning}"])
    verdict = guard(model).check(CASE | {"answer": f"{WRONG} {warning}", "sources": [RETURNS, warning]})
    assert ([one["outcome"] for one in verdict.repairs], verdict.decision) == (
        ["drops_content", "admitted"],
        "repaired",
    )
    assert "Keep every statement" in model.calls[1][-1]["content"]
    steps = guard(lambda _: f"1. {RETURNS}").check(CASE | {"answer": f"1. {WRONG}\n2. Hand the parcel to the courier."})
    assert (steps.decision, steps.repairs[0]["outcome"]) == ("refused", "drops_content")


def test_a_rewrite_keeps_the_order_that_the_user_named():
    case = {
        "question": "Is order A-1043 ready?",
        "answer": "Order A-1043 is ready.",
        "sources": ["Order A-1042 is ready."],
    }
    verdict = guard(lambda _: case["sources"][0], repair={"unverified": True}).check(case)
    assert (bool(verdict), verdict.repairs[0]["outcome"]) == (False, "does_not_answer")


def test_a_retrieved_passage_does_not_overrule_the_cases_own():
    verdict = guard(lambda _: WRONG, retriever=lambda _: [WRONG]).check(CASE)
    assert (verdict.decision, len(verdict.repairs)) == ("refused", 3)


def test_the_limits_on_tokens_and_time_hold():
    asked = []

    def spends(_, max_tokens):
        asked.append(max_tokens)
        return Reply(text=STILL_WRONG, input_tokens=400, output_tokens=400)

    assert trail(guard(spends, repair={"max_tokens": 900}).check(CASE))[1:] == [("model", "token_limit", False)]
    assert len(asked) == 1
    assert asked[0] < 900

    released = threading.Event()
    verdict = guard(lambda _: released.wait() and RETURNS, repair={"seconds": 0.2}).check(CASE)
    released.set()
    assert trail(verdict) == [("model", "reply_timed_out", False)]


def test_edits_come_first_and_a_model_is_asked_only_where_they_fail(marked):
    def check(answer, replies):
        checks = [marked({"90 days": "30 days", "gift": None})]
        return guard(ScriptedModel(replies), repair={"edits": True}, checks=checks).check(
            CASE | {"answer": answer, "sources": [RETURNS]}
        )

    assert (check(WRONG, []).answer, check(WRONG, []).cost) == (RETURNS, None)
    padded, better = f"{RETURNS} You get a gift.", f"{RETURNS} Nothing comes with it."
    assert trail(check(padded, [better])) == [("model", "admitted", True)]
    assert trail(check(padded, [OSError()])) == [("model", "reply_failed", False)]


class Tells(Check):
    """A user's check whose message gives the reference away."""

    name, version = "tells", "1"

    def run(self, case, context):
        if case.reference and case.reference not in case.answer:
            fault = {"message": f"Say {case.reference}.", "span": (0, 2), "expected": case.reference}
            return Outcome([Finding(check=self.name, status="fail", code="differs", exact=True, **fault)])
        return None


def test_the_reference_reaches_neither_the_model_nor_an_edit():
    model = ScriptedModel(["It is 12.", "It is 13.", "It is 14.", "It is 15."])
    verdict = Guard(checks=[Tells()]).ask(model, "What is the code?", reference="7351", extra={"gold": "7351"})
    assert (verdict.decision, len(model.calls)) == ("refused", 4)
    assert "7351" not in str(model.calls) + str(verdict.repairs)
    assert (
        Guard()
        .ask(
            ScriptedModel(["It is 12.", "Counting the digits again gives 7351."]), "What is the code?", reference="7351"
        )
        .decision
        == "repaired"
    )


def test_a_retrievers_passages_go_to_the_model_and_join_the_sources():
    queries, model = [], ScriptedModel([RETURNS])

    async def retriever(query):
        queries.append(query)
        return [SHIPPING, RETURNS]

    verdict = guard(model, retriever=retriever, repair={"unverified": True}).check(CASE | {"sources": [SHIPPING]})
    assert (verdict.decision, verdict.repairs[0]["sources"]) == ("repaired", [RETURNS])
    assert verdict.findings[0].evidence[0].source == 1
    assert (QUESTION in queries[0], RETURNS in model.calls[0][-1]["content"]) == (True, True)

    verdict = guard(ScriptedModel([RETURNS]), retriever=lambda _: 1 / 0).check(CASE)
    assert (verdict.decision, "ZeroDivisionError" in verdict.repairs[0]["error"]) == ("repaired", True)


def test_ask_generates_checks_and_repairs():
    model = ScriptedModel([WRONG])
    verdict = Guard(policy=Policy(fast=True)).ask(model, QUESTION, sources=CASE["sources"], history=["Hello."], id="q1")
    assert (verdict.id, verdict.decision, verdict.answer, verdict.cost["calls"]) == ("q1", "repaired", RETURNS, 1)
    assert [turn["content"] for turn in model.calls[0]][1:] == [
        "Hello.",
        f"Sources:\n[1] {SHIPPING}\n[2] {RETURNS}\n\nQuestion: {QUESTION}",
    ]
    assert guard(retriever=lambda _: [RETURNS]).ask(lambda _: RETURNS, QUESTION).decision == "admitted"


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(text=RETURNS, status="cut_off"), "reply_cut_off"),
        (Reply(text=RETURNS, status="refused"), "reply_refused"),
        ("", "reply_empty"),
        ("<think>Let me see.</think>", "reply_empty"),
        (TimeoutError(), "reply_timed_out"),
        (OSError("down"), "reply_failed"),
    ],
)
def test_a_reply_that_is_not_whole_is_never_admitted(reply, reason):
    verdict = guard().ask(ScriptedModel([reply, RETURNS]), QUESTION, sources=[RETURNS])
    assert (verdict.decision, verdict.reason, verdict.cost["calls"]) == ("unverified", reason, 1)


@pytest.mark.parametrize("fields", [{"answer": "x"}, {"source": "x"}, {"open_sources": [3]}])
def test_bad_input_to_ask_costs_no_call(fields):
    model = ScriptedModel([RETURNS])
    with pytest.raises(InputError):
        guard().ask(model, QUESTION, **fields)
    assert not model.calls


def test_an_async_model_writes_and_rewrites_on_the_callers_loop():
    async def main():
        loop = asyncio.get_running_loop()

        async def model(prompt):
            assert asyncio.get_running_loop() is loop
            return RETURNS if "Problems:" in prompt else WRONG

        shared = guard()
        return await asyncio.gather(*(shared.aask(model, QUESTION, sources=[RETURNS]) for _ in range(20)))

    assert {(verdict.decision, verdict.cost["calls"]) for verdict in asyncio.run(main())} == {("repaired", 2)}


def test_workers_give_the_same_repairs():
    model = FunctionModel(lambda _: RETURNS)
    assert guard(model).check_many([CASE] * 2, workers=2) == [guard(model).check(CASE)] * 2


@pytest.mark.parametrize("run_models", [False, True])
def test_each_call_and_its_cost_is_recorded_with_no_key_and_replays_with_no_model(
    fake_endpoint, monkeypatch, tmp_path, run_models
):
    monkeypatch.setenv("MY_KEY", "sk-secret-1234")
    replies = iter([WRONG, STILL_WRONG, RETURNS, (500, {}), "Hmm.", "Reject.", "Reject."])
    fake_endpoint.respond = lambda _: next(replies)
    table = {"name": "m", "base_url": fake_endpoint.base_url, "api_key_env": "MY_KEY", "input_price": 10}
    table |= {"retries": 0, "concurrency": 1}
    policy = Policy(fast=True, model=table, repair={"edits": False}, panel=True)
    with Guard(policy=policy, ledger="log.db", retriever=lambda _: [SHIPPING]) as recording:
        asked = recording.ask(Endpoint(**table), QUESTION, sources=[RETURNS])
        recording.check(CASE)
    with Guard(policy=Policy(model=table, panel=True), ledger="log.db") as recording:
        assert recording.check({"answer": "The shop is in Leeds."}).reason == "panel"
    assert asked.cost == {"calls": 3, "input_tokens": 300, "output_tokens": 60, "cost": 0.003}

    monkeypatch.delenv("MY_KEY")
    with Ledger("log.db") as ledger:
        calls = [call for key, call in ledger.entry(0).data["observations"].items() if key.startswith("chat:")]
        assert sorted((call["purpose"], call["reply"]["cost"]) for call in calls) == [
            ("answer", 0.001),
            ("rewrite 1", 0.001),
            ("rewrite 2", 0.001),
        ]
        assert [one.status for one in replay(ledger, ledger.entries(), replayers(run_models=run_models))] == [
            "same"
        ] * 3
    assert len(fake_endpoint.requests) == 7
    assert not any(b"sk-secret" in file.read_bytes() for file in tmp_path.iterdir() if file.is_file())


@pytest.mark.full
def test_ask_with_a_real_server(real_model):
    model = Endpoint(real_model.name, base_url=real_model.base_url, temperature=0, max_tokens=40, timeout=300)
    verdict = guard(repair={"rewrites": 1, "seconds": 600}).ask(model, QUESTION, sources=[RETURNS])
    assert verdict.answer
    assert verdict.cost["input_tokens"] > len(RETURNS.split())
    assert verdict.decision not in ("admitted", "repaired") or "30" in verdict.answer
