"""The beta, Student and binomial distributions, and exact intervals for a rate.

The tests hold them against SciPy, which is too large to install for so little.
"""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

_PRECISION = 4e-15
_LAST_STEP = 1e-10
"""Newton's method doubles the digits at each step, so a step this small leaves only rounding error."""
_MOST_STEPS = 200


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
