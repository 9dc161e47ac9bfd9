"""Whether two groups differ, by shuffling their labels."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from assay.stats.distributions import Array

Stratum = tuple[Array, Array]
"""The two groups, each with a row for each member."""
Distance = Callable[[Array, Array], Array]
"""Between the matching rows of two arrays."""

_DECIMALS = 10
_TIE = 1e-10  # sums of the same numbers in another order must count as equal
_RESAMPLES = 1000
_ENOUGH = 10**12


@dataclass(frozen=True)
class Shuffled:
    p_value: float
    view: Literal["overall", "each"]
    """The view with the stronger evidence, which the other fields describe."""
    distance: float
    chance: float
    """The mean distance after a shuffle."""
    effect: float
    """`distance - chance`, in standard deviations of the shuffled distance."""
    interval: tuple[float, float]
    """For the effect, at 95%."""


def jensen_shannon(first: Array, second: Array) -> Array:
    """The divergence in bits between rows of shares."""

    def entropy(shares: Array) -> Array:
        return np.asarray(-(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=-1))

    return np.maximum(0, entropy((first + second) / 2) - (entropy(first) + entropy(second)) / 2)


def cosine_distance(first: Array, second: Array) -> Array:
    def dot(left: Array, right: Array) -> Array:
        return np.asarray(np.einsum("...i,...i", left, right))

    lengths = np.sqrt(dot(first, first) * dot(second, second))
    return np.maximum(0, 1 - dot(first, second) / np.maximum(lengths, np.finfo(float).tiny))


def least_p_value(sizes: Iterable[tuple[int, int]], shuffles: int) -> float:
    """The p-value that groups of these sizes would earn if they were as far apart as can be."""
    ways, mirrored = 1, True
    for first, second in sizes:
        ways = min(_ENOUGH, ways * math.comb(first + second, first))
        mirrored &= first == second
    return min(1.0, max((1 + mirrored) / ways, 1 / (shuffles + 1)))


def _views(means: Iterable[tuple[Array, Array, Array]], distance: Distance) -> Array:
    """Both views for each draw, given each stratum's two means and its weight in every draw."""
    first = second = each = total = np.zeros(1)
    for one, other, weight in means:
        first, second = first + weight[:, None] * one, second + weight[:, None] * other
        each, total = each + weight * distance(one, other), total + weight
    return np.array([distance(first / total[:, None], second / total[:, None]), each / total])


def _shuffle(stratum: Stratum, shuffles: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """The first draw is the grouping that was observed."""
    members, size = np.concatenate(stratum), len(stratum[0])
    places = np.vstack([np.arange(len(members)), rng.random((shuffles, len(members))).argsort(axis=1)])
    chosen = places < size
    return (chosen / size) @ members, (~chosen / (len(members) - size)) @ members, np.ones(shuffles + 1)


def _resample(stratum: Stratum, of_strata: bool, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """The Bayesian bootstrap, whose weights can be drawn one stratum at a time."""

    def weights(*shape: int) -> Array:
        return -np.log1p(-rng.random(shape))

    def mean(group: Array) -> Array:
        drawn = weights(_RESAMPLES, len(group))
        return np.asarray(drawn / drawn.sum(axis=1, keepdims=True) @ group)

    return mean(stratum[0]), mean(stratum[1]), weights(_RESAMPLES) if of_strata else np.ones(_RESAMPLES)


def _at_least(draws: Array) -> NDArray[np.intp]:
    """For each draw, how many are as large."""
    return len(draws) - np.searchsorted(np.sort(draws), draws - _TIE)


def permutation_test(strata: Sequence[Stratum], distance: Distance, *, shuffles: int, seed: int) -> Shuffled:
    """Test whether the groups differ. Labels are shuffled within each stratum, and all strata count the same.

    The strata are pooled in two views. `overall` takes the distance between the grand means, and finds a small lean
    that all strata share. `each` averages the strata's own distances, and finds leans that would cancel. The p-value is
    that of the smaller of the two, found from the same shuffles, so looking twice is paid for. With one stratum the
    views are one, and where each group has one member a swap cannot move `each`: the test is then the plain one.
    """
    rng = np.random.default_rng(seed)
    views = _views((_shuffle(stratum, shuffles, rng) for stratum in strata), distance)
    ranks = np.array([_at_least(view) for view in views])
    best = ranks.min(axis=0)
    excess = (views[:, 0] - views[:, 1:].mean(axis=1)).round(_DECIMALS)
    view = min((0, 1), key=lambda view: (ranks[view, 0], -excess[view]))
    observed, null = float(views[view, 0]), views[view, 1:]
    scale = 1 / spread if (spread := float(null.std())) > _TIE else 0.0

    # A group of one shows no spread of its own, so the strata are resampled too.
    of_strata = any(len(group) == 1 for stratum in strata for group in stratum)
    again = _views((_resample(stratum, of_strata, rng) for stratum in strata), distance)[view]
    # Resampling adds noise, which inflates any distance: the resamples give the width, and the estimate the centre.
    ends = np.quantile(again, (0.025, 0.975)) - again.mean() + observed
    low, high = (np.maximum(0, ends) - null.mean()) * scale
    return Shuffled(
        p_value=float((best <= best[0]).mean()),
        view="each" if view else "overall",
        distance=observed,
        chance=float(null.mean()),
        effect=float(excess[view]) * scale,
        interval=(float(low), float(high)),
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given. They hold however the tests depend on each other."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(1.0, highest)
    return adjusted
