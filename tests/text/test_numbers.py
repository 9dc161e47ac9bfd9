from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.text.facts.numbers import decimal_at, decimal_mark, write_number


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
