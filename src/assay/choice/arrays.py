"""Callers' numbers as checked arrays, and arrays as JSON."""

import base64
import math
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from assay.core.errors import InputError
from assay.core.jsontext import Json

Array: TypeAlias = NDArray[np.floating[Any]]

PLACES = 9
"""Scores and gaps are rounded, so that neither a tie nor a threshold turns on the last bit of a sum."""

_SHAPES = {1: "a list of numbers", 2: "rows of numbers, all of one size"}
_STORED = {4: "<f4", 8: "<f8"}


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
