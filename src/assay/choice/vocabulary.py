"""A closed vocabulary, with words as conformal points or as versors, and the regions that a choice must satisfy."""

import operator
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import ClassVar, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from assay.choice import geometry
from assay.choice.rule import PLACES, Array, Ranking, finite, pack, unpack
from assay.core.errors import InputError
from assay.core.jsontext import Json

Source = Literal["frame", "relation", "identity", "intent", "composed"]

# From this many numbers, single precision is kept: reading the matrix is then the whole cost of a ranking.
_LARGE = 2**22
# Copying rows out costs several times as much as multiplying them in place.
_FEW_ROWS = 0.1


def _indexes(allowed: Iterable[int]) -> NDArray[np.intp]:
    try:
        indexes = np.array(sorted(set(map(operator.index, allowed))), np.intp)
    except (TypeError, OverflowError):
        raise InputError("`allowed` must be a list of indexes; `Vocabulary.indexes` gives those of words") from None
    if len(indexes) and indexes[0] < 0:
        raise InputError(f"`allowed` must hold indexes from 0; found {indexes[0]}")
    return indexes


def _vectors(what: str, vector: ArrayLike | None) -> tuple[Array, ...]:
    return () if vector is None else (finite(what, vector).astype(np.float64),)


class Region:
    """The `allowed` indexes (None is all, empty is none), a `blade` to score them against, and an optional `frame`.

    `a & b` keeps every constraint of both: a word must be allowed by each, takes its lowest score against their blades,
    and must keep the field inside each frame. With no blade, or a zero one, every word scores 0.
    """

    def __init__(
        self,
        *,
        allowed: Iterable[int] | None = None,
        blade: ArrayLike | None = None,
        frame: ArrayLike | None = None,
        source: Source = "intent",
        label: str = "",
    ) -> None:
        if source not in get_args(Source):
            raise InputError(f"`source` must be one of {', '.join(get_args(Source))}; found {source!r}")
        self._indexes = None if allowed is None else _indexes(allowed)
        # Zero in every component, not in the algebra's own norm, by which every conformal point is zero.
        self.blades = tuple(vector for vector in _vectors("`blade`", blade) if vector.any())
        self.frames = _vectors("`frame`", frame)
        self.source, self.label = source, str(label)

    @property
    def allowed(self) -> list[int] | None:
        return None if self._indexes is None else self._indexes.tolist()

    def among(self, count: int) -> NDArray[np.intp]:
        """The allowed indexes, in a vocabulary of `count` words."""
        if self._indexes is None:
            return np.arange(count)
        if len(self._indexes) and self._indexes[-1] >= count:
            raise InputError(f"`allowed` has the index {self._indexes[-1]}, but there are {count} words, from 0")
        return self._indexes

    def __and__(self, other: "Region") -> "Region":
        limits = [set(allowed) for allowed in (self.allowed, other.allowed) if allowed is not None]
        label = " & ".join(filter(None, (self.label, other.label)))
        both = Region(allowed=set.intersection(*limits) if limits else None, source="composed", label=label)
        both.blades, both.frames = self.blades + other.blades, self.frames + other.frames
        return both

    def to_dict(self) -> dict[str, Json]:
        vectors = {"blades": list(map(pack, self.blades)), "frames": list(map(pack, self.frames))}
        return {"allowed": self.allowed, **vectors, "source": self.source, "label": self.label}

    @classmethod
    def from_dict(cls, data: dict[str, Json]) -> Self:
        region = cls(allowed=data["allowed"], source=data["source"], label=data["label"])
        region.blades, region.frames = tuple(map(unpack, data["blades"])), tuple(map(unpack, data["frames"]))
        return region


class WordIndex:
    """Distinct texts, each with its index."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = (words,) if isinstance(words, str) else tuple(words)
        if odd := [word for word in self.words if not isinstance(word, str)]:
            raise InputError(f"a label or word must be text; found {odd[0]!r}")
        self._places = {word: index for index, word in enumerate(self.words)}
        if len(self._places) < len(self.words):
            raise InputError(f"the word {Counter(self.words).most_common(1)[0][0]!r} is given twice")

    def indexes(self, words: Iterable[str]) -> list[int]:
        """The index of each of these words."""
        try:
            return [self._places[word] for word in ([words] if isinstance(words, str) else words)]
        except KeyError as error:
            known = ", ".join(map(repr, self.words[:10])) + ", ..." * (len(self.words) > 10)
            raise InputError(f"{error} is not among the options, which are: {known}") from None


class Vocabulary(WordIndex, ABC):
    """Words with a vector each. Make one with `from_embeddings` or `from_versors`."""

    _kind: ClassVar[str]

    def __init__(self, words: Iterable[str], matrix: Array) -> None:
        super().__init__(words)
        if len(matrix) != len(self.words):
            raise InputError(f"there are {len(self.words)} words but {len(matrix)} vectors")
        self._matrix = matrix

    @staticmethod
    def from_embeddings(words: Iterable[str], embeddings: ArrayLike) -> "Vocabulary":
        """Each word is the conformal point at its row of `embeddings`.

        Over 4 million numbers of float32 stay float32, and the last digits of scores may then differ between machines.
        """
        positions = finite("`embeddings`", embeddings, dimensions=2)
        positions = positions if positions.size >= _LARGE else positions.astype(np.float64)
        return _Points(words, geometry.points(positions))

    @staticmethod
    def from_versors(words: Iterable[str], versors: ArrayLike) -> "Vocabulary":
        """Each word is a versor of Cl(4,1), as a row of 32 numbers ordered by grade and then lexicographically.

        e1 to e4 square to +1 and e5 to -1. A score is the scalar part of the product, so a multivector may score zero
        or less against itself.
        """
        matrix = finite("`versors`", versors, dimensions=2, size=geometry.SIZE).astype(np.float64)
        vocabulary = _Versors(words, matrix)
        for word, row in zip(vocabulary.words, matrix, strict=True):
            if not geometry.is_versor(row):
                geometry.normalised(f"the vector of {word!r}", row)
                raise InputError(f"the vector of {word!r} is not a unit versor; scale it so that V·rev(V) = 1")
        return vocabulary

    def vector(self, word: str) -> Array:
        """The word's own point or versor, which may serve as a blade or a frame."""
        return np.array(self._matrix[self.indexes(word)[0]], np.float64)

    def rank(self, region: Region) -> Ranking:
        """The words that the region allows, by their score against its blade. It takes one matrix product."""
        indexes = region.among(len(self.words))
        scores = [self._scores(indexes, blade) for blade in region.blades] or [np.zeros(len(indexes))]
        return Ranking(self.words, indexes, np.min(scores, axis=0))

    def _scores(self, indexes: NDArray[np.intp], blade: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):  # the ranking names a score that is not finite
            signed = self._signed("the blade", blade).astype(self._matrix.dtype)
            if len(indexes) < _FEW_ROWS * len(self._matrix):
                scores = self._matrix[indexes] @ signed
            else:
                scores = (self._matrix @ signed)[indexes]
            return np.round(scores.astype(np.float64), PLACES) + 0.0

    def _signed(self, what: str, vector: Array) -> Array:
        return self._covector(finite(what, vector, size=self._matrix.shape[1]))

    def inside(self, field: Array, frames: Sequence[Array]) -> bool:
        """Whether the field scores above 0 against every frame."""
        return all(round(float(self._signed("the frame", frame) @ field), PLACES) > 0 for frame in frames)

    def to_dict(self) -> dict[str, Json]:
        return {"kind": self._kind, "words": list(self.words), "matrix": pack(self._matrix)}

    @staticmethod
    def from_dict(data: dict[str, Json]) -> "Vocabulary":
        kind = _Points if data["kind"] == _Points._kind else _Versors
        return kind(data["words"], unpack(data["matrix"]))

    @abstractmethod
    def _covector(self, vector: Array) -> Array:
        """What the matrix is multiplied by, to give each word's inner product with `vector`."""

    @abstractmethod
    def origin(self) -> Array:
        """Where a field is before any word."""

    @abstractmethod
    def moved(self, field: Array, start: Array, end: Array) -> Array:
        """The field, moved by the versor that carries `start` to `end`."""

    @abstractmethod
    def voiced(self, field: Array, persona: Array) -> Array:
        """The field under a persona's versor."""


class _Points(Vocabulary):
    """The versors of points are translations, each given by the n numbers of its shift."""

    _kind = "points"

    def _covector(self, vector: Array) -> Array:
        return geometry.covector(vector)

    def origin(self) -> Array:
        return geometry.points(np.zeros(self._matrix.shape[1] - 2))

    def moved(self, field: Array, start: Array, end: Array) -> Array:
        return geometry.points((field - start + end)[:-2])

    def voiced(self, field: Array, persona: Array) -> Array:
        return geometry.points(field[:-2] + finite("`persona`", persona, size=len(field) - 2))


class _Versors(Vocabulary):
    _kind = "versors"

    def _covector(self, vector: Array) -> Array:
        return vector * geometry.METRIC

    def origin(self) -> Array:
        return geometry.ONE

    def moved(self, field: Array, start: Array, end: Array) -> Array:
        carrier = geometry.normalised("the step between two words", geometry.product(end, geometry.reverse(start)))
        return geometry.product(carrier, field)

    def voiced(self, field: Array, persona: Array) -> Array:
        return geometry.sandwich(geometry.normalised("`persona`", geometry.multivector("`persona`", persona)), field)
