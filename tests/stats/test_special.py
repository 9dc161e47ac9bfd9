import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import betainc, betaincinv, stdtrit

from assay.stats.distributions import beta_cdf, beta_quantile, student_quantile

counts = st.integers(1, 60) | st.integers(1, 1_000_000)
SHARES = np.array([1e-9, 0.0005, 0.025, 0.3, 0.5, 0.95, 0.9995, 1 - 1e-6])


def tolerance(*sizes):
    """The logarithm of the beta function loses digits as the counts grow."""
    return 1e-13 + 2e-14 * sum(sizes)


@settings(max_examples=20)
@given(counts, counts)
def test_the_distribution_is_scipys(a, b):
    points = np.array([0, *betaincinv(a, b, SHARES), 1])
    wanted = pytest.approx(betainc(a, b, points), rel=tolerance(a, b), abs=0)
    assert beta_cdf(a, b, points) == wanted
    assert np.array([beta_cdf(a, b, point) for point in points]) == wanted


@settings(max_examples=20)
@given(counts, counts)
def test_the_quantiles_are_scipys(a, b):
    assert beta_quantile(a, b, SHARES) == pytest.approx(betaincinv(a, b, SHARES), rel=1e-10 + tolerance(a, b), abs=0)


@given(counts, st.sampled_from([0.5, 0.95, 0.99]))
def test_students_quantile_is_scipys(degrees, confidence):
    wanted = stdtrit(degrees, (1 + confidence) / 2)
    assert student_quantile(degrees, confidence) == pytest.approx(wanted, rel=1e-11 + tolerance(degrees))
