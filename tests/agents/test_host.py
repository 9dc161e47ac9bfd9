import asyncio

import pytest

import assay
from assay.agents import Approval, CallHeldError, CallRefusedError, Run, step
from assay.agents.host import Host, HostedTool
from assay.core.case import ToolCall
from assay.ledger import Event

REFUND = {"name": "refund", "inputSchema": {"type": "object"}}
ASKED = {"role": "user", "content": "Refund £20 on order KT-80355."}


def guard_of(ledger=None, **rule):
    return assay.Guard(policy=assay.Policy(fast=True, checks={"tools": {"rules": {"refund": rule}}}), ledger=ledger)


def call(amount=20, id="c1"):
    return ToolCall(name="refund", arguments={"order_id": "KT-80355", "amount": amount}, id=id)


def logged(made, result):
    return [
        {"role": "assistant", "tool_calls": [made.model_dump(exclude_defaults=True)]},
        {"role": "tool", "tool_call_id": made.id, "content": result},
    ]


def test_a_hosted_tool_runs_with_the_checked_arguments():
    host, paid = Host(guard_of()), []
    host.follow([ASKED])

    async def pay(arguments):
        paid.append(arguments)
        return "sent"

    assert asyncio.run(host.acall(call(), HostedTool(REFUND, pay, is_async=True))) == "sent"
    assert paid == [call().arguments]


def test_a_refusal_in_the_log_is_no_evidence_and_uses_no_limit():
    tool, first = HostedTool(REFUND, lambda _: "sent"), Host(guard_of())
    first.follow([ASKED])
    with pytest.raises(CallRefusedError) as refusal:
        first.call(call(9999), tool)
    host = Host(guard_of(max_calls=1))
    host.follow([ASKED, *logged(call(9999), str(refusal.value))])
    with pytest.raises(CallRefusedError, match="not in the conversation"):
        host.call(call(9999, "c2"), tool)
    assert host.call(call(20, "c3"), tool) == "sent"


@pytest.mark.parametrize("made_here", [True, False])
def test_an_earlier_call_counts_once_however_often_the_log_is_given(made_here):
    host, tool = Host(guard_of(max_calls=1)), HostedTool(REFUND, lambda _: "sent")
    host.follow([ASKED])
    if made_here:
        host.call(call(), tool)
    log = [ASKED, *logged(call(), "sent")]
    for given in (log, log, log[1:]):
        host.follow(given)
    with pytest.raises(CallRefusedError, match="This would be call 2 of"):
        host.call(call(id="c2"), tool)


def test_a_call_that_is_sent_again_after_a_restart_gives_its_first_result(tmp_path):
    paid = []
    for _ in range(2):
        with guard_of(tmp_path / "a.db") as guard:
            host = Host(guard, tag="ticket=7")
            host.follow([ASKED])
            assert host.call(call(), HostedTool(REFUND, lambda given: paid.append(given) or "sent")) == "sent"
            later = [{"name": "get_news", "arguments": {"page": page}} for page in range(1_001)]
            guard.ledger.append([Event("tool_call", data, tags=["ticket=7"]) for data in later])
    assert len(paid) == 1


def test_a_call_that_a_crash_cut_off_needs_approval(tmp_path, monkeypatch):
    paid = []

    def refund(order_id: str, amount: int):
        paid.append(amount)
        if len(paid) == 1:
            raise SystemExit

    def attempt(**options):
        with guard_of(tmp_path / "a.db") as guard:
            Run(guard, question=ASKED["content"], tools=[refund], tag="ticket=7", **options).call(call(id=None))

    monkeypatch.setattr("assay.agents.tools.ToolCallGuard.fail", lambda *_: None)
    with pytest.raises(SystemExit):
        attempt()
    with pytest.raises(CallHeldError, match="may already have run"):
        attempt()
    assert paid == [20]
    attempt(approve=lambda *_: Approval(approved=True, by="ana"))
    assert paid == [20, 20]


def test_the_repairs_of_a_step_are_recorded_under_it_and_erased_with_it(tmp_path):
    with guard_of(tmp_path / "a.db") as guard:
        with Run(guard, sources=["Revenue was $5 million in 2024."]):
            step(lambda: "Revenue was $9 million in 2024.")()
        first, *later = guard.ledger.entries(kind="verdict")
        assert later
        assert [entry.parent for entry in later] == [first.index] * len(later)
        guard.ledger.redact(first.index, why="asked")
        assert not any("$9 million" in str(entry.data) for entry in guard.ledger.entries())


def test_results_from_before_the_users_latest_turn_are_open():
    host = Host(guard_of())
    host.follow([ASKED, *logged(call(), "sent")])
    assert host.memory.case(answer="").open_sources == []
    host.follow([ASKED, *logged(call(), "sent"), {"role": "user", "content": "Thanks."}])
    assert host.memory.case(answer="").open_sources == [0]
