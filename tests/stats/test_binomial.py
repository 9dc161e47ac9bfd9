from fractions import Fraction
from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.stats.distributions import at_most, interval, upper_bound


@given(st.integers(1, 80), st.data(), st.fractions(0, 1, max_denominator=50))
def test_the_tail_is_the_exact_sum(trials, data, rate):
    count = data.draw(st.integers(0, trials))
    wanted = sum(comb(trials, k) * rate**k * (1 - rate) ** (trials - k) for k in range(count + 1))
    assert at_most(count, trials, float(rate)) == pytest.approx(float(Fraction(wanted)), abs=1e-12)


@pytest.mark.parametrize(("count", "trials"), [(0, 59), (3, 100), (99, 100)])
def test_the_upper_bound_is_the_rate_that_just_passes(count, trials):
    assert at_most(count, trials, upper_bound(count, trials)) == pytest.approx(0.05)


def test_intervals():
    assert interval(0, 10) == pytest.approx((0, 1 - 0.025**0.1))
    assert interval(10, 10) == pytest.approx((0.025**0.1, 1))
    assert interval(5, 10) == pytest.approx((0.1871, 0.8129), abs=1e-4)
    assert interval(0, 0) == (0, 1)
