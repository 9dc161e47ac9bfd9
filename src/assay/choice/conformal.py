"""Points and spheres of n dimensions as vectors of n + 2 numbers, so that P·S = (r² - |x - c|²) / 2.

The last two are the parts along e∞ and e0, which square to 0 and have the product -1. On the axes e4 and e5 of Cl(4,1)
an inner product would subtract fourth powers of |x|, and lose twice the digits.
"""

import numpy as np
from numpy.typing import ArrayLike

from assay.choice.arrays import Array, finite, setting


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
