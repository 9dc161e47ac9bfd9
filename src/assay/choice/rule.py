"""The rule: take the top option only if it fits and clearly beats the next. Its numbers are checked arrays."""

import base64
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from assay.core.errors import InputError
from assay.core.jsontext import Json

Array: TypeAlias = NDArray[np.floating[Any]]

PLACES = 9
"""Scores and gaps are rounded, so that neither a tie nor a threshold turns on the last bit of a sum."""

_SHAPES = {1: "a list of numbers", 2: "rows of numbers, all of one size"}
_STORED = {4: "<f4", 8: "<f8"}

DEFAULT_DELTA = 0.4
VERSION = "1"
"""Changed whenever the same scores and settings may lead to another choice."""

_SHOWN = 3


def numbers(what: str, values: ArrayLike, *, dimensions: int = 1) -> Array:
    """The values as floats, finite or not. Single precision stays single, and nothing is copied needlessly."""
    try:
        array = np.asarray(values)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be {_SHAPES[dimensions]}") from None
    if array.ndim != dimensions or array.dtype.kind not in "iuf":
        raise InputError(f"{what} must be {_SHAPES[dimensions]}; found {array.dtype} in the shape {array.shape}")
    return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)


def finite(what: str, values: ArrayLike, *, dimensions: int = 1, size: int | None = None) -> Array:
    """`size` is that of one vector."""
    array = numbers(what, values, dimensions=dimensions)
    if array.shape[-1] != (size or array.shape[-1]) or not array.shape[-1]:
        raise InputError(f"{what} must have {size or 'one or more'} numbers a vector; found {array.shape[-1]}")
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0]
        raise InputError(f"{what} must be finite; found {array[tuple(place)]} at {place.tolist()}")
    return array


def setting(name: str, value: float, *, least: float = -math.inf) -> float:
    if not (isinstance(value, Real) and math.isfinite(value) and value >= least):
        raise InputError(
            f"`{name}` must be a finite number{f' from {least:g} up' * (least > -math.inf)}, not {value!r}"
        )
    return float(value)


def pack(array: Array) -> dict[str, Json]:
    """Every bit of an array, in JSON."""
    stored = array.astype(_STORED[array.itemsize], copy=False)
    return {"shape": list(array.shape), "bytes": array.itemsize, "base64": base64.b64encode(stored.tobytes()).decode()}


def unpack(packed: dict[str, Json]) -> Array:
    try:
        return np.frombuffer(base64.b64decode(packed["base64"]), _STORED[packed["bytes"]]).reshape(packed["shape"])
    except ValueError as error:
        raise InputError(f"a stored array cannot be read: {error}") from None


class Candidate(NamedTuple):
    index: int  # type: ignore[assignment]  # hides tuple.index
    label: str
    score: float


class Ranking(Sequence[Candidate]):
    """Candidates by score downward, ties by index upward. Only a look past the first two sorts them all."""

    def __init__(self, labels: Sequence[str] | Mapping[int, str], indexes: NDArray[np.intp], scores: Array) -> None:
        """`indexes` rise, and point into `labels`; `scores` has a number for each index."""
        self._labels, self._indexes, self._scores = labels, indexes, scores
        if not np.isfinite(scores).all():
            bad = self._candidate(int(np.isfinite(scores).argmin()))
            raise InputError(f"the score of {bad.label!r} is {bad.score}; every score must be finite")

    @cached_property
    def _leaders(self) -> list[int]:
        rest = self._scores.copy()
        first = int(rest.argmax())
        rest[first] = -np.inf
        return [first, int(rest.argmax())]

    @cached_property
    def _order(self) -> NDArray[np.intp]:
        order = np.argsort(-self._scores)
        ranked = self._scores[order]
        # A stable sort is several times slower than one that leaves ties in any order, and a second on the ties.
        runs = np.cumsum(np.append(0, ranked[1:] != ranked[:-1]))
        return np.asarray(np.sort(runs * len(order) + order) % len(order))

    def _candidate(self, place: int) -> Candidate:
        index = int(self._indexes[place])
        return Candidate(index, self._labels[index], float(self._scores[place]))

    def of(self, index: int) -> Candidate:
        """The candidate with this index, which must be among them."""
        return self._candidate(int(np.searchsorted(self._indexes, index)))

    def __len__(self) -> int:
        return len(self._indexes)

    @overload
    def __getitem__(self, rank: int) -> Candidate: ...
    @overload
    def __getitem__(self, rank: slice) -> list[Candidate]: ...
    def __getitem__(self, rank: int | slice) -> Candidate | list[Candidate]:
        if isinstance(rank, slice):
            return [self[one] for one in range(len(self))[rank]]
        rank = range(len(self))[rank]
        return self._candidate(self._leaders[rank] if rank < 2 else int(self._order[rank]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        more = f", and {len(self) - _SHOWN:,} more" if len(self) > _SHOWN else ""
        return f"[{', '.join(map(repr, self[:_SHOWN]))}{more}]"


@dataclass(frozen=True)
class Choice:
    """A label, or a refusal with the ranking behind it. It is true only if a label was admitted."""

    label: str | None
    refusal: Literal["no_options", "none_of_these", "between"] | None
    reason: Literal["empty ranking", "not positive", "single admissible", "margin"]
    margin: float | None
    """The top score less the second: infinity for a lone candidate, and None where none is positive."""
    ranking: Sequence[Candidate]
    receipt: int | None = None

    def __bool__(self) -> bool:
        return self.refusal is None

    def to_dict(self, *, top: int | None = None) -> dict[str, Json]:
        """The choice in JSON's own types, with all of the ranking or its `top` entries."""
        return vars(self) | {
            "margin": None if self.margin == math.inf else self.margin,
            "ranking": [candidate._asdict() for candidate in self.ranking[:top]],
        }


def decide(ranking: Sequence[Candidate], delta: float) -> Choice:
    if not ranking:
        return Choice(None, "no_options", "empty ranking", None, ranking)
    top = ranking[0]
    if top.score <= 0:
        return Choice(None, "none_of_these", "not positive", None, ranking)
    if len(ranking) == 1:
        return Choice(top.label, None, "single admissible", math.inf, ranking)
    margin = round(top.score - ranking[1].score, PLACES)
    if margin < delta:
        return Choice(None, "between", "margin", margin, ranking)
    return Choice(top.label, None, "margin", margin, ranking)
