import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.support.figures import compared, is_derived, is_stated
from assay.text.facts.reader import read_fact, read_facts

SHIPPING = "Standard shipping costs $5 and express shipping costs $12."


@pytest.mark.parametrize(
    ("figure", "source", "wanted"),
    [
        ("two weeks", "Refunds take 14 days.", True),
        ("14 weeks", "Refunds take 14 days.", False),
        ("€20", "The fee is $20.", False),
        ("about $4.2 billion", "Sales were $4.18 billion.", True),
        ("about $5 billion", "Sales were $4.18 billion.", False),
        ("$412 million", "412", True),
        ("8 to 17", "8, 12, 17", True),
        ("8 to 18", "8, 12, 17", False),
        ("more than half", "Of the patients, 46% improved.", False),
    ],
)
def test_a_figure_is_stated_after_conversion_and_honest_rounding(figure, source, wanted):
    assert is_stated(read_facts(figure)[0], read_facts(source)) == wanted


@pytest.mark.parametrize(
    ("figure", "source", "wanted"),
    [
        ("$7", SHIPPING, True),
        ("$17", SHIPPING, True),
        ("$8", SHIPPING, False),
        ("20%", "Profit fell to $212 million from $265 million.", True),
        ("90 minutes", "The outage lasted from 09:40 to 11:10.", True),
        ("80 minutes", "The outage lasted from 09:40 to 11:10.", False),
        ("$36", "Parking costs $12 a day. What do 3 days cost?", True),
        ("$48", "Parking costs $12 a day. What do 3 days cost?", False),
        ("$54", "Two lamps at $24.50, and $5 for shipping.", True),
        ("2 April", "It came on 3 March, and you have 30 days.", True),
        ("3 April", "It came on 3 March, and you have 30 days.", False),
    ],
)
def test_a_figure_is_derived_by_a_short_calculation(figure, source, wanted):
    assert is_derived(read_fact(figure), read_facts(source)) == wanted


@pytest.mark.parametrize(
    ("users", "limit", "side"),
    [("40 days", "30 days", 1), ("3 weeks", "30 days", -1), ("100 days", "3 months", 1), ("2 kg", "$5", 0)],
)
def test_the_users_figure_is_placed_against_a_limit(users, limit, side):
    assert compared(read_fact(users), read_fact(limit)) == side


@given(st.integers(1, 10_000), st.integers(1, 10_000))
def test_any_sum_is_derived_and_comparison_is_antisymmetric(first, second):
    one, other = read_fact(f"${first}"), read_fact(f"${second + first}")
    assert is_derived(read_fact(f"${2 * first + second}"), [one, other])
    assert (compared(one, other), compared(other, one)) == (-1, 1)
