import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.stats.calibration import Bin, auroc, calibration_error, reliability


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), max_size=30))
def test_auroc_is_the_share_of_pairs_won(rows):
    pairs = [(a > b) + (a == b) / 2 for a, right in rows if right for b, other in rows if not other]
    found = auroc([score for score, _ in rows], [right for _, right in rows])
    assert found == (pytest.approx(sum(pairs) / len(pairs)) if pairs else None)


def test_bins_and_their_mean_gap():
    bins = reliability([1.0, 0.3, 0.9, 0.95], [True, True, False, True])
    assert bins == [Bin(0.3, 0.4, 1, 0.3, 1), Bin(0.9, 1.0, 3, pytest.approx(0.95), 2)]
    assert calibration_error(bins) == pytest.approx((0.7 + 3 * (0.95 - 2 / 3)) / 4)
