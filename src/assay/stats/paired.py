"""Tests and intervals for the difference between two arms on the same rows."""

import math
import statistics
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from assay.stats.distributions import beta_cdf, beta_quantile, student_quantile, upper_bound

_QUANTILES = (np.arange(1_000) + 0.5) / 1_000
_HALVINGS = 24
_FEWEST_FLIPS = 6  # five of five have a two-sided p of 0.0625
_POWER = 0.8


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
