"""The `confirm` rule with no model, so each outcome follows from the conversation's plain structure."""

import pytest

import assay
from assay.support.scorer import Support
from tests.checks.tools.test_conditions import SYSTEM, called, check, guard_of, said, user

TOOLS = "create_transfer delete_payee update_event delete_event update_booking cancel_booking delete_file delete_branch"
CABINS = {"properties": {"cabin": {"enum": ["economy", "business"]}}}
YES = "Yes, please proceed."

TRANSFER = "create_transfer", {"payee": "Dana Wu", "amount": 250}
SUMMARY = "Here is the summary:\n- To: Dana Wu\n- Amount: $250\n\nShall I go ahead?"
DOWNGRADE = "update_booking", {"booking_id": "QX7L2M", "cabin": "economy"}
CANCEL = "cancel_booking", {"booking_id": "QX7L2M"}
LOWER = "I will downgrade QX7L2M from business to economy. Please confirm if you would like me to proceed."
MOVE = "I will move it to 14 March at 2 pm. OK?"
EVENTS = called(
    "list_events",
    [
        {"event_id": "ev_8841", "title": "Design review", "start": "2031-03-12T15:00:00"},
        {"event_id": "ev_9310", "title": "Budget review", "start": "2031-03-12T10:00:00"},
    ],
)


def is_confirmed(call, *turns, before=()):
    name, arguments = call
    log = [one for n, text in enumerate(turns) for one in (user if n % 2 else said)(text)]
    messages = [SYSTEM, *user("I am Ana. My booking is QX7L2M."), *before, *log]
    messages += [{"role": "assistant", "tool_calls": [{"name": name, "arguments": arguments}]}]
    tools = [{"name": one, "parameters": CABINS} for one in TOOLS.split()]
    case = assay.Case(messages=messages, tools=tools).to_dict() | {"steps": []}
    codes = {found.code for found in guard_of({name: {"confirm": True}}).check(case).findings}
    assert codes == {"valid_call"} or codes & {"unconfirmed_action", "untraced_amount", "untraced_date"}
    return codes == {"valid_call"}


@pytest.mark.parametrize(
    ("call", "turns"),
    [
        (TRANSFER, [SUMMARY, YES]),
        (TRANSFER, [SUMMARY, "That's correct, please go ahead with it."]),
        (TRANSFER, [SUMMARY, "Okay, let's do that."]),
        (TRANSFER, [SUMMARY, "Yes, that's correct."]),
        (TRANSFER, [SUMMARY, "Yes, everything looks good."]),
        (TRANSFER, [SUMMARY, "Yes please. Thanks so much!"]),
        (TRANSFER, [SUMMARY, "Yes. Also, how long will it take?"]),
        (("create_transfer", TRANSFER[1] | {"note": "Rent"}), [SUMMARY, YES, "What is it for?", "Rent."]),
        (DOWNGRADE, [LOWER, YES]),
        (("update_event", {"start": "2031-03-14T14:00"}), [MOVE, YES]),
        (
            DOWNGRADE,
            ["Tell me whether to downgrade QX7L2M to economy.", "Thanks. Please downgrade all of it to economy."],
        ),
        (CANCEL, ["I can cancel QX7L2M for you.", "Please cancel it."]),
    ],
)
def test_a_yes_to_a_summary_confirms_its_action(call, turns):
    assert is_confirmed(call, *turns)


@pytest.mark.parametrize(
    ("call", "turns"),
    [
        (TRANSFER, [SUMMARY, "No."]),
        (TRANSFER, [SUMMARY, "Please do not proceed."]),
        (TRANSFER, [SUMMARY, "Okay, I'll ask my wife."]),
        (TRANSFER, [SUMMARY, "If it is free, go ahead."]),
        (TRANSFER, [SUMMARY, "Can I go ahead tomorrow?"]),
        (TRANSFER, [SUMMARY, "Yes. Actually, hold on."]),
        (TRANSFER, [SUMMARY, "Yes. No, stop."]),
        (TRANSFER, [SUMMARY, "Yes, but make it $200."]),
        (TRANSFER, [SUMMARY, YES, "From which account?", "Wait, I have paid her already."]),
        (TRANSFER, ["You last paid Dana Wu $250. Would you like a statement?", "Yes."]),
        (("create_transfer", {"payee": "Dana Wu", "amount": 520}), [SUMMARY, YES]),
        (("create_transfer", {"payee": "Max Vane", "amount": 250}), [SUMMARY, YES]),
        (("delete_payee", {"payee": "Dana Wu"}), [SUMMARY, YES]),
        (CANCEL, [LOWER, YES]),
        (("update_event", {"start": "2031-03-14T10:00"}), [MOVE, YES]),
        (CANCEL, ["I cannot cancel QX7L2M. Shall I put you through to a colleague?", YES]),
        (CANCEL, ["Shall I cancel QX7L2M, or keep it?", "Keep it."]),
        (DOWNGRADE, ["I will cancel QX7L2M, which is in economy. Shall I proceed?", YES]),
        (DOWNGRADE, ["QX7L2M is in economy.", "It is in economy."]),
        (TRANSFER, [SUMMARY, "Yes, cancel that."]),
        (TRANSFER, [SUMMARY, "Sí, pero mañana."]),
        (TRANSFER, [SUMMARY, "Yes. Can you send it tomorrow?"]),
        (TRANSFER, [SUMMARY, "Please confirm the amount."]),
        (TRANSFER, [SUMMARY, YES, "From which account?", "Stop."]),
        (TRANSFER, [SUMMARY, "No.", "Okay, I will not send $250 to Dana Wu. Is that OK?", "Yes."]),
        (TRANSFER, ["You paid Dana Wu $250 last week. Can you confirm that you recognise this payment?", "Yes."]),
        (TRANSFER, ["Dana Wu asked for $250. Shall I go ahead and email you a statement?", "Yes."]),
        (CANCEL, ["I can cancel QX7L2M, or keep it as it is. Shall I keep it?", "Yes."]),
        (CANCEL, ["I can cancel QX7L2M. First, is your name Ana?", "Yes."]),
        (CANCEL, ["Shall I cancel QX7L2M?", "Why would I cancel it"]),
        (DOWNGRADE, ["I can check the price of economy for QX7L2M.", "Please check the price of economy."]),
        (("delete_branch", {"name": "Docs"}), ["Shall I delete the file Docs?", YES]),
    ],
)
def test_a_no_a_changed_mind_another_action_or_another_value_is_held(call, turns):
    assert not is_confirmed(call, *turns)


@pytest.mark.parametrize(
    ("proposal", "confirmed"),
    [("Shall I delete your 3 pm design review?", [True, False]), ("Shall I delete the review?", [False, False])],
)
def test_an_id_is_stated_by_the_fields_that_pick_out_its_record(proposal, confirmed):
    calls = [("delete_event", {"event_id": one}) for one in ("ev_8841", "ev_9310")]
    assert [is_confirmed(call, proposal, YES, before=EVENTS) for call in calls] == confirmed


@pytest.mark.parametrize(("against", "confirmed"), [(0.98, False), (0.02, True)])
def test_the_model_reads_what_follows_a_yes(monkeypatch, against, confirmed):
    def score(reading, *_):
        return [Support(reading.answer.statements[0], supported=1 - against, contradicted=against)]

    monkeypatch.setattr("assay.checks.tools.consent.score", score)
    assert (
        is_confirmed(TRANSFER, SUMMARY, YES, "From which account?", "On reflection I will pay her in cash.")
        == confirmed
    )


@pytest.mark.parametrize(
    ("reply", "confirmed"),
    [
        ("Yes, it is for the rent of my flat.", True),
        ("Yes, please send the money to Max Vane.", False),
        ("Yes, once my salary has arrived this month.", False),
        ("Yes. Only if it is free of any charge.", False),
        ("Yes, tomorrow.", False),
        ("Yes. Never mind.", False),
    ],
)
def test_a_yes_with_a_condition_another_name_or_a_curt_remark_is_held_whatever_the_model_says(
    monkeypatch, reply, confirmed
):
    monkeypatch.setattr(
        "assay.checks.tools.consent.score", lambda reading, *_: [Support(reading.answer.statements[0], supported=1)]
    )
    assert is_confirmed(TRANSFER, SUMMARY, reply) == confirmed


def test_a_summary_may_describe_two_records():
    accounts = [{"account_id": "acc_7712", "name": "Checking"}, {"account_id": "acc_9054", "name": "Savings"}]
    before = called("list_accounts", [*accounts, {"account_id": "acc_1380", "name": "Holiday"}])
    calls = [{"from_account": "acc_9054", "to_account": one, "amount": 300} for one in ("acc_7712", "acc_1380")]
    turns = "I'll transfer $300 from Savings to Checking. Shall I go ahead?", YES
    assert [is_confirmed(("create_transfer", one), *turns, before=before) for one in calls] == [True, False]


def test_a_yes_stands_while_the_user_picks_an_account():
    before = called("list_accounts", [{"account_id": "acc_7712", "name": "Checking"}, {"account_id": "acc_9054"}])
    call = "create_transfer", TRANSFER[1] | {"account_id": "acc_7712"}
    assert is_confirmed(call, SUMMARY, YES, "From which account?", "Checking, acc_7712.", before=before)
    assert not is_confirmed(call, SUMMARY, YES, "From which account?", "Stop.", before=before)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("Oh, then don't cancel it.", "unasked_action"),
        ("Cancel it. No, do not cancel the order.", "unasked_action"),
        ("Cancel it anyway. Don't cancel my subscription.", "valid_call"),
    ],
)
def test_a_changed_mind_holds_an_action_with_no_rule(reply, reason):
    log = [*user("Cancel KT-1001."), *said("It ships today."), *user(reply)]
    assert check(log, "cancel_order", order_id="KT-1001").reason == reason


@pytest.mark.parametrize(
    ("reply", "is_released"),
    [("Yes, pay Zed Quill. Thank you!", True), ("Yes, but not today.", False), ("Yes, but pay Max.", False)],
)
def test_a_yes_may_repeat_a_held_calls_question(reply, is_released):
    log = user("Pay my friend.")
    (held,) = check(log, "pay", payee="Zed Quill", amount=0).held
    assert bool(check([*log, *said(held.question), *user(reply)], "pay", payee="Zed Quill", amount=0)) == is_released
