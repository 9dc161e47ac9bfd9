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
    ("question", "answer", "wanted"),
    [
        (
            "Can I return it after 60 days?",
            "Yes, you can return it within 90 days.",
            "You can return it within 30 days.",
        ),
        ("Can I return it after 60 days?", "Yes. You have 90 days.", "You have 30 days."),
        ("Can I return it after 60 days?", "**Yes**, you can return it. You have 90 days.", "You have 30 days."),
        ("Can I return it after 60 days?", "You qualify because you have 90 days.", "You have 30 days."),
        ("Can I return it after 60 days?", "You have 90 days, and you are fine.", None),
        ("Can I return it after 60 days?", "At 60 days you are inside the 90 days allowed.", None),
        ("Can I return it after 60 days?", "Good news: you have 90 days.", "You have 30 days."),
        ("Can I return it after 60 days?", "No problem at all, you have 90 days.", "You have 30 days."),
        ("Can I return it after 60 days?", "I'm sorry, but you have 90 days.", "You have 30 days."),
        ("Can I return it after 60 days?", "Yes you can: you have 90 days. Happy to help!", "You have 30 days."),
        ("I got it last month. Can I return it?", "You have 90 days. You still have time.", "You have 30 days."),
        ("I ordered today. What now?", "Post it to us. You have 90 days.", "Post it to us. You have 30 days."),
        (None, "You can, for 90 days, return it.", "You can, for 30 days, return it."),
        ("It is 5 days old. What now?", "Post it to us. You have 90 days.", "Post it to us. You have 30 days."),
        ("I have 90 days, right?", "Correct, you have 90 days.", "You have 30 days."),
        ("Can I return it?", "Yes, returns are fine. You have 90 days.", "Yes, returns are fine. You have 30 days."),
        (None, "You have 90 days, so there is no hurry. Keep the box.", "You have 30 days. Keep the box."),
        (None, "You have 90 days (that is, three months).", "You have 30 days."),
        (None, "You have 90 days. That means you can wait. So relax. Keep the box.", "You have 30 days. Keep the box."),
        (None, "Since you have 90 days, there is no hurry.", None),
        (None, "Our 90 days is longer than the usual 60 days.", None),
        (None, "You have 90 days. After day 90 it is too late.", "You have 30 days. After day 30 it is too late."),
    ],
)
def test_what_was_concluded_from_a_wrong_figure_goes_with_it(mended, question, answer, wanted):
    assert mended(answer, DAYS, question=question) == wanted


def test_a_figure_that_depends_on_a_corrected_one_is_worked_out_again_or_dropped(mended):
    fee, source = {"$40": "$30"}, "The fee is $30 a month."
    answer = "The fee is $40 a month. A year is 40 × 12 = 480. You pay $480."
    assert mended(answer, fee, source) == "The fee is $30 a month. A year is 30 × 12 = 360. You pay $360."
    assert mended("The fee is $40 a month, which is $480 a year.", fee, source) == "The fee is $30 a month."
    doubtful = f"{source} The deposit is $40."
    assert (
        mended("The fee is $40 a month. Pay 40 dollars today.", {"$40": "$30"}, doubtful) == "The fee is $30 a month."
    )


@pytest.mark.parametrize(
    ("answer", "faults", "source", "wanted"),
    [
        ("The duty is £8.00.", {"£8.00": "18.4 GBP"}, "Duty: 18.4 GBP", "The duty is £18.40."),
        ("It has a 90-day trial.", {"90-day": "30 days"}, "The trial is 30 days.", "It has a 30-day trial."),
        ("It runs three years.", {"three years": "24-month"}, "It is a 24-month deal.", "It runs 24 months."),
        ("It takes 3 days.", {"3 days": "1 day"}, "It takes 1 day.", "It takes 1 day."),
        ("It ends in May.", {"May": "31 March"}, "It ends on 31 March.", "It ends in March."),
        ("It opened in May 2018.", {"May 2018": "3 June 2019"}, "It opened on 3 June 2019.", "It opened in June 2019."),
        ("It is due March 12.", {"March 12": "2025-03-14"}, "It is due 2025-03-14.", "It is due March 14."),
        ("A year is 12 × $45 = $540.", {"$540": "$20"}, "Joining is $20.", None),
        ("Monday is windiest, at 48 km/h.", {"48 km/h": "35 km/h"}, "Monday: 35 km/h. Friday: 48 km/h.", None),
        ("For four people it is £450.", {"£450": "£150"}, "The deposit is £150 per person.", None),
        ("They took $45,000 off.", {"$45,000": "$720,000"}, "It was $720,000.", None),
        ("Four nights at €135 is €675.", {"€675": "€135"}, "A room is €135.", None),
        ("The house has 2 baths.", {"2": "8"}, "The address is 8 Linden Close.", None),
    ],
)
def test_a_figure_is_copied_in_the_answers_manner_and_only_if_it_counts_the_same_thing(
    mended, answer, faults, source, wanted
):
    assert mended(answer, faults, source) == wanted


@pytest.mark.parametrize(
    ("answer", "wanted"),
    [
        ("Keep the box. We send a BAD gift. Bring ID.", "Keep the box. Bring ID."),
        ("Keep the box. [1] We send a BAD gift. [2]", "Keep the box. [1]"),
        ("We send a BAD gift. However, you need ID.", "You need ID."),
        ("We send a BAD gift. You also need ID.", "You need ID."),
        ("Keep the box. We send a BAD gift. It is wrapped. That is free. Bring ID.", "Keep the box. Bring ID."),
        ("The box is blue. It is BAD. It is small.", "The box is blue. It is small."),
        ("Ann BAD runs it. The shop is in her name. Bring ID.", "Bring ID."),
        ("One box.\n\nA BAD gift.\n\nBring ID.\n\nA WORSE gift.\n", "One box.\n\nBring ID.\n"),
        ("Do this:\n1. Pack it.\n2. Add a BAD gift.\n3. Post it.", "Do this:\n1. Pack it.\n2. Post it."),
        ("Take three steps:\n- Pack it.\n- Add a BAD gift.\n- Post it.", "- Pack it.\n- Post it."),
        ("Keep the box.\n\n## Gifts\n\nA BAD gift.\n\n## Post\n\nUse DHL.", "Keep the box.\n\n## Post\n\nUse DHL."),
        ("Keep the box.\nFor BAD members:\n- No fee.\n- No queue.\nBring ID.", "Keep the box.\nBring ID."),
        ("**Members:** a BAD gift. No fee.\n**Guests:** a fee.", "**Guests:** a fee."),
        ("| Plan | Gift |\n|---|---|\n| A | BAD |\n| B | Pen |", "| Plan | Gift |\n|---|---|\n| B | Pen |"),
        (
            "| Plan | Gift |\n|---|---|\n| A | Pen |\n| BAD | Mug |\n\nBring ID.",
            "| Plan | Gift |\n|---|---|\n| A | Pen |\n\nBring ID.",
        ),
        ("| Plan | BAD |\n|---|---|\n| A | Pen |", None),
        ("Run this:\n```\nstop\nBAD\nstart\n```", None),
        ('{"box": "Keep it. A BAD gift. Bring ID."}', None),
        ("Thanks for asking! We send a BAD gift.", None),
    ],
)
def test_a_dropped_sentence_leaves_nothing_dangling(mended, answer, wanted):
    faults = {"BAD": None, "WORSE": None}
    assert mended(answer, faults) == wanted
    assert mended(answer.replace("\n", "\r\n"), faults) == (wanted and wanted.replace("\n", "\r\n"))


@pytest.mark.parametrize(
    ("question", "answer", "wanted"),
    [
        ("Is the pool heated?", "The pool is BAD heated. The pool opens daily.", None),
        ("Who runs Acme?", "BAD Bob does. Acme is in Ohio.", None),
        ("How long is the warranty?", "The warranty is BAD 5 years. The warranty covers parts.", None),
        ("Can I return it opened?", "Yes, you can return it. BAD opened boxes are welcome.", None),
        ("Do you ship to Canada?", "Yes. We have BAD stores. We ship to Canada.", "We ship to Canada."),
        ("Do you ship to Canada?", "Yes, we ship to Canada. We have BAD stores.", "Yes, we ship to Canada."),
        ("How long do returns take?", "We won BAD awards. Returns take 5 days.", "Returns take 5 days."),
    ],
)
def test_what_remains_must_answer_the_question(mended, question, answer, wanted):
    assert mended(answer, {"BAD": None}, question=question) == wanted


@pytest.mark.parametrize(
    ("source", "case", "wanted"),
    [
        ("Gift cards are not refundable.", {}, "Gift cards are not refundable."),
        ("Gift cards are not refundable.", {"open_sources": [0]}, None),
        ("They are not refundable gift cards.", {}, None),
        ("Gift boxes are not refundable.", {}, None),
        ("Parking is not free.", {}, None),
    ],
)
def test_a_contradicted_answer_gives_way_to_the_sources_sentence_if_that_can_stand_alone(mended, source, case, wanted):
    faults = {"Gift cards are refundable": (source,)}
    assert mended("Yes. Gift cards are refundable.", faults, source, "Is a gift card refundable?", **case) == wanted


def test_a_name_is_corrected_unless_it_is_what_was_asked_about(mended):
    answer, source = "Bob built the mill.", "Tom built the mill."
    assert mended(answer, {"Bob": "Tom"}, source, "Who built the mill?") == source
    assert mended(answer, {"Bob": "Tom"}, source, "What did Bob build?") is None


@pytest.mark.parametrize(("noun", "wrong", "right"), [("order", "A-1043", "A-1042"), ("room", "205", "204")])
def test_the_thing_that_the_user_named_does_not_become_another(mended, noun, wrong, right):
    answer, source = f"Your {noun} {wrong} is ready.", f"Your {noun} {right} is ready."
    assert mended(answer, {wrong: right}, source, f"Is {noun} {wrong} ready?") is None
    assert mended(answer, {wrong: right}, source, "What is ready?") == source


def test_a_count_that_the_user_guessed_is_corrected(mended):
    source = "The hall seats 200."
    assert mended("The hall seats 300.", {"300": "200"}, source, "The hall seats 300, right?") == source


def test_a_figure_for_the_opposite_thing_is_not_copied(mended):
    assert mended("Used items can be returned within 90 days.", DAYS, question="Can I return used items?") == RETURNS


def test_a_figure_for_the_users_own_count_is_not_copied(mended):
    answer, source = "For two loaves you need 1.5 kg of flour.", "You need 500 g of flour."
    assert mended(answer, {"1.5 kg": "500 g"}, source, "How much flour for two loaves?") is None


def test_the_text_is_not_made_to_differ_from_the_call_beside_it(marked):
    tools = [{"name": "refund", "parameters": {"type": "object", "properties": {"amount": {"type": "number"}}}}]

    def verdict(answer, faults):
        case = {
            "question": "Refund me $90.",
            "sources": [f"The fee was $30. {RETURNS}"],
            "answer": answer,
            "tools": tools,
        }
        guard = Guard(repair=True, checks=[marked(faults)])
        return guard.check(case | {"tool_calls": [{"name": "refund", "arguments": {"amount": 90}}]})

    assert verdict("The fee was $90.", {"$90": "$30"}).repairs[-1]["outcome"] == "call_differs"
    assert verdict("You have 14 days.", {"14 days": "30 days"}).answer == "You have 30 days."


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
    verdict = guard.check({"question": "Can I after 60 days?", "answer": answer, "sources": [RETURNS]})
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


@pytest.mark.full
def test_two_in_five_of_the_refused_hard_cases_are_repaired(shared_rows):
    verdicts = Guard(repair=True).check_many(
        row for row in shared_rows("cases/grounding.jsonl") if row["right"] is False
    )
    refused = [verdict for verdict in verdicts if verdict.first.decision == "refused"]
    assert 5 * sum(verdict.decision == "repaired" for verdict in refused) >= 2 * len(refused) > 0
