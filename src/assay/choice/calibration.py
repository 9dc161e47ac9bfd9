"""A radius and a delta that hold a chooser's error, from labelled rows."""

from collections.abc import Sequence

import numpy as np

from assay.choice.arrays import PLACES, Array
from assay.stats.threshold import NEVER, Bound, loosest_threshold

# Off-topic texts are the commonest error, so for each row that delta turns away the radius turns away this many.
_RADIUS_LEAD = 1.8


def _share_below(values: Array) -> Array:
    return np.searchsorted(np.sort(values), values) / len(values)


def tighten(tops: Array, margins: Array, wrong: Sequence[bool], max_error: float) -> tuple[float, float, Bound]:
    """The top score to exceed and the margin to reach, for rows with these scores at the widest radius.

    The two fall together, by quantiles. So the path suits any scale of scores, and no label has a part in it.
    """
    levels = np.minimum(_share_below(tops), _RADIUS_LEAD * _share_below(margins))
    levels[(tops <= 0) | (margins <= 0)] = NEVER
    level, bound = loosest_threshold(levels.tolist(), wrong, max_error)
    admitted, last_digit = levels >= level, 10.0**-PLACES
    # Scores are rounded again at the new radius, which must not turn away the rows that set it.
    top, margin = float(tops[admitted].min()), float(margins[admitted].min())
    return max(0.0, top - 2 * last_digit), max(last_digit, round(margin - 2 * last_digit, PLACES)), bound
