"""Statistical tests, intervals and measures of accuracy.

The tests hold the beta and Student distributions against SciPy, which is too large to install for so little. Bootstrap
intervals are by percentiles: the same values and seed give the same interval, in whatever order they come.
"""

import itertools
import math
import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from assay.core.errors import AssayError, InputError

Array = NDArray[np.float64]

_PRECISION = 4e-15
_LAST_STEP = 1e-10
"""Newton's method doubles the digits at each step, so a step this small leaves only rounding error."""
_MOST_STEPS = 200

_QUANTILES = (np.arange(1_000) + 0.5) / 1_000
_HALVINGS = 24
_FEWEST_FLIPS = 6  # five of five have a two-sided p of 0.0625
_POWER = 0.8

RESAMPLES = 10_000
"""Enough for some thirty in each tail of an interval that is corrected for eight comparisons."""

_CELLS_AT_ONCE = 2**20

Draws = NDArray[np.int64]

Stratum = tuple[Array, Array]
"""The two groups, each with a row for each member."""
Distance = Callable[[Array, Array], Array]
"""Between the matching rows of two arrays."""

_DECIMALS = 10
_TIE = 1e-10  # sums of the same numbers in another order must count as equal
_RESAMPLES = 1000
_ENOUGH = 10**12

_BINS = 10

NEVER = -math.inf
"""The level of a row that no threshold admits."""

_RISK = 0.05
# A start that admits few rows fails on one unlucky error; one that admits many may be past the best threshold.
_START_SHARE = 0.2
_START_ERRORS = 20


def _continued_fraction(a: float, b: float, x: Array | float) -> Array | float:
    """By Lentz's method (DLMF 8.17.22). It converges in about sqrt(a + b) terms for x below the mean."""
    upper: Array | float = 1.0
    value = lower = 1 / (1 - (a + b) / (a + 1) * x)
    for m in itertools.count(1):
        even = m * (b - m) / ((a + 2 * m - 1) * (a + 2 * m))
        odd = -(a + m) * (a + b + m) / ((a + 2 * m) * (a + 2 * m + 1))
        for term in (even * x, odd * x):
            lower, upper = 1 / (1 + term * lower), 1 + term / upper
            value = value * lower * upper
        change = lower * upper - 1
        if not (abs(change) if isinstance(change, float) else np.abs(change).max(initial=0)) > _PRECISION:
            break
    return value


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


def _weight(a: float, b: float, x: Array) -> Array:
    """The density times x(1 - x)."""
    with np.errstate(divide="ignore"):
        return np.exp(a * np.log(x) + b * np.log1p(-x) - _log_beta(a, b))


def beta_cdf(a: float, b: float, x: ArrayLike) -> Array:
    """The regularised incomplete beta function, for positive `a` and `b` and each `x` from 0 to 1."""
    points = np.asarray(x, dtype=np.float64)
    weight, is_low = _weight(a, b, points), points < (a + 1) / (a + b + 2)
    if points.ndim == 0:  # Python's floats are many times faster than arrays of one
        if is_low:
            return weight * _continued_fraction(a, b, float(points)) / a
        return 1 - weight * _continued_fraction(b, a, 1 - float(points)) / b
    result = np.empty_like(points)
    result[is_low] = weight[is_low] * _continued_fraction(a, b, points[is_low]) / a
    result[~is_low] = 1 - weight[~is_low] * _continued_fraction(b, a, 1 - points[~is_low]) / b
    return result


def beta_quantile(a: float, b: float, probability: ArrayLike) -> Array:
    """The inverse of `beta_cdf`, for each probability strictly between 0 and 1.

    The log-odds of a beta variable have a log-concave density, so Newton's method on them converges from the mode.
    """
    wanted = np.asarray(probability, dtype=np.float64)
    log_odds = np.full_like(wanted, math.log(a / b))
    for _ in range(_MOST_STEPS):
        x = 1 / (1 + np.exp(-log_odds))
        step = (beta_cdf(a, b, x) - wanted) / _weight(a, b, x)
        log_odds = log_odds - step
        if np.abs(step).max() < _LAST_STEP * (1 + (a + b) / 1_000):  # rounding error grows with the counts
            break
    return np.asarray(1 / (1 + np.exp(-log_odds)))


def student_quantile(degrees: int, confidence: float) -> float:
    """The t for which Student's distribution holds `confidence` between -t and t."""
    share = float(beta_quantile(0.5, degrees / 2, confidence))
    return math.sqrt(degrees * share / (1 - share))


def at_most(count: int, trials: int, rate: float) -> float:
    """The chance of `count` events or fewer: the p-value against "the true rate is `rate` or more"."""
    return 1.0 if count >= trials else float(beta_cdf(trials - count, count + 1, 1 - rate))


def upper_bound(count: int, trials: int, *, confidence: float = 0.95) -> float:
    """The one-sided Clopper-Pearson bound on the rate."""
    return 1.0 if count == trials else float(beta_quantile(count + 1, trials - count, confidence))


def interval(count: int, trials: int, *, confidence: float = 0.95) -> tuple[float, float]:
    """The two-sided Clopper-Pearson interval for the rate."""
    each_side = (1 + confidence) / 2
    low = 1 - upper_bound(trials - count, trials, confidence=each_side)
    return low, upper_bound(count, trials, confidence=each_side)


def mcnemar(one_way: int, other_way: int) -> Fraction:
    """The two-sided p-value, from the counts of pairs that differ in each direction."""
    flips = one_way + other_way
    ways = tail = 1
    for count in range(min(one_way, other_way)):
        ways = ways * (flips - count) // (count + 1)
        tail += ways
    return min(Fraction(1), Fraction(2 * tail, 2**flips))


def _lower_limit(gains: int, losses: int, pairs: int, tail: float) -> float:
    """The difference is (share of pairs that differ) * (2 * (share of those that gain) - 1). Both are binomial."""
    flips = gains + losses
    if gains == 0:
        return -upper_bound(flips, pairs, confidence=1 - tail)
    if beta_cdf(gains, losses + 1, 0.5) < tail:
        low, high, shares = 0.0, 1.0, beta_quantile(flips, pairs - flips + 1, _QUANTILES)
    else:
        low, high = -1.0, 0.0
        shares = beta_quantile(flips + 1, pairs - flips, _QUANTILES) if flips < pairs else np.ones(1)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        below = beta_cdf(gains, losses + 1, np.clip((1 + middle / shares) / 2, 0, 1)).mean()
        low, high = (middle, high) if below < tail else (low, middle)
    return (low + high) / 2


def difference_interval(gains: int, losses: int, pairs: int, *, confidence: float = 0.95) -> tuple[float, float]:
    """For (gains - losses) / pairs. Melded from two exact intervals, it excludes 0 just when McNemar's test does."""
    tail = (1 - confidence) / 2
    return _lower_limit(gains, losses, pairs, tail), -_lower_limit(losses, gains, pairs, tail)


def more_pairs_needed(gains: int, losses: int, pairs: int, *, level: float = 0.05) -> int | None:
    """About how many more give the sign test a power of 80%, if the rates seen are true. None if no pair differs."""
    if not (flips := gains + losses):
        return None
    lead = max(gains, losses) / flips if gains != losses else (gains + 1) / (flips + 1)
    normal = statistics.NormalDist()
    spread = normal.inv_cdf(1 - level / 2) / 2 + normal.inv_cdf(_POWER) * math.sqrt(lead * (1 - lead))
    needed = (spread / (lead - 0.5)) ** 2 + 1 / (lead - 0.5)  # the last term pays for the exact test's caution
    more = max(1, math.ceil(max(needed, _FEWEST_FLIPS) * pairs / flips) - pairs)
    return round(more, 2 - len(str(more)))


def student_interval(differences: Sequence[float], *, confidence: float = 0.95) -> tuple[float, float] | None:
    """For their mean. A percentile bootstrap is too narrow on a handful of pairs. None for fewer than two."""
    if (count := len(differences)) < 2:
        return None
    mean = statistics.fmean(differences)
    reach = student_quantile(count - 1, confidence) * statistics.stdev(differences) / math.sqrt(count)
    return mean - reach, mean + reach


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


def auroc(scores: Sequence[float], right: Sequence[bool]) -> float | None:
    """The chance that a right row outscores a wrong one, a tie counting half. None without rows of both kinds."""
    rows = list(zip(scores, right, strict=True))
    wrong = sorted(score for score, is_right in rows if not is_right)
    wins = [bisect_left(wrong, score) + bisect_right(wrong, score) for score, is_right in rows if is_right]
    return sum(wins) / (2 * len(wins) * len(wrong)) if wins and wrong else None


@dataclass(frozen=True)
class Bin:
    """The rows whose probability of being right lies from `low` up to `high`."""

    low: float
    high: float
    rows: int
    claimed: float
    """Their mean probability."""
    right: int

    @property
    def measured(self) -> float:
        return self.right / self.rows


def reliability(probabilities: Sequence[float], right: Sequence[bool]) -> list[Bin]:
    """Each tenth of the range that holds any rows."""
    rows = sorted(zip(probabilities, right, strict=True))
    bins = []
    for tenth, members in itertools.groupby(rows, key=lambda row: min(int(round(row[0] * _BINS, 9)), _BINS - 1)):
        claims, outcomes = zip(*members, strict=True)
        bins.append(Bin(tenth / _BINS, (tenth + 1) / _BINS, len(claims), statistics.fmean(claims), sum(outcomes)))
    return bins


def calibration_error(bins: Sequence[Bin]) -> float:
    """The gap between claimed and measured, averaged over the rows."""
    return statistics.fmean([abs(one.claimed - one.measured) for one in bins], [one.rows for one in bins])


class CalibrationError(AssayError):
    """The labelled rows cannot support the error that was asked for."""


@dataclass(frozen=True)
class Bound:
    """A promise, and the independent rows that it rests on."""

    max_error: float
    rows: int
    admitted: int
    wrong: int

    @property
    def upper(self) -> float:
        """The largest error among admitted rows that these counts allow, at 95% confidence."""
        return upper_bound(self.wrong, self.admitted, confidence=1 - _RISK)


def fewest_rows(max_error: float) -> int:
    """How many admitted rows it takes to pass with none wrong."""
    if not (isinstance(max_error, Real) and 0 < float(max_error) < 1):
        raise InputError(f"the largest error must lie between 0 and 1, such as 0.05 for 5%; found {max_error!r}")
    return math.ceil(min(math.log(_RISK) / math.log1p(-max_error), 2**53))


def _sizes(admissible: int, rows: int, max_error: float) -> list[int]:
    """The counts of admitted rows to test at. The test is strongest at the least that allows each error."""
    sizes: list[int] = []
    tail = last_term = 1.0  # the chances of at most, and of exactly, len(sizes) errors among `size` rows
    for size in range(1, admissible + 1):
        tail -= max_error * last_term
        last_term *= (1 - max_error) * size / (size - len(sizes))
        if tail <= _RISK:
            last_term *= max_error / (1 - max_error) * (size - len(sizes)) / (len(sizes) + 1)
            tail += last_term
            sizes.append(size)
    start = bisect_right(sizes, _START_SHARE * rows) - 1
    return [*sizes[max(0, min(start, _START_ERRORS)) :], admissible]


def loosest_threshold(levels: Sequence[float], wrong: Sequence[bool], max_error: float) -> tuple[float, Bound]:
    """The loosest threshold at which, with 95% confidence, at most `max_error` of the admitted rows are wrong.

    A threshold admits the rows whose level reaches it. The rows must be independent of one another. Thresholds are
    tested from strict to loose, and testing stops at the first that fails. A false promise needs the first bad one on
    the path to pass, so many tests cost no more confidence than one, as long as no label shapes the path.
    """
    needed = fewest_rows(max_error)
    ranked = sorted((-level, fault) for level, fault in zip(levels, wrong, strict=True) if level > NEVER)
    if len(ranked) < needed:
        raise CalibrationError(
            f"too few rows to support an error of at most {max_error:g}: even with none wrong it takes {needed:,} "
            f"independent rows that can be admitted, and there are {len(ranked):,} among {len(levels):,}. "
            "Label more rows, or allow a larger error"
        )
    keys, faults = [key for key, _ in ranked], list(itertools.accumulate(int(fault) for _, fault in ranked))
    passed = None
    for size in _sizes(len(ranked), len(levels), max_error):
        admitted = bisect_right(keys, keys[size - 1])  # a threshold cannot part rows that tie
        bound = Bound(max_error, len(levels), admitted, faults[admitted - 1])
        if at_most(bound.wrong, admitted, max_error) > _RISK:
            break
        passed = -keys[size - 1], bound
    if passed is None:
        raise CalibrationError(
            f"these rows support no setting with an error of at most {max_error:g}: the strictest that was tested "
            f"admits {bound.admitted:,} with {bound.wrong:,} wrong, so its error may be as high as {bound.upper:.3f}. "
            "The rows are too few or too often wrong: label more, or allow a larger error"
        )
    return passed
