"""The arithmetic of scores. It runs in decimal, since the C library's tanh differs between platforms."""

import math
from decimal import Context, Decimal
from fractions import Fraction

from assay.core.errors import InputError

LIMIT = 0.999999
"""No score is further from 0 than this, 1 - eps_a."""

_PRECISION = 40
_SATURATED = 100  # tanh is 1 to every digit kept, and exp would overflow long after


def finite(name: str, value: float, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"`{name}` must be a finite number, not {value}")
    if not low <= value <= high:
        raise InputError(f"`{name}` must be from {low} to {high}, not {value}")
    return value


def clamp(score: float) -> float:
    return max(-LIMIT, min(LIMIT, score))


def rounded(score: float) -> float:
    """A score as it is reported: to 6 decimals, strictly inside (-1, 1), and never -0."""
    return round(clamp(finite("score", score)), 6) + 0.0


def tanh(value: float | Fraction) -> float:
    """Clamped, so that the result is a score."""
    context = Context(prec=_PRECISION)
    grown = context.exp(Decimal.from_float(2 * float(max(-_SATURATED, min(_SATURATED, value)))))
    return clamp(float(context.divide(context.subtract(grown, 1), context.add(grown, 1))))


def atanh(score: float) -> float:
    context, exact = Context(prec=_PRECISION), Decimal.from_float(clamp(score))
    return float(context.ln(context.divide(context.add(1, exact), context.subtract(1, exact)))) / 2


def power(base: float, exponent: float) -> float:
    if exponent == 0:
        return 1.0
    return float(Context(prec=_PRECISION, traps=[]).power(Decimal.from_float(base), Decimal.from_float(exponent)))


def band(score: float) -> str:
    """The band of a score, from `A++` down to `A--`."""
    score = rounded(score)
    if score >= 0.6:
        return "A++" if score >= 0.9 else "A+"
    if score <= -0.6:
        return "A--" if score <= -0.9 else "A-"
    return "A0"
