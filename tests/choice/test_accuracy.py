import pytest

from benchmarks.choice import counts, on_bots, on_clinc
from benchmarks.choice_data import CachedEmbedding


def shares(pairs):
    return {name: count / total for name, (count, total) in counts(pairs).items()}


@pytest.mark.parametrize("given", ["examples", "description"])
def test_the_defaults_on_small_support_bots(given):
    found = shares(on_bots(given))
    assert found["right"] >= 0.6
    assert found["refused"] >= 0.9
    assert found["wrong"] <= 0.1


@pytest.mark.full
@pytest.mark.usefixtures("shared")
def test_the_goals_on_clinc150():
    results = on_clinc(CachedEmbedding())
    for max_error, right, refused in [(0.05, 0.80, 0.92), (0.02, 0.64, 0.97)]:
        found = shares(results[f"CLINC150, max_error {max_error}"])
        assert found["right"] >= right
        assert found["refused"] >= refused
        assert found["wrong"] <= max_error
