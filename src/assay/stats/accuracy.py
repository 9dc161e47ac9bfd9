"""How well scores tell right from wrong, and whether probabilities mean what they say."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean

_BINS = 10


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
    for tenth, members in groupby(rows, key=lambda row: min(int(round(row[0] * _BINS, 9)), _BINS - 1)):
        claims, outcomes = zip(*members, strict=True)
        bins.append(Bin(tenth / _BINS, (tenth + 1) / _BINS, len(claims), fmean(claims), sum(outcomes)))
    return bins


def calibration_error(bins: Sequence[Bin]) -> float:
    """The gap between claimed and measured, averaged over the rows."""
    return fmean([abs(one.claimed - one.measured) for one in bins], [one.rows for one in bins])
