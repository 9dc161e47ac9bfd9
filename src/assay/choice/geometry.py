"""Conformal geometry: the algebra Cl(4,1), and points and spheres of any number of dimensions.

A multivector is 32 numbers, ordered by grade and then lexicographically.

A point or sphere of n dimensions is a vector of n + 2 numbers, so that P·S = (r² - |x - c|²) / 2. The last two are the
parts along e∞ and e0, which square to 0 and have the product -1. On the axes e4 and e5 of Cl(4,1) an inner product
would subtract fourth powers of |x|, and lose twice the digits.
"""

from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from assay.choice.rule import Array, finite, setting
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


def covector(vector: Array) -> Array:
    """What a plain dot product needs in place of `vector`, to be the inner product with it."""
    return np.append(vector[:-2], [-vector[-1], -vector[-2]])


def points(positions: Array) -> Array:
    """P = x + |x|²/2·e∞ + e0, for one position or a row of each."""
    half_square = np.einsum("...i,...i", positions, positions)[..., np.newaxis] / 2
    return np.concatenate([positions, half_square, np.ones_like(half_square)], axis=-1)


def sphere(centre: ArrayLike, *, radius: float) -> Array:
    """S = P(c) - r²/2·e∞: a blade or frame that scores above 0 just the points within `radius` of `centre`."""
    vector = points(finite("`centre`", centre).astype(np.float64))
    vector[-2] -= setting("radius", radius, least=0) * radius / 2
    return finite("the sphere", vector)
