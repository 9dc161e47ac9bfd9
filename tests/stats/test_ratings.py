import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from assay.stats.ratings import fleiss_kappa, mean_interval, spearman, spearman_interval


@given(st.lists(st.tuples(st.integers(-3, 3), st.floats(-1, 1)), min_size=2, max_size=30))
def test_it_equals_scipys_with_ties(pairs):
    x, y = zip(*pairs, strict=True)
    varies = len(set(x)) > 1 and len(set(y)) > 1
    assert spearman(x, y) == (pytest.approx(stats.spearmanr(x, y).statistic, abs=1e-12) if varies else None)


def test_the_intervals_are_near_scipys_in_any_order():
    random = np.random.default_rng(1)
    x = random.normal(size=60)
    y = np.sign(x + random.normal(size=60))

    def correlation(x, y, axis):
        return stats.pearsonr(stats.rankdata(x, axis=axis), stats.rankdata(y, axis=axis), axis=axis).statistic

    theirs = stats.bootstrap((x, y), correlation, paired=True, method="percentile", confidence_level=0.99, rng=random)
    ours = spearman_interval(x, y, confidence=0.99)
    assert ours == pytest.approx(tuple(theirs.confidence_interval), abs=0.03)
    assert ours == spearman_interval(x[::-1], y[::-1], confidence=0.99)
    of_mean = stats.bootstrap((x,), np.mean, method="percentile", rng=random).confidence_interval
    assert mean_interval(x) == mean_interval(x[::-1]) == pytest.approx(tuple(of_mean), abs=0.02)


def test_the_vector():
    assert fleiss_kappa([(3, 0), (2, 1), (0, 3), (1, 2)]) == 1 / 3


@pytest.mark.parametrize("counts", [[], [(3, 0), (3, 0)], [(1, 0), (0, 1)]])
def test_it_is_undefined_where_no_votes_can_differ(counts):
    assert fleiss_kappa(counts) is None


def test_an_item_is_judged_on_the_votes_that_it_has():
    agreed, by_chance = (1 + 1 + 0) / 3, (4 / 7) ** 2 + (3 / 7) ** 2
    assert fleiss_kappa([(3, 0), (0, 2), (1, 1), (1, 0)]) == pytest.approx((agreed - by_chance) / (1 - by_chance))
