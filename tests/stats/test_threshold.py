import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from assay import InputError
from assay.stats.calibration import NEVER, Bound, CalibrationError, _sizes, loosest_threshold
from benchmarks.calibration_simulation import DRAWS, WORLDS, simulate


def falling(faults):
    """Rows from the highest level to the lowest, of which `faults` marks the wrong ones."""
    return [-place for place in range(len(faults))], faults


@pytest.mark.parametrize(("max_error", "needed"), [(0.05, 59), (0.02, 149)])
def test_the_fewest_rows_that_pass(max_error, needed):
    assert loosest_threshold(*falling([False] * needed), max_error) == (1 - needed, Bound(max_error, needed, needed, 0))
    with pytest.raises(CalibrationError, match=f"too few rows.* {needed} "):
        loosest_threshold(*falling([False] * (needed - 1)), max_error)


def test_testing_stops_at_the_first_failure():
    """All 290 would pass with their 3 errors, but the second step, of 93 rows, does not."""
    _, bound = loosest_threshold(*falling([False] * 60 + [True] * 3 + [False] * 227), 0.05)
    assert (bound.admitted, bound.wrong) == (59, 0)


def test_with_many_rows_one_early_error_is_borne():
    _, bound = loosest_threshold(*falling([True] + [False] * 999), 0.05)
    assert (bound.admitted, bound.wrong) == (1000, 1)


def test_rows_that_tie_are_admitted_together():
    with pytest.raises(CalibrationError, match="admits 110 with 10 wrong"):
        loosest_threshold([1.0] * 110, [False] * 100 + [True] * 10, 0.05)


def test_rows_that_are_never_admitted_are_no_evidence():
    with pytest.raises(CalibrationError, match="10 among 110"):
        loosest_threshold([1.0] * 10 + [NEVER] * 100, [False] * 110, 0.05)


@pytest.mark.parametrize("max_error", [0, 1, 5, -0.1, math.nan])
def test_an_error_out_of_range(max_error):
    with pytest.raises(InputError, match="between 0 and 1"):
        loosest_threshold([], [], max_error)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9).map(lambda n: n == 9)), min_size=15), st.randoms())
def test_the_counts_are_those_of_the_threshold_in_any_order(rows, random):
    rows += [(10, False)] * 10
    found = loosest_threshold(*zip(*rows, strict=True), 0.3)
    random.shuffle(rows)
    threshold, bound = loosest_threshold(*zip(*rows, strict=True), 0.3)
    faults = [wrong for level, wrong in rows if level >= threshold]
    assert (threshold, bound) == found
    assert (bound.admitted, bound.wrong) == (len(faults), sum(faults))
    assert bound.upper <= 0.3


@pytest.mark.parametrize("kind", DRAWS)
@pytest.mark.parametrize("world", WORLDS)
def test_the_promise_holds_in_95_draws_of_100(kind, world):
    draws = 400
    made, broken = simulate(kind, world, rows=400, draws=draws)
    assert broken <= 0.05 + 2 * math.sqrt(0.05 * 0.95 / draws)
    if (kind, world) == ("admit_at", "falls as the score rises"):
        assert made > 0.5


@pytest.mark.parametrize("max_error", [0.01, 0.05, 0.3, 0.9])
def test_each_size_tested_is_the_least_that_allows_one_more_error(max_error):
    sizes = np.array(_sizes(20_000, 0, max_error)[:-1])
    errors = np.arange(len(sizes))
    assert len(sizes) > 150
    assert (binom.cdf(errors, sizes, max_error) <= 0.05).all()
    assert (binom.cdf(errors, sizes - 1, max_error) > 0.05).all()
