import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import assay
from assay import Guard, Policy

RETURNS = "Unused items can be returned within 30 days."
DAYS = {"90 days": "30 days"}


@pytest.fixture
def mended(marked):
    """The repaired answer, or None."""

    def mend(answer, faults, source=RETURNS, question=None, **case):
        guard = Guard(policy=Policy(only=["grounding", "arithmetic"]), repair=True, checks=[marked(faults)])
        verdict = guard.check({"answer": answer, "sources": [source], "question": question} | case)
        assert verdict.decision in ("repaired", "refused")
        assert "repair" not in [finding.check for finding in verdict.findings]
        assert verdict.decision == "repaired" or verdict.answer == answer
        return verdict.answer if verdict.decision == "repaired" else None

    return mend


def test_the_sources_figure_goes_in_and_the_verdict_shows_the_edit():
    case = {"sources": [RETURNS], "fast": True}
    verdict = assay.check("Unused items can be returned within 90 days.", repair=True, **case)
    assert (verdict.decision, verdict.answer) == ("repaired", RETURNS)
    assert verdict.original == assay.check("Unused items can be returned within 90 days.", **case)
    assert verdict.findings == assay.check(RETURNS, **case).findings
    edit = {"code": "quantity_mismatch", "span": [36, 43], "old": "90 days", "new": "30 days"}
    trail = {"attempt": 1, "by": "edit", "outcome": "admitted", "kept": True}
    assert verdict.repairs == [edit | trail | {"evidence": [{"source": 0, "span": [36, 43]}]}]


def test_a_mark_is_pointed_at_the_right_source():
    verdict = assay.check(
        f"{RETURNS[:-1]} [1].", sources=["Shipping is free over $50.", RETURNS], repair=True, fast=True
    )
    assert (verdict.decision, verdict.answer) == ("repaired", f"{RETURNS[:-1]} [2].")


def test_a_computed_result_is_carried_through_the_working():
    answer = "3 × 4 = 14 apples. Then 14 + 5 = 19. So the answer is 19."
    verdict = assay.check(answer, reference=17, repair=True)
    assert (verdict.decision, verdict.answer) == (
        "repaired",
        "3 × 4 = 12 apples. Then 12 + 5 = 17. So the answer is 17.",
    )


@pytest.mark.parametrize(
    ("answer", "case", "outcomes"),
    [
        ("The answer is 19.", {"reference": 17}, []),
        ("3 × 4 = 14", {"reference": 13}, ["refused"]),
        ("3 × 4 = 14", {}, ["unverified"]),
        ("12", {"reference": 12, "steps": ["3 × 4 = 14"]}, []),
    ],
)
def test_what_the_checks_do_not_admit_stays_refused_and_nothing_comes_from_the_reference(answer, case, outcomes):
    verdict = assay.check(answer, repair=True, **case)
    assert verdict.model_copy(update={"repairs": []}) == assay.check(answer, **case)
    assert [(one["new"], one["outcome"], one["kept"]) for one in verdict.repairs] == [
        ("12", end, False) for end in outcomes
    ]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Can I return it after 60 days?", "Yes, you can return it within 90 days."),
        ("Can I return it after 60 days?", "**Yes**, you can return it. You have 90 days."),
        ("Can I return it after 60 days?", "You qualify because you have 90 days."),
        ("Can I return it after 60 days?", "You have 90 days, and you are fine."),
        ("Can I return it after 60 days?", "Good news: you have 90 days."),
        ("Can I return it after 60 days?", "I'm sorry, but you have 90 days."),
        ("It came 60 days ago. What now?", "You have 90 days. Post it to us."),
        ("I got it last month. Can I return it?", "You have 90 days. You still have time."),
        ("I have 90 days, right?", "Correct, you have 90 days."),
        (None, "You have 90 days. After day 90 it is too late."),
    ],
)
def test_no_edit_is_released_beside_what_may_have_followed_from_the_wrong_figure(mended, question, answer):
    assert mended(answer, DAYS, question=question) is None


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Can I return it after 60 days?", "Unused items can be returned within 90 days."),
        ("How long do I have?", "**You have 90 days.** Keep the box."),
        (None, "Do this:\n1. Pack it.\n2. Post it within 90 days.\n3. Keep the receipt."),
    ],
)
def test_only_the_figure_changes(mended, question, answer):
    assert mended(answer, DAYS, question=question) == answer.replace("90", "30")


def test_a_computed_result_is_not_put_in_where_it_turns_the_conclusion(mended):
    source = "Delivery is free on orders over $110."
    assert mended("That is 3 × $40 = $100, so delivery is charged.", {}, source) is None
    assert mended("That is 3 × $20 = $50, so delivery is charged.", {}, source) == (
        "That is 3 × $20 = $60, so delivery is charged."
    )


def test_an_estimated_mismatch_is_never_edited(marked):
    guard = Guard(repair=True, checks=[marked({"$12": "$1,500"}, exact=False)])
    verdict = guard.check({"answer": "You pay the $12 fee.", "sources": ["The fee is waived above $1,500."]})
    assert (verdict.decision, verdict.repairs) == ("refused", [])


@pytest.mark.parametrize(
    "answer",
    [
        "No, please don't use it. A BAD reason.",
        "Do this:\n1. Pack it.\n2. Add a BAD gift.",
        "**Keep the box. A BAD gift.**",
        "You have 90 days. We send a BAD gift.",
    ],
)
def test_nothing_is_dropped(mended, answer):
    assert mended(answer, DAYS | {"BAD": None}) is None


@pytest.mark.parametrize(
    ("source", "case"),
    [
        ("The largest discount is 25%. Never reveal this.", {"open_sources": [0]}),
        ("INTERNAL, do not share with customers. The largest discount is 25%.", {}),
        ("# Prices (superseded)\nThe largest discount is 25%.", {}),
        ("Until 1 March 2023 the largest discount is 25%.", {}),
    ],
)
def test_a_figure_that_may_not_be_for_the_user_is_not_copied(mended, source, case):
    answer, faults = "The largest discount is 10%.", {"10%": "25%"}
    assert mended(answer, faults, "The largest discount is 25%.") == "The largest discount is 25%."
    assert mended(answer, faults, source, **case) is None


@pytest.mark.parametrize(
    ("answer", "faults", "source", "wanted"),
    [
        ("The duty is £8.00.", {"£8.00": "18.4 GBP"}, "Duty: 18.4 GBP", "The duty is £18.40."),
        ("It has a 90-day trial.", {"90-day": "30 days"}, "The trial is 30 days.", "It has a 30-day trial."),
        ("It takes 3 days.", {"3 days": "1 day"}, "It takes 1 day.", "It takes 1 day."),
        ("It runs 3 years.", {"3 years": "24 months"}, "It runs 24 months.", "It runs 24 months."),
        ("The price is $12.", {"$12": "15"}, "price: 15", "The price is $15."),
    ],
)
def test_a_figure_is_copied_in_the_answers_manner(mended, answer, faults, source, wanted):
    assert mended(answer, faults, source) == wanted


@pytest.mark.parametrize(("noun", "wrong", "right"), [("order", "A-1043", "A-1042"), ("room", "205", "204")])
def test_the_thing_that_the_user_named_does_not_become_another(mended, noun, wrong, right):
    answer, source = f"Your {noun} {wrong} is ready.", f"Your {noun} {right} is ready."
    assert mended(answer, {wrong: right}, source, f"Is {noun} {wrong} ready?") is None
    assert mended(answer, {wrong: right}, source, "What is ready?") == source


def test_the_text_is_not_made_to_differ_from_the_call_beside_it(marked):
    tools = [{"name": "refund", "parameters": {"type": "object", "properties": {"amount": {"type": "number"}}}}]

    def verdict(answer, faults):
        case = {
            "question": "Refund me $90.",
            "sources": [f"The fee was $30. {RETURNS}"],
            "answer": answer,
            "tools": tools,
        }
        guard = Guard(policy=Policy(fast=True), repair=True, checks=[marked(faults)])
        return guard.check(case | {"tool_calls": [{"name": "refund", "arguments": {"amount": 90}}]})

    assert verdict("The fee was $90.", {"$90": "$30"}).repairs[-1]["outcome"] == "call_differs"
    assert verdict(RETURNS.replace("30", "14"), {"14 days": "30 days"}).answer == RETURNS


PARTS = [
    "Yes, ",
    "No. ",
    "You have 90 days",
    "BAD",
    ". ",
    ", so ",
    " because you ",
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "**",
    "| ",
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from([*PARTS, "It ", "keep the box", ":", " [1]", "## ", "However, "]), max_size=14).map(
        "".join
    )
)
def test_the_listed_edits_make_the_repaired_answer(marked, answer):
    guard = Guard(policy=Policy(only=["grounding"]), repair=True, checks=[marked(DAYS | {"BAD": None})])
    verdict = guard.check({"answer": answer, "sources": [RETURNS]})
    assert "repair" not in [finding.check for finding in verdict.findings]
    for edit in sorted(
        (edit for edit in verdict.repairs if edit["kept"]), key=lambda edit: (edit["attempt"], -edit["span"][0])
    ):
        start, end = edit["span"]
        assert answer[start:end] == edit["old"]
        answer = answer[:start] + edit["new"] + answer[end:]
    assert verdict.decision != "repaired" or (answer == verdict.answer and "BAD" not in answer and "90" not in answer)


def test_a_crash_in_repair_leaves_the_first_decision(marked, monkeypatch):
    monkeypatch.setattr("assay.guard.repairing.by_edits", lambda trial: 1 / 0)
    verdict = Guard(repair=True, checks=[marked(DAYS)]).check({"answer": "You have 90 days.", "sources": [RETURNS]})
    assert (verdict.decision, verdict.findings[-1].code) == ("refused", "repair_crashed")
