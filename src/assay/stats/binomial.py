"""Exact tests and bounds for a count of events in independent trials."""

from assay.stats.special import beta_cdf, beta_quantile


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
