from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay.core.digits import ungrouped
from assay.maths import evaluate, parse
from assay.text.facts.match import may_be_same
from assay.text.facts.numbers import decimal_at, decimal_mark, write_number
from assay.text.facts.reader import read_facts


@pytest.mark.parametrize(
    ("value", "like", "wanted"),
    [
        ("1776", "1,766", "1,776"),
        ("1776", "766", "1776"),
        ("7.2", "72,00", "7,20"),
        ("1300.5", "1.400,00", "1.300,50"),
        ("1.55", "4.7", "1.55"),
        ("2/3", "0.5", "0.7"),
        ("-12", "−2", "−12"),
        ("-1/30000", "", "0.00"),
    ],
)
def test_a_number_is_written_in_the_style_of_another(value, like, wanted):
    assert write_number(Fraction(value), like) == wanted


@given(st.integers(0, 10**20), st.sampled_from([("1,000.00", "."), ("1.000,00", ","), ("1'000.00", ".")]))
def test_what_is_written_reads_back(cents, style):
    value = Fraction(cents, 100)
    assert decimal_at(write_number(value, style[0]), 0, style[1]).value == value


@pytest.mark.parametrize(
    ("text", "mark"), [("2,45 and 1.000", ","), ("0.5", "."), ("1,000", None), ("1,5 or 1.5", None)]
)
def test_the_decimal_mark_of_a_text(text, mark):
    assert decimal_mark(text) == mark


@pytest.mark.parametrize("written", ["1 234", "1,234", "1'234", "1\u00a0234", "1\u202f234", r"1\,234", "1{,}234"])
def test_prose_and_formulas_group_digits_alike(written):
    (fact,) = read_facts(f"The total is {written} boxes.")
    assert (fact.value, fact.text) == (1234, written)
    assert evaluate(parse(f"{written} + 1")).real == 1235
    assert ungrouped(f"{written} boxes") == "1234 boxes"


@pytest.mark.parametrize(
    "text", ["140 120 100 80", "Cat4 150", "625 116th Ave", "3 100-page books", "In 2019 100 left"]
)
def test_a_space_between_two_numbers_groups_nothing(text):
    assert ungrouped(text) == text


def test_a_count_before_a_size_keeps_both_readings():
    (fact,) = read_facts("Take 2 500 mg tablets.")
    assert (fact.value, fact.other) == (2500, 500)


def test_digits_after_a_noun_may_be_its_label_and_another_number():
    (fact,) = read_facts("Lift 2 150 kg at most.")
    assert (fact.value, [(part.text, part.value) for part in fact.parts]) == (2150, [("2", 2), ("150 kg", 150)])
    matched = [may_be_same(fact, *read_facts(text)) for text in ("2", "150 kg", "2150 kg", "150 g", "2 kg")]
    assert matched == [True, True, True, False, False]


@pytest.mark.parametrize(
    "text", ["There are 1 234 boxes.", "1 234 boxes", "It costs $1 234.", "Room 2 050", "Room 2\u00a0150"]
)
def test_other_grouped_digits_are_one_number(text):
    assert [fact.parts for fact in read_facts(text)] == [()]


@pytest.mark.parametrize(
    ("answer", "source", "is_refused"),
    [
        ("Room 2 seats 150 people.", "Room 1 seats 80 people and room 2 150 people.", False),
        ("The depot holds 1 234 boxes.", "The depot holds 1234 boxes.", False),
        ("The depot holds 1 234 boxes.", "The depot holds 1243 boxes.", True),
    ],
)
def test_an_ambiguous_space_refuses_nothing_that_it_may_mean(answer, source, is_refused):
    assert (assay.check(answer, sources=[source], fast=True).decision == "refused") == is_refused


def test_a_call_that_takes_a_part_of_spaced_digits_is_a_doubt():
    fields = {"room": {"type": "integer"}, "people": {"type": "integer"}}
    tools = [{"name": "book", "parameters": {"type": "object", "properties": fields}}]
    calls = [{"name": "book", "arguments": {"room": 2, "people": 150}}]
    pays = [{"name": "pay", "arguments": {"amount": 350}}]
    for case in (
        {"question": "Book room 2 150 people are coming.", "tools": tools, "tool_calls": calls},
        {"question": "Pay Ana 2 350 for the rent.", "tools": [{"name": "pay", "parameters": {}}], "tool_calls": pays},
    ):
        verdict = assay.check(None, **case, fast=True)
        assert (verdict.decision, verdict.reason) == ("unverified", "uncertain_argument")
