"""Fits how the faults of an answer's statements add up to the chance that the answer is right."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from sklearn.linear_model import LogisticRegression

from assay.support.scorer import features
from training.answers import Labelled

RIGHT_SHARE = 0.55
"""The share of right answers that the chances assume. It sets how rare refusals are."""
# Sets of single sentences from encyclopedias are many, and are not what users check.
_UNLIKE_TRAFFIC = ("infotabs", "fool_me_twice", "begin_wow")


def faults_by_answer(predictions: Path) -> dict[tuple[str, str], list[float]]:
    """The chance of a fault in each claim of each answer, by its set and id."""
    faults: dict[tuple[str, str], list[float]] = defaultdict(list)
    for window in json.loads(predictions.read_bytes()):
        name, answer, _ = window["window"]
        faults[name, answer] += [unsupported + wrong for none, _, unsupported, wrong in window["chances"] if none < 0.5]
    return faults


def fit(rows: Sequence[Labelled], faults: Mapping[tuple[str, str], list[float]]) -> list[float]:
    """A logistic regression on the calibration rows, weighed so that `RIGHT_SHARE` of each set is right."""
    rows = [row for row in rows if row.split == "calibration" and row.set not in _UNLIKE_TRAFFIC]
    rows = [row for row in rows if faults.get((row.set, row.id))]
    sizes, counts = Counter(row.set for row in rows), Counter((row.set, row.right) for row in rows)
    shares = {True: RIGHT_SHARE, False: 1 - RIGHT_SHARE}
    weights = [shares[row.right] * sizes[row.set] / counts[row.set, row.right] for row in rows]
    inputs = [features(faults[row.set, row.id])[:-1] for row in rows]
    fitted = LogisticRegression(C=1.0).fit(inputs, [row.right for row in rows], sample_weight=weights)
    return [round(float(value), 4) for value in (*fitted.coef_[0], fitted.intercept_[0])]
