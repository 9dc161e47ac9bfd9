import numpy as np
import pytest

from assay.compare.study.analysis import Rated, analyse, graduate
from benchmarks.study import kappa_by_statsmodels, rated_study


def rated(agreeing, against, *, trust=lambda place: 0.0):
    """The signal favours new and old by turns, so the correlation is (agreeing - against) over their sum."""
    made = []
    for place in range(agreeing + against):
        way = 1 if place % 2 else -1
        gain = trust(place)
        made.append(Rated(0.5, 0.5 + way / 4, way if place < agreeing else -way, None if gain is None else way * gain))
    return made


def test_a_signal_that_raters_bear_out_graduates_with_the_cut_that_parts_their_texts():
    found = graduate("cadence", rated(40, 10))
    assert (found.graduates, found.spearman) == (True, pytest.approx(0.6))
    assert (found.gate.at_least, found.gate.passes_preferred, found.gate.passes_others) == pytest.approx(
        (0.5, 0.9, 0.6)
    )


@pytest.mark.parametrize(
    ("pairs", "unmet"),
    [
        (rated(138, 62), ["correlation"]),
        (rated(0, 50), ["correlation"]),
        (rated(48, 0), ["pairs"]),
        (rated(50, 0, trust=lambda place: None), ["trust_unrated"]),
        (rated(50, 0, trust=lambda place: -0.2), ["trust"]),
        (rated(50, 0, trust=lambda place: (4, -4)[place % 4 // 2]), ["trust"]),
        ([Rated(0.1, 0.2, place % 2, 0.0) for place in range(50)], ["correlation", "interval"]),
    ],
)
def test_each_criterion_alone_holds_a_signal_back(pairs, unmet):
    found = graduate("cadence", pairs)
    assert (found.graduates, found.unmet, found.gate) == (False, unmet, None)


def test_a_correlation_that_rests_on_a_few_pairs_is_held_back_by_its_corrected_interval():
    """A resample misses all four telling pairs 1.5% of the time: inside a 95% interval's tail, but not this one's."""
    telling = [Rated(0, 1, 1, 0.0)] * 4 + [Rated(0, 0, 0, 0.0)] * 46
    found = graduate("cadence", telling)
    assert (found.spearman, found.interval[0]) == (pytest.approx(1), 0)
    assert "interval" in found.unmet


def test_trust_that_only_varies_by_chance_is_no_worse():
    noise = np.random.default_rng(0).normal(scale=0.5, size=50)
    assert graduate("cadence", rated(50, 0, trust=(noise - noise.mean() - 0.02).__getitem__)).graduates


@pytest.mark.full
def test_kappa_of_pandalms_raters_equals_that_of_statsmodels(shared_rows, tmp_path):
    rows = shared_rows("data/judging/pandalm.jsonl")
    found = analyse(rated_study(rows, tmp_path / "study"))
    assert found.votes["counted"] == 3 * len(rows)
    assert found.kappa == pytest.approx(kappa_by_statsmodels(rows), abs=1e-12)
