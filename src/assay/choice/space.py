"""The space in which options are spheres, fitted on their examples.

With a few examples it is the embeddings' own space. The more there are, the more two things are learned from them:
directions in which one option's examples differ are shrunk, and a text is drawn to the options of the examples that
it resembles. A text that resembles none, or only small talk, is lifted along an axis of its own, away from
every centre.
"""

import math
from collections.abc import Sequence

import numpy as np

from assay.choice.arrays import Array

VERSION = "1"
"""Changed whenever the same examples may give another space, which voids a saved radius and delta."""

# How many examples, beyond each option's first, earn half of each effect.
_WHITENING_PRIOR = 1500
_DRAWING_PRIOR = 200
_NEIGHBOURS = 96
_RIDGE = 0.2
_LIKE = 0.45
_SMALL_TALK_KEEPS = 0.1  # enough to keep the order of the options


def unit(vectors: Array) -> Array:
    """Each row at length 1; a row of zeros stays so."""
    largest = np.abs(vectors).max(axis=-1, keepdims=True).astype(np.float64)
    scaled = vectors / np.where(largest > 0, largest, 1)
    return np.asarray(scaled / np.maximum(np.linalg.norm(scaled, axis=-1, keepdims=True), 1))


def _kernel(cosines: Array) -> Array:
    return (cosines + cosines * cosines) / 2


def radius_at(cosine: float) -> float:
    """The distance between two unit vectors with this cosine."""
    return math.sqrt(max(0.0, 2 - 2 * cosine))


def default_radius(examples: int) -> float:
    """More examples give an off-topic text more to resemble by chance, and a fitting one more to match."""
    return round(radius_at(min(0.145 + 0.055 * math.log(examples), 0.6)), 4)


class Space:
    def __init__(self, embeddings: Array, counts: Sequence[int], small_talk: Array) -> None:
        """`embeddings` has the examples of each option in turn, and `counts` says how many each has."""
        vectors, sizes = unit(embeddings), np.array(counts)
        starts = np.cumsum(sizes) - sizes
        self._options = np.repeat(np.arange(len(sizes)), sizes)
        spare = len(vectors) - len(sizes)
        self._drawing = spare / (spare + _DRAWING_PRIOR)

        means = np.add.reduceat(vectors, starts) / sizes[:, np.newaxis]
        residuals = (vectors - means[self._options])[sizes[self._options] > 1]
        _, spreads, self._axes = np.linalg.svd(residuals, full_matrices=False)
        variances = spreads**2 * vectors.shape[1] / max(float(spreads @ spreads), 1e-9)  # their mean over all axes is 1
        self._shrinking = 1 - 1 / np.sqrt(1 + variances * spare / _WHITENING_PRIOR)

        self._examples, self._small_talk = self._whitened(vectors), self._whitened(unit(small_talk))
        self._centres = unit(np.add.reduceat(self._examples, starts))

    def _whitened(self, vectors: Array) -> Array:
        return unit(vectors - (vectors @ self._axes.T * self._shrinking) @ self._axes)

    def centres(self) -> Array:
        return np.pad(self._centres, [(0, 0), (0, 1)])

    def place(self, embedding: Array) -> Array:
        """Where one text lies: a unit vector, as the centres are."""
        vector = self._whitened(unit(embedding))
        cosines = self._examples @ vector
        if cosines.max() < _LIKE < self._small_talk @ vector:  # "hi" is fairly like any short request
            vector = _SMALL_TALK_KEEPS * vector
        elif self._drawing:
            vector = (1 - self._drawing) * vector + self._drawing * self._interpolated(cosines)
        square = float(vector @ vector)
        return np.append(vector / math.sqrt(max(square, 1)), math.sqrt(max(1 - square, 0)))

    def _interpolated(self, cosines: Array) -> Array:
        """Kernel ridge regression from the nearest examples to their options' centres."""
        nearest = np.argsort(-cosines, kind="stable")[:_NEIGHBOURS]
        examples = self._examples[nearest]
        likeness = _kernel(examples @ examples.T) + _RIDGE * np.eye(len(nearest))
        return np.linalg.solve(likeness, _kernel(cosines[nearest])) @ self._centres[self._options[nearest]]
