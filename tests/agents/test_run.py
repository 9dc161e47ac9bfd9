import asyncio
import json
import pickle
import runpy
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from pydantic import BaseModel

import assay
from assay.agents import Approval, CallHeldError, CallRefusedError, Run, tool
from assay.agents.memory import attempt
from assay.audit.replay import replay, replayers
from assay.ledger import Ledger, verify_receipt

EXAMPLE = Path(__file__).parents[2] / "examples" / "refund_agent.py"
QUESTION = "Refund £20 on order KT-1001, and £30 on order KT-2002."
FIRST = {"name": "refund", "arguments": {"order_id": "KT-1001", "amount": 20}}
SECOND = {"name": "refund", "arguments": {"order_id": "KT-2002", "amount": 30}}
DOUBTFUL = {"name": "refund", "arguments": {"order_id": "KT-1001", "amount": 30}}


@pytest.fixture
def paid():
    return []


@pytest.fixture
def refund(paid):
    def refund(order_id: str, amount: float) -> str:
        paid.append(amount)
        return "sent"

    return refund


@pytest.fixture
def guard_with():
    guards = []

    def make(ledger="runs.db", **rules):
        policy = assay.Policy(checks={"tools": {"rules": rules}})
        guards.append(assay.Guard(policy=policy, ledger=ledger))
        return guards[-1]

    yield make
    for guard in guards:
        guard.close()


def kinds(guard, run):
    return [entry.kind for entry in guard.ledger.entries(tags=[run.tag])]


def test_the_example_pays_once_and_leaves_an_auditor_the_whole_story():
    example = runpy.run_path(str(EXAMPLE))
    example["main"]()
    assert example["paid"] == [("KT-55802", 27.9)]
    command = [sys.executable, "-m", "assay", "ledger", "receipt", "--ledger", "refunds.db", "--tag", "ticket=4471"]
    bundle = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    with Ledger("refunds.db") as ledger:
        story = verify_receipt(bundle, key=ledger.key()).entries
        replays = {one.status for one in replay(ledger, ledger.entries(kind="verdict"), replayers())}
    assert [entry.data["verdict"]["reason"] if entry.kind == "verdict" else entry.kind for entry in story] == [
        *("valid_call", "tool_call", "tool_result", "untraced_id", "not_from_result"),
        *("valid_call", "tool_call", "tool_result", "too_many_calls"),
    ]
    assert replays == {"same"}


def test_a_wrapped_function_runs_only_when_its_call_is_right(refund, paid):
    checked = tool(refund)
    with Run(assay.Guard(), question=QUESTION):
        assert checked("KT-1001", amount=20) == "sent"
        with pytest.raises(CallRefusedError, match=r"KT-1010.*Values given: \"KT-1001\"") as caught:
            checked("KT-1010", 20)
        with pytest.raises(CallRefusedError, match="'amount' is a required"):
            checked("KT-1001")
    assert pickle.loads(pickle.dumps(caught.value)).verdict.reason == "untraced_id"
    with pytest.raises(assay.InputError, match="no run"):
        checked("KT-2002", 30)
    assert paid == [20]


def test_the_call_is_on_record_before_it_runs(guard_with):
    def ping() -> list[str]:
        return kinds(guard, run)

    guard = guard_with()
    run = Run(guard, tools=[ping])
    assert run.call({"name": "ping"}) == ["verdict", "tool_call"]
    assert kinds(guard, run) == ["verdict", "tool_call", "tool_result"]


def test_nothing_acts_when_the_ledger_cannot_be_written(guard_with, refund, paid):
    Path("broken.db").write_text("not a database")
    run = Run(guard_with("broken.db"), question=QUESTION, tools=[refund])
    with pytest.warns(assay.LedgerWarning), pytest.raises(assay.LedgerError):
        run.call(FIRST)
    assert not paid


def test_an_unverified_call_that_acts_waits_for_a_person(guard_with, refund, paid):
    answers = [None, Approval(approved=False, by="ana"), True, Approval(approved=True, by="ben")]

    def approve(call, verdict):
        assert (call.arguments, verdict.decision, paid) == (DOUBTFUL["arguments"], "unverified", [])
        call.arguments["amount"] = 9999
        return answers.pop(0)

    guard = guard_with(refund={"max_calls": 1})
    run = Run(guard, question=QUESTION, tools=[refund], approve=approve)
    for error in (CallHeldError, CallHeldError, assay.InputError):
        with pytest.raises(error):
            run.call(DOUBTFUL)
    assert (run.call(DOUBTFUL), paid) == ("sent", [30])
    decisions = [(entry.data["by"], entry.data["approved"]) for entry in guard.ledger.entries(kind="tool_approval")]
    assert decisions == [("ana", False), ("ben", True)]
    assert [entry.data["approver"] for entry in guard.ledger.entries(kind="tool_call")] == ["ben"]


def test_nobody_is_asked_about_a_refused_call(refund):
    run = Run(assay.Guard(), question=QUESTION, tools=[refund], approve=lambda *_: pytest.fail("asked"))
    for call in ({"name": "wipe"}, {"name": "refund", "arguments": "{"}):
        with pytest.raises(CallRefusedError):
            run.call(call)


def test_a_tool_acts_unless_the_policy_says_otherwise(guard_with, refund):
    with pytest.raises(CallHeldError, match="nobody approved"):
        Run(guard_with(None), question=QUESTION, tools=[refund]).call(DOUBTFUL)
    assert Run(guard_with(None, refund={"acts": False}), question=QUESTION, tools=[refund]).call(DOUBTFUL) == "sent"


def test_results_and_later_turns_account_for_arguments_but_errors_do_not(refund):
    def find(email: str) -> dict:
        if email.startswith("old"):
            raise LookupError("try order KT-1001")
        return {"order_id": "KT-1001", "total": 20}

    run = Run(assay.Guard(), question="Refund my order. I am old@example.org.", tools=[find, refund])
    with pytest.raises(LookupError):
        run.call({"name": "find", "arguments": {"email": "old@example.org"}})
    with pytest.raises(CallRefusedError):
        run.call(FIRST)
    run.tell("Try new@example.org.")
    run.call({"name": "find", "arguments": {"email": "new@example.org"}})
    assert run.call(FIRST) == "sent"


def test_a_call_that_failed_still_counts(guard_with):
    def refund(order_id: str, amount: float):
        raise TimeoutError("the bank did not answer")

    guard = guard_with(refund={"max_calls": 1})
    run = Run(guard, question=QUESTION, tools=[refund])
    with pytest.raises(TimeoutError):
        run.call(FIRST)
    with pytest.raises(CallRefusedError, match="allows 1"):
        run.call(FIRST)
    assert "did not answer" in next(guard.ledger.entries(kind="tool_result")).data["error"]


def test_a_function_gets_values_of_its_annotated_types():
    class Line(BaseModel):
        amount: Decimal

    def book(day: date, line: Line, note: str | None = None):
        return day, line.amount, object()

    run = Run(assay.Guard(), question="Book $9.50 on 3 May 2026.", tools=[book])
    result = run.call({"name": "book", "arguments": '{"day": "2026-05-03", "line": {"amount": "9.50"}}'})
    assert result[:2] == (date(2026, 5, 3), Decimal("9.50"))
    assert run.tools[0]["function"]["parameters"]["required"] == ["day", "line"]


def test_what_cannot_be_a_tool():
    def stream():
        yield

    def locked(lock: threading.Event): ...

    for function in (stream, locked, lambda *values: None, print):
        with pytest.raises(assay.InputError):
            tool(function)


@pytest.mark.parametrize("rule", [{"max_calls": 1}, {"arguments": {"amount": {"max_sum": 40}}}])
def test_two_threads_never_both_get_the_last_of_an_allowance(rule, refund, paid):
    meeting = threading.Barrier(2)

    class Meet(assay.Check):
        """Holds one thread inside its check, so that the other would catch up with it if it could."""

        name = "meet"
        version = "1"

        def run(self, case, context):
            with suppress(threading.BrokenBarrierError):
                meeting.wait(0.2)

    guard = assay.Guard(policy=assay.Policy(checks={"tools": {"rules": {"refund": rule}}}), checks=[Meet()])
    run = Run(guard, question=QUESTION, tools=[refund])
    with ThreadPoolExecutor(2) as pool:
        errors = [future.exception() for future in [pool.submit(run.call, call) for call in (FIRST, SECOND)]]
    assert len(paid) == 1
    assert {type(error) for error in errors} == {type(None), CallRefusedError}


def test_a_call_that_waits_for_approval_holds_its_allowance(guard_with, refund, paid):
    def approve(call, verdict):
        with pytest.raises(CallRefusedError, match="allows 1"):
            run.call(SECOND)
        return Approval(approved=True, by="ana")

    run = Run(guard_with(None, refund={"max_calls": 1}), question=QUESTION, tools=[refund], approve=approve)
    run.call(DOUBTFUL)
    assert paid == [30]


def test_async_tools_in_concurrent_runs(guard_with, paid):
    @tool
    async def refund(order_id: str, amount: float) -> float:
        await asyncio.sleep(0)
        paid.append(amount)
        return amount

    async def approve(call, verdict):
        return Approval(approved=True, by="ana")

    async def agent(*calls):
        with Run(guard, question=QUESTION, approve=approve):
            return await asyncio.gather(*(refund(**call["arguments"]) for call in calls), return_exceptions=True)

    async def main():
        return await asyncio.gather(agent(FIRST, SECOND), agent(DOUBTFUL))

    guard = guard_with(refund={"max_calls": 1})
    raced, approved = asyncio.run(main())
    assert {type(result) for result in raced} == {float, CallRefusedError}
    assert (approved, len(paid)) == ([30], 2)


def test_a_wait_that_is_cancelled_gives_its_allowance_back(guard_with, refund, paid):
    async def main():
        asked = asyncio.Event()

        async def approve(call, verdict):
            asked.set()
            await asyncio.Event().wait()

        run = Run(guard_with(None, refund={"max_calls": 1}), question=QUESTION, tools=[refund], approve=approve)
        waiting = asyncio.create_task(run.acall(DOUBTFUL))
        await asked.wait()
        waiting.cancel()
        await asyncio.wait([waiting])
        await run.acall(FIRST)

    asyncio.run(main())
    assert paid == [20]


def test_a_call_sent_again_under_its_id_runs_once(refund, paid):
    run = Run(assay.Guard(), question=QUESTION, tools=[refund])
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run.call, [FIRST | {"id": "call_1"}] * 4)) == ["sent"] * 4
    with pytest.raises(CallHeldError, match="already been called"):
        run.call(FIRST | {"id": "call_2"})
    assert paid == [20]


def test_a_step_acts_once_however_often_it_is_attempted(refund, paid):
    run = Run(assay.Guard(), question=QUESTION, tools=[refund])
    with attempt("probe", may_act=False), attempt("inner"), pytest.raises(CallRefusedError, match="may not act"):
        run.call(FIRST)
    for may_act in (True, True, False):
        with attempt("pay", may_act=may_act):
            assert run.call(FIRST) == "sent"
    with attempt("pay", may_act=False), pytest.raises(CallRefusedError, match="may not act"):
        run.call(SECOND)
    assert paid == [20]
