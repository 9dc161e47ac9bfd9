"""Arithmetic on numbers: exact while they are rational, and at a precision that suits their size otherwise."""

import threading
from fractions import Fraction
from typing import Any, TypeAlias

from assay.core.limits import MAX_INTEGER_BITS
from assay.maths.errors import TooLargeError, UndefinedError
from assay.maths.numerals import TOO_MANY_BITS

Scalar: TypeAlias = Any
"""A Fraction, which is exact, or a real or complex number of mpmath's."""

MIN_PRECISION = 384
_MAX_PRECISION = 12_000
# In units of one operation on small numbers; about a second of work.
_BUDGET = 100_000

_local = threading.local()


def bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


class Evaluator:
    """The precision and the budget of one piece of work.

    A result within 2^-(precision/2) of an integer is taken for that integer. That is safe only while no number met
    is anywhere near so fine, so `needed` grows with their sizes, and the caller works again at that precision.
    """

    def __init__(self) -> None:
        self.precision = self.needed = MIN_PRECISION
        self._spent = 0

    @property
    def mp(self) -> Any:
        """mpmath changes a context's precision as it works, so each thread has its own."""
        if not hasattr(_local, "context"):
            import mpmath

            _local.context = mpmath.MPContext()
        if _local.context.prec != self.precision:
            _local.context.prec = self.precision
        return _local.context

    @property
    def exhausted(self) -> bool:
        return self._spent > _BUDGET

    def spend(self, size: int) -> None:
        """Pay for one operation on numbers of `size` bits."""
        if size > MAX_INTEGER_BITS:
            raise TooLargeError(TOO_MANY_BITS)
        self._spent += 1 + (size // 1500) ** 2
        if self.exhausted:
            raise TooLargeError("it would take too much work to compute")

    def _meet(self, size: int) -> None:
        if size > MAX_INTEGER_BITS:
            raise TooLargeError(TOO_MANY_BITS)
        if 256 + 6 * size > _MAX_PRECISION:
            raise TooLargeError(f"it would need more than {_MAX_PRECISION:,} bits of precision")
        self.needed = max(self.needed, 256 + 6 * size)

    def exact(self, number: Fraction) -> Fraction:
        self.spend(bits(number))
        return number

    def inexact(self, number: Scalar) -> Scalar:
        if not isinstance(number, Fraction):
            return number
        self._meet(bits(number))
        return self.mp.mpf(number.numerator) / number.denominator

    def settle(self, number: Scalar, *, may_vanish: bool = False) -> Scalar:
        """Drop the rounding noise from a result. Only sums, logarithms and waves can cancel to zero."""
        mp = self.mp
        self.spend(4 * self.precision)
        if not mp.isfinite(number):
            raise UndefinedError("it has no finite value")
        noise = mp.ldexp(1, -self.precision // 2)
        if not number or (may_vanish and abs(number) < noise):
            return Fraction(0)
        self._meet(abs(mp.mag(number)))
        if number.imag and abs(number.imag) > noise * abs(number):
            return number if abs(number.real) > noise * abs(number) else mp.mpc(0, number.imag)
        nearest = mp.nint(number.real)
        return Fraction(int(nearest)) if nearest and abs(number.real - nearest) < noise else number.real

    def add(self, left: Scalar, right: Scalar) -> Scalar:
        if isinstance(left, Fraction) and isinstance(right, Fraction):
            return self.exact(left + right)
        return self.settle(self.inexact(left) + self.inexact(right), may_vanish=True)

    def multiply(self, left: Scalar, right: Scalar) -> Scalar:
        if isinstance(left, Fraction) and isinstance(right, Fraction):
            return self.exact(left * right)
        return self.settle(self.inexact(left) * self.inexact(right))

    def divide(self, left: Scalar, right: Scalar) -> Scalar:
        if not right:
            raise UndefinedError("it divides by zero")
        return self.multiply(left, 1 / right)

    def power(self, base: Scalar, exponent: Scalar) -> Scalar:
        if not base:
            if exponent.imag or exponent.real <= 0:
                raise UndefinedError("zero has only positive powers")
            return Fraction(0)
        if isinstance(exponent, Fraction) and not base.imag:
            if base < 0 and exponent.denominator % 2:  # the cube root of -8 is -2
                return self.power(-base, exponent) * (-1 if exponent.numerator % 2 else 1)
            if isinstance(base, Fraction) and (root := _exact_root(base, exponent.denominator)) is not None:
                if (bits(root) - 1) * abs(exponent.numerator) > MAX_INTEGER_BITS:
                    raise TooLargeError(TOO_MANY_BITS)
                return self.exact(root**exponent.numerator)
        return self.exp(self.inexact(exponent) * self.mp.log(self.inexact(base)))

    def exp(self, number: Scalar) -> Scalar:
        number = self.inexact(number)
        if abs(number.real) > MAX_INTEGER_BITS:
            raise TooLargeError(TOO_MANY_BITS)
        return self.settle(self.mp.exp(number))


def _exact_root(number: Fraction, index: int) -> Fraction | None:
    if index == 1 or number == 1:
        return number
    if number < 0 or index > bits(number):
        return None
    root = Fraction(_floor_root(number.numerator, index), _floor_root(number.denominator, index))
    return root if root**index == number else None


def _floor_root(number: int, index: int) -> int:
    """Newton's method, started from the root of the upper half of the digits so that a few steps are enough."""
    shift = number.bit_length() // index // 2
    root = (_floor_root(number >> (shift * index), index) + 1) << shift if shift else 4
    while (better := ((index - 1) * root + number // root ** (index - 1)) // index) < root:
        root = better
    return int(root)
