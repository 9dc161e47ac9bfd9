import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom, binomtest, ttest_1samp

from assay.stats.paired import difference_interval, mcnemar, more_pairs_needed, student_interval

counts = st.integers(0, 40)


@settings(max_examples=30)
@given(counts, counts, st.integers(1, 100))
def test_the_interval_holds_the_estimate_and_agrees_with_the_exact_test(gains, losses, alike):
    pairs = gains + losses + alike
    low, high = difference_interval(gains, losses, pairs)
    assert -1 <= low <= (gains - losses) / pairs <= high <= 1
    differs = gains + losses > 0 and binomtest(gains, gains + losses).pvalue < 0.05
    assert (low > 0 or high < 0) == differs


def test_where_every_pair_differs_it_is_the_clopper_pearson_interval_rescaled():
    low, high = difference_interval(14, 6, 20)
    assert (low, high) == pytest.approx((2 * 0.4572 - 1, 2 * 0.8811 - 1), abs=0.01)


def test_pairs_that_all_agree_still_leave_room_for_a_difference():
    bound = 1 - 0.025 ** (1 / 20)
    assert difference_interval(0, 0, 20) == pytest.approx((-bound, bound))


@pytest.mark.parametrize(("gains", "losses", "pairs"), [(14, 6, 20), (3, 7, 50), (6, 5, 12), (9, 3, 200)])
def test_the_pairs_asked_for_give_about_the_power_promised(gains, losses, pairs):
    flips = round((pairs + more_pairs_needed(gains, losses, pairs)) * (gains + losses) / pairs)
    power = binom.sf(binom.isf(0.025, flips, 0.5), flips, max(gains, losses) / (gains + losses))
    assert 0.75 <= power <= 0.9


def test_no_number_is_promised_where_nothing_differs():
    assert more_pairs_needed(0, 0, 20) is None
    assert more_pairs_needed(10, 10, 20) > more_pairs_needed(12, 8, 20)


def test_students_interval_is_scipys():
    values = [0.1, -0.3, 0.25, 0.4, 0.0, 0.15]
    assert student_interval(values) == pytest.approx(tuple(ttest_1samp(values, 0).confidence_interval()))
    assert student_interval([0.1]) is None


@given(st.integers(1, 200), st.integers(0, 200))
def test_it_is_the_two_sided_binomial_test(one, other):
    assert float(mcnemar(one, other)) == pytest.approx(binomtest(one, one + other).pvalue)
    assert mcnemar(one, other) == mcnemar(other, one)


def test_no_flips_show_nothing():
    assert mcnemar(0, 0) == 1
