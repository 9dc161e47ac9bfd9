import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.checks.style import RULES, Style

ABSTRACT = "Progress depends on the alignment of values with the purposes that give meaning to a shared effort."
EVEN = "The pump failed at noon. Water filled the cellar. Nobody heard the alarm ring. A neighbour called us."
VARIED = (
    "The pump failed at noon, and for the next six hours water ran down the stairs into the cellar. Nobody heard the "
    "alarm. A neighbour called us at dusk because her cat came home wet. We ran."
)

BROKEN = [
    ("hedges", "This is perhaps the cause.", "perhaps"),
    ("hedges", "It could be argued that taxes matter.", "It could be argued"),
    ("hedges", "It’s possible that the disk is full.", "It’s possible that"),
    ("passive_voice", "We met. We talked. We left. The bill was paid by my aunt.", "was paid"),
    ("passive_voice", "Mistakes were quietly made.", "were quietly made"),
    ("passive_voice", "The bridge is being rebuilt.", "is being rebuilt"),
    ("modifiers", "A very tall, thin, pale man spoke softly.", "A very tall, thin, pale man spoke softly."),
    ("parallel_lists", "- Install the package\n- Start the server\n- Running the tests", "Running the tests"),
    ("parallel_lists", "1. Open the lid.\n2. The water is hot.\n3. Add the rice.", "The water is hot."),
    ("announced_counts", "It fails for three key reasons.", "three key reasons"),
    ("announced_counts", "Here are 5 ways to save.", "5 ways"),
    ("announced_counts", "# Four simple steps\n\nBoil it.", "Four simple steps"),
    ("flat_rhythm", EVEN, EVEN),
    ("flat_rhythm", "We ran. We hid in the barn by the river all night. We ate. We slept till noon.", None),
    ("low_burstiness", EVEN, EVEN),
    ("stock_words", "Let us **delve** into it.", "delve"),
    ("stock_words", "Sleep plays a crucial role here.", "plays a crucial role"),
    ("formulas", "It is not a tool but a partner.", "not a tool but"),
    ("formulas", "It isn't about speed. It's about trust.", "It isn't about speed. It's"),
    ("formulas", "It not only reads but also writes.", "not only reads but"),
    (
        "formulas",
        "We tried it for a whole week. No meetings. No email. Just work.",
        "No meetings. No email. Just work.",
    ),
    ("no_instance", "\n\n".join([ABSTRACT] * 3), None),
    ("vague_claims", "Studies show that sleep helps.", "Studies show"),
    ("vague_claims", "Some 73% of teams fail.", "73%"),
    ("vague_claims", "Nine out of ten dentists like it.", "Nine out of ten"),
    ("no_turn", EVEN, EVEN),
]

KEPT = [
    ("hedges", "You may return it within 30 days."),
    ("hedges", 'She said, "Perhaps we should go."'),
    ("hedges", "Call `maybe` on the result."),
    ("hedges", "What kind of bird is that?"),
    ("passive_voice", "She is tired, and the shop is closed."),
    ("passive_voice", "He has written a book."),
    ("passive_voice", "We met. We talked. The bill was paid by Friday. We left."),
    ("passive_voice", "I read the letter that was sent by the bank."),
    ("modifiers", "The old man gave the small boy a red ball and then went home."),
    ("modifiers", "They are not here now, so we also left early."),
    ("parallel_lists", "- Plan meals\n- Buy the food\n- Cook it"),
    ("parallel_lists", "- Speed\n- Low cost\n- Testing"),
    ("parallel_lists", "- Open the lid\n  - The water is hot\n  - The pot is heavy\n- Add the rice"),
    ("parallel_lists", "- **Speed:** it is quick.\n- **Cost:** pay less."),
    ("announced_counts", "He took three steps and fell."),
    ("announced_counts", "For those two reasons we left."),
    ("flat_rhythm", VARIED),
    ("flat_rhythm", "- Buy some eggs.\n- Buy some milk.\n- Buy some jam.\n- Buy some tea."),
    ("low_burstiness", VARIED),
    ("low_burstiness", "It rained. We left."),
    ("stock_words", "The bank's leverage doubled."),
    ("stock_words", "Run this:\n\n```\ndelve debug\n```"),
    ("formulas", "I did not go, but my sister did."),
    ("formulas", "If the server is not up, it is best to wait."),
    ("no_instance", "\n\n".join([ABSTRACT] * 2)),
    ("no_instance", "\n\n".join([ABSTRACT, ABSTRACT, "In 1854 John Snow took the handle off a pump.", ABSTRACT])),
    ("vague_claims", "Studies show that sleep helps [2]."),
    ("vague_claims", "Gallup found in 2019 that 73% of teams fail."),
    ("vague_claims", "Suppose that the bank pays 5% a year."),
    ("no_turn", VARIED),
]


def only(rule):
    return Style(floor=False, **{rule: True})


@pytest.mark.parametrize(("rule", "text", "marked"), BROKEN)
def test_a_rule_marks_its_fault_and_can_be_switched_off(rule, text, marked):
    (finding,) = only(rule).faults(text)
    assert (finding.code, finding.status, text[slice(*finding.span)]) == (rule, "fail", marked or text)
    assert finding in Style().faults(text)
    assert rule not in {other.code for other in Style(**{rule: False}).faults(text)}


@pytest.mark.parametrize(("rule", "text"), KEPT)
def test_a_rule_leaves_what_only_looks_like_its_fault(rule, text):
    assert only(rule).faults(text) == []


def test_each_rule_is_tested_both_ways():
    assert {case[0] for case in BROKEN} == {case[0] for case in KEPT} == set(RULES)


def sentences_of(*lengths):
    return " ".join(f"{'AEIOU'[place]}nd{' word' * (length - 1)}." for place, length in enumerate(lengths))


def test_the_bounds_are_those_of_the_rules():
    assert only("flat_rhythm").faults(sentences_of(7, 10, 8, 9))
    assert not only("flat_rhythm").faults(sentences_of(7, 11, 8, 9))
    assert only("low_burstiness").faults(sentences_of(11, 17, 11, 17))  # 9 / 14
    assert not only("low_burstiness").faults(sentences_of(9, 15, 9, 15))  # 9 / 12
    assert only("modifiers").faults("The big dog chased a small red ball into the park.")  # 3 of 11
    assert not only("modifiers").faults("The big dog chased a small red ball out of the park.")  # 3 of 12


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_wrapping_a_paragraph_changes_nothing(line_end):
    wrapped = VARIED.replace("water ran", f"water{line_end}ran").replace("alarm. A", f"alarm.{line_end}A")
    assert Style().signals(wrapped) == Style().signals(VARIED)
    assert Style().faults(wrapped) == Style().faults(VARIED) == []


PIECES = [
    *(text for _, text, _ in BROKEN),
    *"\n\r\"“”`*#|:?.'% ",
    "- ",
    "n't",
    "not ",
    "```",
    "[1]",
    "😀",
    "\ud800",
    "İ",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=6), max_size=14).map("".join))
def test_any_text_gets_spans_inside_it_and_signals_in_range(text):
    style = Style()
    assert all(0 <= found.span[0] < found.span[1] <= len(text) for found in style.faults(text) if found.span)
    assert all(0 <= value <= 1 for value in style.signals(text).values())
