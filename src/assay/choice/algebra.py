"""The geometric algebra Cl(4,1). A multivector is 32 numbers, ordered by grade and then lexicographically."""

from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from assay.choice.arrays import Array, finite
from assay.core.errors import InputError

BLADES = [blade for grade in range(6) for blade in combinations(range(1, 6), grade)]
SIZE = len(BLADES)

_NEGATIVE = 5  # e5 squares to -1
_TOLERANCE = 1e-6


def _sign(left: tuple[int, ...], right: tuple[int, ...]) -> int:
    swaps = sum(a > b for a in left for b in right)
    return -1 if (swaps + (_NEGATIVE in left and _NEGATIVE in right)) % 2 else 1


_SIGNS = np.array([[_sign(left, right) for right in BLADES] for left in BLADES], np.float64)
_TARGETS = np.array([BLADES.index(tuple(sorted({*left} ^ {*right}))) for left in BLADES for right in BLADES])
_REVERSED: Array = np.array([-1.0 if len(blade) % 4 > 1 else 1.0 for blade in BLADES])

METRIC: Array = _SIGNS.diagonal()
"""The square of each basis blade."""
ONE: Array = np.eye(SIZE)[0]


def multivector(what: str, values: ArrayLike) -> Array:
    return finite(what, values, size=SIZE).astype(np.float64)


def product(left: Array, right: Array) -> Array:
    """The geometric product. Its terms are added in one fixed order, so every machine gets the same bits."""
    with np.errstate(over="ignore", invalid="ignore"):  # what overflows is turned away where it is used
        return np.asarray(np.bincount(_TARGETS, (np.outer(left, right) * _SIGNS).ravel(), SIZE), np.float64)


def reverse(value: Array) -> Array:
    return value * _REVERSED


def sandwich(versor: Array, field: Array) -> Array:
    return product(product(versor, field), reverse(versor))


def is_versor(value: Array) -> bool:
    """Whether |V·rev(V) - 1| < 1e-6, over every component and not the scalar alone."""
    return bool(np.hypot.reduce(product(value, reverse(value)) - ONE) < _TOLERANCE)


def normalised(what: str, value: Array) -> Array:
    """The multiple of `value` that is a versor."""
    square = product(value, reverse(value))[0]
    if not (0 < square < np.inf and is_versor(unit := value / np.sqrt(square))):
        raise InputError(f"{what} cannot be normalised to a versor: V·rev(V) must be a positive scalar")
    return np.asarray(unit)


def cga_inner(x: ArrayLike, y: ArrayLike) -> float:
    """The scalar part of XY. Half of its 32 terms are subtracted, so X may score zero or less against itself."""
    return float(product(multivector("`x`", x), multivector("`y`", y))[0])
