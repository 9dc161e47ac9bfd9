import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.text.claims import claims
from assay.text.markup import squeeze


def said(answer, question=None):
    return [squeeze(claim.text) for claim in claims(answer, question)]


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "Hello! How can I help you today?",
        "I'm sorry, I couldn't find that in the documents. Please contact our support team.",
        "The provided passages do not mention a warranty.",
        "Unable to answer based on the given passages.",
        "Thanks for asking! Let me know if you'd like to book a slot.",
        "Here is a summary of the article in 80 words:",
    ],
)
def test_claims_nothing(answer):
    assert said(answer) == []


@pytest.mark.parametrize(
    ("answer", "claim"),
    [
        ("I couldn't find that, but refunds take a week.", "refunds take a week."),
        ("Thanks for asking, shipping is free.", "shipping is free."),
        ("Sorry to hear that, we will refund you.", "we will refund you."),
        ("Let me know if it breaks and we will replace it.", "we will replace it."),
        ("I hope you enjoy your free lifetime warranty.", "I hope you enjoy your free lifetime warranty."),
        ("It's free.", "It's free."),
        ("Did you know that returns are free?", "Did you know that returns are free?"),
        ("## Free lifetime warranty", "Free lifetime warranty"),
        ("The policy does not cover floods.", "The policy does not cover floods."),
        ("According to the documents, **returns** take 5 days [1].", "returns take 5 days."),
        ("Based on your order, the fee is $5.", "Based on your order, the fee is $5."),
    ],
)
def test_a_claim_cannot_hide_behind_a_courtesy(answer, claim):
    assert said(answer) == [claim]


def test_a_heading_that_repeats_the_question_is_no_claim():
    assert said("Steps to reset a router:\n1. Unplug it.", "How do I reset my router?") == ["Unplug it."]


def test_a_table_cell_is_read_with_its_row_and_column():
    found = claims("| Plan | Price |\n|---|---|\n| Pro | $20 |")
    assert found[-1].reading() == "Pro, Price: $20."


def test_fenced_text_is_kept_as_code():
    assert [(claim.role, claim.text) for claim in claims("```sh\nrm -rf build\n```")] == [("code", "rm -rf build")]


@pytest.mark.parametrize(("answer", "role"), [("Yes.", "yes"), ("No, it isn't.", "no"), ("That's right!", "yes")])
def test_bare_replies(answer, role):
    assert {claim.role for claim in claims(answer)} == {role}


@given(st.lists(st.sampled_from(["Yes", ", ", "fee", " ", "\n", "**", "|", "- ", "[1]", "```", ":", "5", ".", "#"])))
def test_offsets_hold(pieces):
    answer = "".join(pieces)
    for claim in claims(answer):
        written = answer[slice(*claim.span)]
        assert all(ours in (theirs, " ") for ours, theirs in zip(claim.text, written, strict=True))


@pytest.mark.parametrize(
    ("answer", "claimed"),
    [
        ("Dear Sam,\n\nReturns take 30 days.\n\nBest regards,\nThe Support Team", ["Returns take 30 days."]),
        ("Hi Sam, returns take 30 days.", ["returns take 30 days."]),
        ("Hello Mr. Jones!", []),
        ("Hello Kitty toys cost $5, and ship free.", ["Hello Kitty toys cost $5, and ship free."]),
        ("It is late.\nThanks,\nReturns are free", ["It is late.", "Returns are free"]),
    ],
)
def test_the_names_in_a_greeting_and_a_closing_claim_nothing(answer, claimed):
    assert [claim.text for claim in claims(answer)] == claimed
