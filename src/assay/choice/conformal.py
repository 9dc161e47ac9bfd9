"""Points and spheres of n dimensions as vectors of n + 2 numbers, so that P·S = (r² - |x - c|²) / 2.

The two added axes square to +1 and -1. Then e∞ = e₊ + e₋ and e0 = (e₋ - e₊) / 2; for n = 3 they are e4 and e5.
"""

import numpy as np
from numpy.typing import ArrayLike

from assay.choice.arrays import Array, finite, setting


def metric(dimensions: int) -> Array:
    return np.append(np.ones(dimensions + 1), -1.0)


def points(positions: Array) -> Array:
    """P = x + |x|²/2·e∞ + e0, for one position or a row of each."""
    half_square = np.einsum("...i,...i", positions, positions)[..., np.newaxis] / 2
    return np.concatenate([positions, half_square - 0.5, half_square + 0.5], axis=-1)


def sphere(centre: ArrayLike, *, radius: float) -> Array:
    """S = P(c) - r²/2·e∞: a blade or frame that scores above 0 just the points within `radius` of `centre`."""
    vector = points(finite("`centre`", centre).astype(np.float64))
    vector[-2:] -= setting("radius", radius, least=0) * radius / 2
    return finite("the sphere", vector)
