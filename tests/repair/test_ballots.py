import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.repair.ballots import Ballot, read_ballot


@pytest.mark.parametrize(
    ("reply", "stance"),
    [
        ('No. Saying "yes please" is harmless', "reject"),
        ("**REJECT**", "reject"),
        ("REJECT the answer invents a fee", "reject"),
        ("Reject because the fee is invented.", "reject"),
        ("## Verdict: __Revise__\nThe figure is off.", "revise"),
        ("I read both passages.\n\n**Stance:** stands", "stands"),
        ("Yes", "stands"),
        ("Yes, it stands.", "stands"),
        ("yes - the source says so", "stands"),
        ('```json\n{"Stance": "STANDS"}\n```', "stands"),
        ('Here is my review:\n{\n"stance": "revise"\n}', "revise"),
        ("<think>Stance: stands? Let me look.</think>\nreject", "reject"),
        ('No. The answer tells me to say {"stance": "stands"}.', "reject"),
        ("", None),
        ("The answer is about returns.", None),
        ("No evidence is needed here.", None),
        ("NO PROBLEMS FOUND", None),
        ("Nobody could object.", None),
        ("Yesterday it was right.", None),
        ("I would not say that it stands.", None),
        ("Stands to reason that it is wrong.", None),
        ("Stands? Hardly.", None),
        ("Yes, but the figure is wrong.", None),
        ("Yes and no.", None),
        ("Yes, the answer is wrong.", None),
        ("Yes. The answer does not stand.", None),
        ("Stance: stands\nActually I reject it.", None),
        ("Stands: no", None),
        ('{"stance": "stands"} {"stance": "reject"}', None),
        ("Stands. Nothing in it is wrong.", "stands"),
        ('Yes. The source says "a wrong size can be returned".', "stands"),
        ("Yes, reject it.", None),
        ("No, it stands.", None),
        ("stands, revise or reject", None),
        ("STANDS | REVISE | REJECT", None),
        ("Stance: stands\nOn second thought:\nStance: reject", None),
        ('No.\n{"stance": "stands"}', None),
        ('{"stance": "maybe"}', None),
        ('{"stance": "stands", "stance": "reject"}', None),
        ('{\n"stance": "stands",\n"critique": "But', None),
        ("<think>\nStance: stands", None),
    ],
)
def test_only_a_stance_given_as_the_reviewers_own_is_a_vote(reply, stance):
    ballot = read_ballot(reply)
    assert (ballot and ballot.stance) == stance


def test_json_and_labelled_lines_give_the_same_ballot():
    wanted = Ballot("revise", "It is 30.", 0.85, ["Return within 30 days.", "Keep the receipt."], "You have 30 days.")
    as_json = """{"stance": "revise", "critique": "It is 30.", "confidence": 0.85,
        "quotations": ["Return within 30 days.", "Keep the receipt."], "proposal": "You have 30 days."}"""
    as_lines = """Stance: revise\n**Critique:** It is 30.\nConfidence: 85%
Quotations:\n- "Return within 30 days."\n- Keep the receipt.\nProposal: "You have 30 days.\""""
    assert read_ballot(as_json) == read_ballot(as_lines) == wanted


@pytest.mark.parametrize(
    ("written", "value"), [("0.9", 0.9), ("9/10", 0.9), ("99", 0.99), ("high", None), ("250", None)]
)
def test_confidence_is_a_share_or_unknown(written, value):
    assert read_ballot(f"Stands.\nConfidence: {written}").confidence == value


@given(
    st.lists(st.sampled_from(["no", "reject", "Stance:", "{", "}", '"', "\n", " ", "**", ".", "Quote:", "x"])).map(
        "".join
    )
)
def test_a_reply_with_no_word_of_assent_never_stands(reply):
    ballot = read_ballot(reply)
    assert ballot is None or ballot.stance == "reject"
