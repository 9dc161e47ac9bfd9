"""Fits how the faults of an answer's statements add up to the chance that the answer is right."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

from sklearn.linear_model import LogisticRegression

from assay.support.scorer import features
from assay.support.trained import TrainedModel
from assay.text.document import TextCache
from training.answers import Labelled
from training.prepare import windows_of

_RIGHT_SHARE = {"english": 0.55, "multilingual": 0.6}
"""The share of right answers that the chances assume. It is set so that refusals are rare."""
_CAUTION = {"english": 1.0, "multilingual": 0.8}
"""Scales the log-odds. The multilingual model needs it to refuse under 5% of its right calibration rows."""
# Sets of single sentences from encyclopedias are many, and are not what users check.
_UNLIKE_TRAFFIC = ("infotabs", "fool_me_twice", "begin_wow")
_MOST_ROWS = 130


def faults_of(row: Labelled, model: TrainedModel) -> list[float]:
    """The chance of a fault in each claim of the answer, by the 8-bit graph that users run."""
    read = (one["classes"] for window in windows_of(row, TextCache()) for one in model.read(window))
    return [unsupported + contradicted for no_claim, _, unsupported, contradicted in read if no_claim < 0.5]


def sample(rows: Sequence[Labelled]) -> list[Labelled]:
    """The calibration rows, with at most `_MOST_ROWS` of a set."""
    sets = defaultdict(list)
    for row in rows:
        if row.split == "calibration" and row.set not in _UNLIKE_TRAFFIC:
            sets[row.set].append(row)
    return [row for own in sets.values() for row in random.Random(0).sample(own, min(len(own), _MOST_ROWS))]


def fit(scored: Sequence[tuple[Labelled, list[float]]], name: str) -> list[float]:
    """A logistic regression, weighed so that the same share of each set is right."""
    rows, inputs = zip(
        *((row, features(faults, is_reply=bool(row.turns))[:-1]) for row, faults in scored if faults), strict=True
    )
    sizes, counts = Counter(row.set for row in rows), Counter((row.set, row.right) for row in rows)
    shares = {True: _RIGHT_SHARE[name], False: 1 - _RIGHT_SHARE[name]}
    weights = [shares[row.right] * sizes[row.set] / counts[row.set, row.right] for row in rows]
    fitted = LogisticRegression().fit(inputs, [row.right for row in rows], sample_weight=weights)
    return [round(float(value) * _CAUTION[name], 4) for value in (*fitted.coef_[0], fitted.intercept_[0])]
