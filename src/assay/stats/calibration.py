"""How well scores tell right from wrong, and the loosest threshold that keeps a promised error."""

import itertools
import math
import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

from assay.core.errors import AssayError, InputError
from assay.stats.distributions import at_most, upper_bound

_BINS = 10

NEVER = -math.inf
"""The level of a row that no threshold admits."""

_RISK = 0.05
# A start that admits few rows fails on one unlucky error; one that admits many may be past the best threshold.
_START_SHARE = 0.2
_START_ERRORS = 20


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
