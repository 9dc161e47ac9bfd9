import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial import distance

from assay.stats.permutation import cosine_distance, holm, jensen_shannon, least_p_value, permutation_test

WEIGHTS = st.lists(st.integers(0, 9), min_size=3, max_size=3).filter(any).map(lambda row: np.array(row) / sum(row))


def votes(yes, no):
    return np.array([[1.0, 0.0]] * yes + [[0.0, 1.0]] * no)


def shuffled(strata, shuffles=4000):
    return permutation_test(strata, jensen_shannon, shuffles=shuffles, seed=0)


@given(WEIGHTS, WEIGHTS)
def test_the_distances_agree_with_scipy(first, second):
    assert jensen_shannon(first, second) == pytest.approx(distance.jensenshannon(first, second, base=2) ** 2, abs=1e-9)
    assert cosine_distance(first, second) == pytest.approx(distance.cosine(first, second), abs=1e-9)


@pytest.mark.parametrize(("first", "second"), [((7, 1), (2, 6)), ((5, 3), (3, 5)), ((6, 2), (1, 7))])
def test_two_choices_in_one_stratum_agree_with_fishers_exact_test(first, second):
    exact = stats.fisher_exact([first, second]).pvalue
    assert shuffled([(votes(*first), votes(*second))]).p_value == pytest.approx(exact, abs=4 * (exact / 4000) ** 0.5)


def test_pairs_agree_with_the_sign_test():
    pairs = [(votes(1, 0), votes(0, 1))] * 8 + [(votes(0, 1), votes(1, 0))] * 2 + [(votes(1, 0), votes(1, 0))] * 5
    result = shuffled(pairs)
    assert result.p_value == pytest.approx(stats.binomtest(8, 10).pvalue, abs=0.02)
    assert result.view == "overall"
    assert result.interval[0] < result.effect < result.interval[1]


def test_the_observed_grouping_counts_as_one_shuffle():
    result = shuffled([(votes(30, 0), votes(0, 30))], shuffles=1000)
    assert (result.p_value, result.distance) == (1 / 1001, pytest.approx(1))


def test_equal_groups_are_never_told_apart_by_rounding():
    row = np.random.default_rng(0).normal(size=(1, 50))
    result = permutation_test([(row.repeat(7, 0), row.repeat(3, 0))] * 3, cosine_distance, shuffles=500, seed=0)
    assert (result.p_value, result.effect, result.interval) == (1, 0, (0, 0))


def test_leans_that_cancel_are_found():
    result = shuffled([(votes(8, 0), votes(1, 7)), (votes(1, 7), votes(8, 0))])
    assert (result.p_value < 0.005, result.view) == (True, "each")


def test_a_small_lean_that_all_strata_share_is_found():
    result = shuffled([(votes(5, 3), votes(3, 5))] * 12)
    assert (result.p_value < 0.01, result.view) == (True, "overall")


def test_strata_that_differ_from_each_other_are_no_difference_between_groups():
    assert shuffled([(votes(9, 0), votes(1, 0)), (votes(0, 1), votes(0, 9))]).p_value == 1


def test_looking_in_two_ways_does_not_raise_false_alarms():
    rng = np.random.default_rng(1)
    strata = ([(rng.normal(1, size=(4, 2)), rng.normal(1, size=(4, 2))) for _ in range(3)] for _ in range(400))
    p_values = [permutation_test(some, cosine_distance, shuffles=99, seed=n).p_value for n, some in enumerate(strata)]
    assert stats.binomtest(sum(p <= 0.2 for p in p_values), 400, 0.2).pvalue > 0.01


@pytest.mark.parametrize(
    ("sizes", "least"),
    [([(3, 3)], 2 / 20), ([(1, 1)] * 6, 2 / 64), ([(2, 3)], 1 / 10), ([(8, 8)] * 5000, 1 / 1001), ([], 1)],
)
def test_the_least_p_value(sizes, least):
    assert least_p_value(sizes, 1000) == pytest.approx(least)


def test_a_worked_example():
    # In rising order: 0.005 × 4, 0.01 × 3, 0.03 × 2, and 0.04 × 1 raised to the one before it.
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]
    assert holm([]) == []


@given(st.lists(st.floats(0, 1), max_size=8), st.floats(0.001, 0.5))
def test_it_rejects_what_the_step_down_procedure_does(p_values, alpha):
    left = sorted(p_values)
    while left and left[0] * len(left) <= alpha:
        left.pop(0)
    assert sorted(p for p, adjusted in zip(p_values, holm(p_values), strict=True) if adjusted > alpha) == left
