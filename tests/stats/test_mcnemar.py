import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from assay.stats.mcnemar import mcnemar


@given(st.integers(1, 200), st.integers(0, 200))
def test_it_is_the_two_sided_binomial_test(one, other):
    assert float(mcnemar(one, other)) == pytest.approx(binomtest(one, one + other).pvalue)
    assert mcnemar(one, other) == mcnemar(other, one)


def test_no_flips_show_nothing():
    assert mcnemar(0, 0) == 1
