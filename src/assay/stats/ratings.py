"""Agreement between raters, and bootstrap intervals.

Intervals are by percentiles: the same values and seed give the same interval, in whatever order they come.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from assay.stats.distributions import Array

RESAMPLES = 10_000
"""Enough for some thirty in each tail of an interval that is corrected for eight comparisons."""

_CELLS_AT_ONCE = 2**20

Draws = NDArray[np.int64]


def fleiss_kappa(counts: Sequence[Sequence[int]]) -> float | None:
    """Kappa from each item's votes by category. None if all votes are alike, or no item has two.

    Items may have different numbers of votes: each is judged on the pairs of votes that it has.
    """
    items = [row for row in counts if sum(row) > 1]
    if not items:
        return None
    agreed = sum(Fraction(sum(n * (n - 1) for n in row), sum(row) * (sum(row) - 1)) for row in items) / len(items)
    totals = [sum(column) for column in zip(*items, strict=True)]
    by_chance = sum(Fraction(total, sum(totals)) ** 2 for total in totals)
    return None if by_chance == 1 else float((agreed - by_chance) / (1 - by_chance))


def _bootstrap_interval(
    statistic: Callable[[Draws], Array], size: int, *, confidence: float, seed: int
) -> tuple[float, float]:
    """`statistic` is given a row of indexes into the sample for each resample, and gives a value for each row."""
    random, batch = np.random.default_rng(seed), max(1, _CELLS_AT_ONCE // size)
    batches = (min(batch, RESAMPLES - done) for done in range(0, RESAMPLES, batch))
    values = np.concatenate([statistic(random.integers(size, size=(rows, size))) for rows in batches])
    low, high = np.quantile(values, [(1 - confidence) / 2, (1 + confidence) / 2])
    return float(low), float(high)


def mean_interval(values: Sequence[float], *, confidence: float = 0.95, seed: int = 0) -> tuple[float, float]:
    """The bootstrap interval for the mean of one or more values."""
    sample = np.sort(np.asarray(values, dtype=float))
    return _bootstrap_interval(lambda draws: sample[draws].mean(axis=1), len(sample), confidence=confidence, seed=seed)


def _centred_ranks(levels: Draws) -> Array:
    """Each row's ranks less their mean. The levels are small integers, so counting replaces a sort of each row."""
    rows, size = levels.shape
    cells = levels + np.arange(rows)[:, None] * size
    counts = np.bincount(cells.ravel(), minlength=rows * size).reshape(rows, size)
    ranks: Array = (counts.cumsum(axis=1) - (counts + size) / 2).ravel()[cells]
    return ranks


def _of_resamples(x: Sequence[float], y: Sequence[float]) -> Callable[[Draws], Array]:
    xs, ys = (np.unique(side, return_inverse=True)[1] for side in zip(*sorted(zip(x, y, strict=True)), strict=True))

    def correlations(draws: Draws) -> Array:
        first, second = _centred_ranks(xs[draws]), _centred_ranks(ys[draws])
        scale = np.sqrt((first**2).sum(axis=1) * (second**2).sum(axis=1))
        found: Array = np.divide((first * second).sum(axis=1), scale, out=np.zeros(len(draws)), where=scale > 0)
        return found

    return correlations


def spearman(x: Sequence[float], y: Sequence[float]) -> float | None:
    """None where either side never varies."""
    if len(set(x)) < 2 or len(set(y)) < 2:
        return None
    return float(_of_resamples(x, y)(np.arange(len(x))[None])[0])


def spearman_interval(
    x: Sequence[float], y: Sequence[float], *, confidence: float = 0.95, seed: int = 0
) -> tuple[float, float]:
    """A resample in which one side never varies shows no correlation, and counts as 0."""
    return _bootstrap_interval(_of_resamples(x, y), len(x), confidence=confidence, seed=seed)
