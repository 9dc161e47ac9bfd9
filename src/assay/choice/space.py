"""Texts as vectors, and the space fitted on the examples in which options are spheres.

With a few examples it is the embeddings' own space. The more there are, the more two things are learned from them:
directions in which one option's examples differ are shrunk, and a text is drawn to the options of the examples that
it resembles. A text that resembles none, or only small talk, is lifted along an axis of its own, away from
every centre.
"""

import math
import os
from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from assay.choice.rule import Array, finite
from assay.core.errors import InputError
from assay.core.limits import MAX_ANSWER_BYTES
from assay.models.embedding import DEFAULT_MODEL, load_embedding

EmbeddingModelLike: TypeAlias = str | os.PathLike[str] | Callable[[list[str]], ArrayLike]

VERSION = "1"
"""Changed whenever the same examples may give another space, which voids a saved radius and delta."""

# How many examples, beyond each option's first, earn half of each effect.
_WHITENING_PRIOR = 1500
_DRAWING_PRIOR = 200
_NEIGHBOURS = 96
_RIDGE = 0.2
_LIKE = 0.45
_SMALL_TALK_KEEPS = 0.1  # enough to keep the order of the options


def require_text(what: str, text: object) -> str:
    if not isinstance(text, str):
        raise InputError(f"{what} must be text, not {type(text).__name__}")
    if not text.strip():
        raise InputError(f"{what} is empty")
    if len(text.encode("utf-8", "surrogatepass")) > MAX_ANSWER_BYTES:
        raise InputError(f"{what} is past the limit of {MAX_ANSWER_BYTES >> 20} MB")
    return text


def name_of(model: EmbeddingModelLike) -> str | None:
    """None for a function."""
    if callable(model):
        return None
    if not isinstance(model, str | os.PathLike):
        raise InputError(
            f"`model` must be a name, a folder or a function of a list of texts, not {type(model).__name__}"
        )
    return os.fspath(model)


def embed(texts: Sequence[str], *, model: EmbeddingModelLike = DEFAULT_MODEL) -> Array:
    """A vector for each of one or more texts, by default from all-MiniLM-L6-v2 and of length 1."""
    if isinstance(texts, str) or not (listed := [require_text("a text", text) for text in texts]):
        raise InputError("`texts` must be a list of one or more texts")
    function = model if callable(model) else load_embedding(name_of(model) or "")
    vectors = finite("the embeddings", function(listed), dimensions=2)
    if len(vectors) != len(listed):
        raise InputError(f"the model must give a vector for each text; it gave {len(vectors)} for {len(listed)}")
    return np.array(vectors)  # a function may write its next result over this one


def small_talk(model: EmbeddingModelLike, size: int) -> Array:
    """The mean vector of greetings and the like. A caller's function is given no text but the caller's own."""
    if callable(model):
        return np.zeros(size)
    phrases = files("assay.choice").joinpath("small_talk.txt").read_text("utf-8").splitlines()
    return np.asarray(embed(phrases, model=model).mean(axis=0, dtype=np.float64))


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
