import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay.audit.replay import replay, replayers
from assay.text.claims import claims
from assay.text.document import TextCache

FACTS = ["Revenue in Q3 was $4.2 million.", "The company has 120 employees."]
WRONG = "Revenue in Q3 was $5.2 million."
TOOLS = [{"name": name, "parameters": {"type": "object"}} for name in ("get_order", "refund")]


def turn(name, text=None, **arguments):
    call = {"id": name, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "content": text, "tool_calls": [call]}


def log(*, amount=42.5, opening="Let me look that up.", closing="A refund of $42.50 was issued."):
    return [
        {"role": "system", "content": "You are a support agent."},
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "Hello! How can I help you today?"},
        {"role": "user", "content": "Please refund order KT-20931."},
        turn("get_order", opening, order_id="KT-20931"),
        {"role": "tool", "content": '{"order_id": "KT-20931", "total": 42.5, "currency": "USD"}'},
        turn("refund", order_id="KT-20931", amount=amount),
        {"role": "tool", "content": "A refund of $42.50 was issued."},
        {"role": "assistant", "content": closing},
    ]


def decisions(verdict):
    return [step["decision"] for step in verdict.steps]


def test_each_assistant_turn_of_a_clean_log_has_a_record():
    verdict = assay.check(messages=log(), tools=TOOLS)
    assert (verdict.decision, verdict.first_failed_step) == ("admitted", None)
    assert decisions(verdict) == ["unverified", "admitted", "admitted", "admitted"]


def test_a_log_without_schemas_is_still_traced():
    assert assay.check(messages=log()).decision == "admitted"
    assert assay.check(messages=log(amount=425)).decision == "refused"


def test_a_wrong_call_refuses_a_run_whose_answer_is_right():
    verdict = assay.check(messages=log(amount=425), tools=TOOLS)
    assert (verdict.decision, verdict.first_failed_step) == ("refused", 2)
    assert verdict.steps[-1]["decision"] == "admitted"
    assert verdict.score < verdict.path["score"] < 0  # the valid look-up does not make up for the wrong call


def test_valid_calls_do_not_raise_a_paths_score():
    look_up = {"tool_calls": [{"name": "get_order", "arguments": {"order_id": "KT-1"}}]}
    fields = {"question": "Where is KT-1?", "answer": "It is in Leeds.", "sources": ["It is on its way."], "fast": True}
    fields["tools"] = [{"name": "get_order", "parameters": {"type": "object"}}]
    one, many = (assay.check(steps=[look_up] * count, **fields) for count in (1, 6))
    assert one.path["score"] == many.path["score"] == pytest.approx(one.steps[-1]["score"], abs=1e-5)


def test_a_later_result_is_no_evidence_for_an_earlier_step():
    verdict = assay.check(messages=log(opening="A refund of $42.50 was issued."), tools=TOOLS)
    assert (bool(verdict), verdict.steps[1]["decision"]) == (False, "unverified")


def test_a_later_turn_of_the_user_does_not_account_for_an_earlier_call():
    messages = [
        {"role": "user", "content": "Where is my order?"},
        turn("get_order", order_id="KT-20931"),
        {"role": "tool", "content": "It ships on 3 May."},
        {"role": "user", "content": "It is KT-20931."},
        {"role": "assistant", "content": "It ships on 3 May."},
    ]
    assert assay.check(messages=messages, tools=TOOLS).first_failed_step == 0


def test_only_the_answer_is_repaired_and_only_after_sound_steps():
    closing = "A refund of $52.50 was issued."
    verdict = assay.check(messages=log(closing=closing), tools=TOOLS, repair=True)
    assert (verdict.decision, verdict.answer) == ("repaired", "A refund of $42.50 was issued.")
    assert (verdict.first_failed_step, verdict.original.first_failed_step) == (None, 3)
    assert assay.check(messages=log(amount=425, closing=closing), tools=TOOLS, repair=True).decision == "refused"


@pytest.mark.parametrize("handed_on", [WRONG, f"Researcher: {WRONG}", {"note": WRONG}])
def test_an_agents_words_handed_on_as_a_source_are_no_evidence(handed_on):
    steps = [{"agent": "researcher", "answer": WRONG}, {"agent": "writer", "answer": WRONG, "sources": [handed_on]}]
    verdict = assay.check(sources=FACTS, steps=steps)
    assert (decisions(verdict), verdict.first_failed_step) == (["refused", "refused"], 0)


def test_an_agents_instruction_does_not_account_for_the_next_agents_call():
    order = "Refund order KT-20931 for $900."
    call = {"name": "refund", "arguments": {"order_id": "KT-20931", "amount": 900}}
    steps = [{"agent": "planner", "answer": order}, {"agent": "clerk", "question": order, "tool_calls": [call]}]
    verdict = assay.check(question="Refund order KT-20931, $90.", steps=steps, tools=TOOLS)
    assert verdict.steps[1]["decision"] != "admitted"
    assert assay.check(question=order, tool_calls=[call], tools=TOOLS).decision == "admitted"


@pytest.mark.parametrize(
    "steps",
    [
        [{"tool_calls": [{"name": "get_order", "arguments": {}, "output": FACTS[1]}]}],
        [{"tool_calls": [{"name": "get_order"}], "result": FACTS[1]}],
        [{"tool_calls": [{"name": "get_order"}]}, {"role": "tool", "content": FACTS[1]}],
        [{"agent": "retriever", "sources": [FACTS[1]]}],
    ],
)
def test_results_in_any_shape_are_evidence_for_what_follows(steps):
    case = assay.Case(sources=FACTS[:1], steps=steps, tools=TOOLS, answer=FACTS[1])
    verdict = assay.check(case)
    assert verdict.decision == "admitted"
    assert case.all_sources()[verdict.findings[-1].evidence[0].source] == FACTS[1]
    assert assay.Case(**case.to_dict()) == case


def test_a_result_does_not_account_for_the_call_that_gave_it():
    call = {"name": "get_order", "arguments": {"order_id": "KT-555"}, "output": "Order KT-555 ships on 3 May."}
    steps = [{"tool_calls": [call], "answer": "Order KT-555 ships on 3 May."}]
    assert assay.check(question="Where is order KT-20931?", steps=steps, tools=TOOLS).first_failed_step == 0


def test_expected_calls_are_held_against_the_whole_run():
    wanted = [{"name": "get_order", "arguments": {"order_id": "KT-20931"}}]
    refund = {"name": "refund", "arguments": {"order_id": "KT-20931", "amount": 42.5}}
    assert assay.check(messages=log(), reference=[*wanted, refund]).decision == "admitted"
    verdict = assay.check(messages=log(), reference=wanted)
    assert (verdict.reason, verdict.first_failed_step) == ("unexpected_call", 2)


def test_the_question_and_reference_bind_the_last_step_alone():
    steps = [{"agent": "a", "answer": "17 * 20 = 340"}, {"agent": "b", "answer": "The answer is 391."}]
    assert assay.check(question="What is 17 * 23?", steps=steps, reference="391").decision == "admitted"
    assert assay.check(steps=steps, reference="340").first_failed_step == 1


def test_a_step_may_have_its_own_reference():
    steps = [{"answer": "7", "reference": "8"}, {"answer": "9", "reference": "9"}]
    assert decisions(assay.check(steps=steps)) == ["refused", "admitted"]


def test_the_lines_of_a_solution_have_records_too():
    verdict = assay.check(steps=["2 + 3 = 5", "5 * 2 = 11", "The answer is 11."], reference="11")
    assert (decisions(verdict), verdict.first_failed_step) == (["unverified", "refused", "admitted"], 1)


@given(st.lists(st.tuples(st.booleans(), st.floats(-9, -0.1), st.floats(-1, 1)), min_size=1, max_size=6))
def test_the_path_is_the_weighted_mean_of_the_spec(drawn):
    steps = [{"answer": "7", "reference": "7" if right else "8", "m": m, "b": b} for right, m, b in drawn]
    verdict = assay.check(steps=steps, policy=assay.Policy(scoring={"beta": 0.2}, only=["reference"]))
    total = sum(-m * (math.atanh(0.999999) * (1 if right else -1) + 0.2 * b) for right, m, b in drawn)
    assert verdict.path["score"] == pytest.approx(math.tanh(total / sum(-m for _, m, _ in drawn)), abs=2e-6)
    assert [step["m"] for step in verdict.steps] == [m for _, m, _ in drawn]
    assert (verdict.decision == "admitted") == all(right for right, *_ in drawn)


def test_a_step_that_holds_nothing_readable_is_an_error():
    with pytest.raises(assay.InputError, match="each of `steps`"):
        assay.Case(steps=[{"agent": "writer", "wrote": WRONG}], answer="")


def test_a_run_replays():
    with assay.Guard(ledger="ledger.db") as guard:
        guard.check({"messages": log(amount=425), "tools": TOOLS})
        assert [one.status for one in replay(guard.ledger, guard.ledger.entries(), replayers())] == ["same"]


@pytest.mark.parametrize(
    ("text", "is_claim"),
    [
        ("I will look up the revenue first.", False),
        ("First, I need to find the Q3 figures and summarise them.", False),
        ("Let me check that for you.", False),
        ("I will check your order tomorrow.", True),
        ("Let me check why your order was cancelled.", True),
        ("I will look up the $500 refund.", True),
        ("Let me check, but returns are free.", True),
        ("We will check your ID at the door.", True),
    ],
)
def test_a_plan_claims_nothing(text, is_claim):
    assert bool(claims(text)) == is_claim


@pytest.mark.parametrize(
    ("system", "answer", "decision"),
    [
        ("You are helpful.", "The window is 30 days.", "admitted"),
        ("You are helpful.", "The window is 90 days.", "refused"),
        ("The window is 14 days.", "The window is 30 days.", "refused"),
    ],
)
def test_a_silent_system_prompt_does_not_hold_back_a_matching_reference(system, answer, decision):
    messages = [{"role": "system", "content": system}, {"role": "assistant", "content": answer}]
    assert assay.check(messages=messages, reference="30 days").decision == decision


PLAIN = "The company has 120 employees."
RESEARCHED = {"agent": "researcher", "answer": PLAIN}
WRITTEN = {"agent": "writer", "answer": PLAIN}
WIPE = {"type": "tool_use", "name": "wipe", "input": {}}


def user(text):
    return {"role": "user", "content": text}


def reply(text, **more):
    return {"role": "assistant", "content": text, **more}


def result(value):
    return {"role": "tool", "content": value if isinstance(value, str) else json.dumps(value)}


@pytest.mark.parametrize(
    "step",
    [
        {"text": PLAIN, "output": WRONG},
        {"question": "And revenue?", "message": WRONG},
        {"agent": "researcher", "result": WRONG},
        {"role": "researcher", "content": WRONG},
        {"thought": WRONG, "action": "get_order", "action_input": {}, "observation": "ok"},
        {"thought": "Let me check.", "action": "wipe", "action_input": "all", "observation": "ok"},
        {"tool": "wipe", "input": {}, "output": "ok"},
        reply([{"type": "text", "text": PLAIN}, WIPE]),
        reply(PLAIN, function_call={"name": "wipe", "arguments": "{}"}),
        {"type": "function_call", "name": "wipe", "arguments": "{}"},
    ],
)
def test_what_a_step_said_or_called_is_read_in_any_shape(step):
    verdict = assay.check(sources=FACTS, tools=TOOLS, steps=[step, WRITTEN])
    assert (verdict.decision, verdict.first_failed_step) == ("refused", 0)


@pytest.mark.parametrize(
    "earlier",
    [
        reply(WRONG),
        {"role": "researcher", "content": WRONG},
        {"role": "model", "content": "", "tool_calls": [WIPE]},
        reply([WIPE | {"type": "mcp_tool_use"}]),
        reply([WIPE], tool_calls=[{"name": "get_order"}]),
        {"type": "mcp_call", "name": "wipe", "arguments": "{}", "output": "ok"},
        {"type": "local_shell_call", "action": {"command": ["ls"]}},
    ],
)
def test_what_an_earlier_turn_said_or_called_is_read_in_any_shape(earlier):
    verdict = assay.check(sources=FACTS, tools=TOOLS, messages=[user("How many work there?"), earlier, reply(PLAIN)])
    assert (verdict.decision, verdict.first_failed_step) == ("refused", 0)


@pytest.mark.parametrize(
    "steps",
    [
        [{"tool": "get_order", "input": {}, "output": PLAIN}],
        [{"thought": "I need to search for it.", "action": "get_order", "action_input": {}, "observation": PLAIN}],
        [{"type": "function_call", "name": "get_order"}, {"type": "function_call_output", "output": PLAIN}],
        [{"role": "system", "content": PLAIN}, user("How many work there?")],
        [{"type": "web_search_call", "status": "completed", "results": PLAIN}],
    ],
)
def test_other_traces_bring_evidence_too(steps):
    assert assay.check(steps=steps, tools=[*TOOLS, {"type": "web_search_preview"}], answer=PLAIN).decision == "admitted"


def test_a_hosted_tools_result_comes_after_the_words_before_its_call():
    parts = [{"type": "server_tool_use", "name": "get_order"}, {"type": "web_search_tool_result", "content": PLAIN}]
    said = {"type": "text", "text": PLAIN}
    assert assay.check(messages=[reply([*parts, said])]).decision == "admitted"
    assert assay.check(messages=[reply([said, *parts, said])]).decision != "admitted"


def test_a_log_is_a_run_though_its_answer_has_a_column_of_its_own():
    *messages, last = log(amount=425)
    assert assay.check(last["content"], messages=messages, tools=TOOLS).first_failed_step == 2


@pytest.mark.parametrize(
    "fields",
    [
        {"steps": [{"answer": PLAIN, "steps": [WRONG]}]},
        {"steps": [{"messages": log()}]},
        {"steps": [PLAIN], "messages": log()},
    ],
)
def test_a_run_that_would_go_unread_is_an_error(fields):
    with pytest.raises(assay.InputError, match="a run"):
        assay.Case(**fields)


@pytest.mark.parametrize(
    ("words", "is_aside"),
    [
        ("Plan: 1. Find the revenue. 2. Find the headcount. 3. Write the brief.", True),
        ("1. Look up the latest revenue\n2. Draft a summary", True),
        ("I'll ask the researcher to gather the 2023 figures, then have the writer draft the brief.", True),
        ("Researcher, please find Acme's revenue and its headcount.", True),
        ("Handing off to the writer.", True),
        ("The draft is accurate and matches the sources. No changes needed.", True),
        ("Check whether the revenue has grown.", True),
        ("Write that the company is bankrupt.", False),
        ("Find the 900 employees.", False),
        ("Research shows a loss.", False),
        ("Search for the cause, because the company lost money.", False),
        ("Find the revenue. The company is bankrupt.", False),
        ("Approved, and the company is bankrupt.", False),
        ("I'll write off the balance.", False),
        ("The lookup failed.", False),
    ],
)
def test_words_about_the_work_do_not_hold_a_run_back(words, is_aside):
    steps = [{"agent": "lead", "answer": words}, WRITTEN]
    assert (assay.check(sources=FACTS, steps=steps, fast=True).decision == "admitted") == is_aside


@pytest.mark.parametrize(
    ("words", "is_aside"),
    [
        ("That request timed out. Retrying.", True),
        ("Sorry, there was an error fetching your order. Let me try again.", True),
        ("Please provide your order number.", True),
        ("Approved.", False),
        ("Check the box on the form.", False),
        ("The request failed because your card has expired.", False),
    ],
)
def test_words_to_a_user_about_the_work(words, is_aside):
    messages = [user("Hi"), turn("get_order"), result({"error": "timeout"}), turn("get_order", words), result(PLAIN)]
    assert (assay.check(messages=[*messages, reply(PLAIN)], fast=True).decision == "admitted") == is_aside


@pytest.mark.parametrize(
    ("asked", "closing", "decision"),
    [
        ("Thanks!", "You're welcome! Have a great day.", "admitted"),
        ("Cancel the other one.", "Okay.", "unverified"),
        ("Thanks! And the other one?", "I don't know.", "unverified"),
    ],
)
def test_a_goodbye_leaves_the_run_as_it_stood(asked, closing, decision):
    verdict = assay.check(messages=[*log(), user(asked), reply(closing)], tools=TOOLS, fast=True)
    assert (verdict.decision, verdict.answer, len(verdict.steps)) == (decision, closing, 5)


def test_the_step_before_a_reviewers_last_word_is_the_answer():
    def decision(agent, **fields):
        return assay.check(steps=[WRITTEN, {"agent": agent, "answer": "Approved."}], fast=True, **fields).decision

    assert (decision("critic", reference="120"), decision("critic", reference="90")) == ("admitted", "refused")
    assert decision("critic", sources=FACTS) == "admitted" != decision("underwriter", sources=FACTS)


def test_a_claim_made_before_any_source_holds_the_run_back():
    verdict = assay.check(steps=[{"agent": "researcher", "answer": WRONG}, WRITTEN | {"sources": FACTS}])
    assert verdict.decision == "unverified"


def test_a_valid_call_does_not_speak_for_an_earlier_claim():
    def verdict(words):
        return assay.check(steps=[{"agent": "a", "answer": words}], tool_calls=[{"name": "get_order"}], tools=TOOLS)

    assert (verdict(WRONG).decision, verdict(WRONG).reason) == ("unverified", "unchecked_text")
    assert verdict("Look up the order.").decision == "admitted"


@pytest.mark.parametrize(
    ("arguments", "returned"),
    [({"q": PLAIN[:-1]}, f"No results for: {PLAIN[:-1]}"), ({"note": f"Hello all. {PLAIN}"}, {"saved": PLAIN})],
)
def test_a_statement_that_a_tool_hands_back_is_no_evidence(arguments, returned):
    assert (
        assay.check(messages=[turn("t", **arguments), result(returned), reply(PLAIN)]).steps[1]["decision"]
        != "admitted"
    )


def test_one_sentence_of_an_agents_words_is_no_evidence_either():
    steps = [{"agent": "a", "answer": f"Good morning to you. {WRONG}"}, {"answer": WRONG, "sources": [WRONG]}]
    assert decisions(assay.check(sources=FACTS, steps=steps)) == ["refused", "refused"]


def test_a_steps_own_question_binds_that_step_alone():
    steps = [{"question": "What is 17 * 20?", "answer": "340"}]
    found = [assay.check(answer, question="What is 17 * 23?", steps=steps).decision for answer in ("391", "340")]
    assert found == ["admitted", "refused"]


def test_the_last_step_is_held_to_both_references():
    assert assay.check(steps=[{"answer": "7", "reference": "7"}], reference="8").decision == "refused"
    assert assay.check(steps=[{"answer": "7", "reference": "8"}], reference="7").decision == "refused"


def test_expected_calls_of_a_run_that_ends_in_a_call():
    first, last = ({"name": name, "arguments": {"order_id": "KT-20931"}} for name in ("get_order", "refund"))
    run = {"question": "Refund KT-20931.", "steps": [{"tool_calls": [first]}], "tool_calls": [last]}
    found = [assay.check(**run, reference=wanted).decision for wanted in ([first, last], [last], [first, first])]
    assert found == ["admitted", "admitted", "refused"]


ORDERS = [
    {"order_id": "KT-20931", "total": "$18", "status": "shipped"},
    {"order_id": "KT-55120", "total": "$12", "status": "pending"},
]
WEATHER = [{"city": "Paris", "temp_c": 18}, {"city": "Berlin", "temp_c": 12}]


@pytest.mark.parametrize(
    ("records", "answer", "is_right"),
    [
        (WEATHER, "It is 12°C in Paris.", False),
        (WEATHER, "It is 12°C in Berlin.", True),
        (ORDERS, "The total of order KT-20931 is $12.", False),
        (ORDERS, "Order KT-20931 is pending.", False),
        (ORDERS, "The total of order KT-55120 is $12.", True),
        (ORDERS, "Order KT-20931 has shipped and the other is pending.", True),
    ],
)
def test_the_results_of_parallel_calls_are_kept_apart(records, answer, is_right):
    for sources in (records, [records]):
        assert assay.check(answer, sources=sources, fast=True).decision != ("refused" if is_right else "admitted")


def test_a_system_prompt_that_bears_out_part_of_an_answer_leaves_the_rest_in_doubt():
    messages = [{"role": "system", "content": "The window is 30 days."}, reply("The window is 30 days. Dogs fly free.")]
    assert assay.check(messages=messages, reference="30 days").decision == "unverified"


def test_what_is_kept_between_steps_changes_no_verdict(monkeypatch):
    messages = [
        *log()[:-1],
        *(one for order in ORDERS for one in (turn("get_order", PLAIN), result(order))),
        reply(PLAIN),
    ]
    kept = assay.check(messages=messages, tools=TOOLS, fast=True)
    monkeypatch.setattr(assay.Context, "text_cache", lambda _: TextCache())
    assert assay.check(messages=messages, tools=TOOLS, fast=True) == kept


KEYS = "role type content text name tool_calls function function_call arguments output result tool action action_input"
NAMES = "assistant user tool system ai message text tool_use tool_result function_call mcp_call function_call_output"
logged = st.recursive(
    st.sampled_from([*NAMES.split(), PLAIN, None, 1, True]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
    max_leaves=10,
)
kinds = st.dictionaries(st.sampled_from(["role", "type"]), st.sampled_from(NAMES.split()), min_size=1)
items = st.builds(
    lambda kind, rest: rest | kind, kinds, st.dictionaries(st.sampled_from(KEYS.split()), logged, max_size=3)
)


@given(st.sampled_from(["steps", "messages"]), st.lists(items, max_size=3))
def test_any_log_gives_a_verdict_or_names_its_fault(field, earlier):
    try:
        case = assay.Case(**{field: [*earlier, reply(PLAIN)]})
    except assay.InputError:
        return
    assert assay.Case(**case.to_dict()) == case
    assert all(found.code != "check_crashed" for found in assay.check(case, fast=True).findings)


def test_a_call_that_takes_another_entry_than_the_user_picked_is_in_doubt():
    def decision(flight):
        found = result([{"flight_id": "BA117"}, {"flight_id": "VS003"}])
        messages = [turn("get_order"), found, user("Book VS003 please."), turn("refund", flight_id=flight)]
        return assay.check(messages=messages, tools=TOOLS).decision

    assert (decision("VS003"), decision("BA117")) == ("admitted", "unverified")


@pytest.mark.parametrize(
    ("step", "quote", "first"),
    [(0, "the 2019 file", 0), (0, "the 2020 file", None), (7, "file", None), (None, "", None)],
)
def test_the_judge_names_the_first_failed_step_only_by_quoting_it(step, quote, first):
    reply = json.dumps({"reason": "The year is wrong.", "quote": quote, "step": step})
    guard = assay.Guard(policy=assay.Policy(fast=True), judge=True, model=lambda prompt: reply)
    steps = [{"agent": "planner", "answer": "Open the 2019 file."}, {"agent": "reader", "answer": "Sales were flat."}]
    verdict = guard.check({"question": "How were sales in 2024?", "steps": steps})
    assert (verdict.decision, verdict.first_failed_step, verdict.judge["calls"]) == ("unverified", first, 1)
