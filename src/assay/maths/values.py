"""The value of an expression: exact while it is rational, and otherwise at a precision that suits its size."""

import math
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

from assay.core.limits import MAX_INTEGER_BITS
from assay.maths.errors import TooLargeError, UndefinedError, UnreadableError
from assay.maths.tokens import TOO_MANY_BITS
from assay.maths.tree import Apply, Chain, Node, Number, Symbol, bare

Scalar: TypeAlias = Any
"""A Fraction, which is exact, or a real or complex number of mpmath's."""

MIN_PRECISION = 384
_MAX_PRECISION = 12_000
# In units of one operation on small numbers; about a second of work.
_BUDGET = 100_000

_local = threading.local()

_Function = Callable[..., Scalar]
_ONE, _TWO, _TEN = Fraction(1), Fraction(2), Fraction(10)
Point = Mapping[str, Fraction]
"""A value for each variable."""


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


def real(number: Scalar) -> Scalar:
    if number.imag:
        raise UndefinedError("a complex number stands where a real one must")
    return number


def _integer(number: Scalar) -> int:
    if not isinstance(number, Fraction) or number.denominator != 1:
        raise UndefinedError("a fraction stands where a whole number must")
    return number.numerator


def _count(number: Scalar) -> int:
    if _integer(number) < 0:
        raise UndefinedError("a negative number stands where a count must")
    return _integer(number)


def _floor(r: Evaluator, x: Scalar) -> Scalar:
    return Fraction(math.floor(x) if isinstance(x, Fraction) else int(r.mp.floor(real(x))))


def _mod(r: Evaluator, x: Scalar, modulus: Scalar) -> Scalar:
    return r.add(x, -r.multiply(modulus, _floor(r, r.divide(x, modulus))))


def _permutations(r: Evaluator, n: Scalar, k: Scalar) -> Scalar:
    r.spend(min(_count(k), _count(n)) * max(_count(n).bit_length() - 3, 1))
    return r.exact(Fraction(math.perm(_count(n), _count(k))))


def _binomial(r: Evaluator, n: Scalar, k: Scalar) -> Scalar:
    smaller = max(min(_count(k), _count(n) - _count(k)), 0)
    r.spend(smaller * (_count(n) // max(smaller, 1)).bit_length())
    return r.exact(Fraction(math.comb(_count(n), _count(k))))


def _double_factorial(r: Evaluator, n: Scalar) -> Scalar:
    r.spend(_count(n) // 2 * max(_count(n).bit_length() - 3, 1))
    return r.exact(Fraction(math.prod(range(_count(n), 0, -2))))


def _mpmath(name: str) -> _Function:
    return lambda r, x: r.settle(getattr(r.mp, name)(r.inexact(x)), may_vanish=True)


def _wave(name: str) -> _Function:
    return lambda r, x: _mpmath(name)(r, real(x))


_sin, _cos, _ln = _wave("sin"), _wave("cos"), _mpmath("ln")


def _log(r: Evaluator, x: Scalar, base: Scalar) -> Scalar:
    return r.divide(_ln(r, x), _ln(r, base))


def _sinh(r: Evaluator, x: Scalar) -> Scalar:
    return r.divide(r.add(r.exp(x), -r.exp(-x)), _TWO)


def _cosh(r: Evaluator, x: Scalar) -> Scalar:
    return r.divide(r.add(r.exp(x), r.exp(-x)), _TWO)


def _extreme(sign: int) -> _Function:
    def pick(r: Evaluator, best: Scalar, *others: Scalar) -> Scalar:
        for other in others:
            best = other if sign * real(r.add(other, -best)) > 0 else best
        return best

    return pick


def _folded(combine: Callable[[int, int], int]) -> _Function:
    def fold(r: Evaluator, result: Scalar, *others: Scalar) -> Scalar:
        for other in others:
            result = r.exact(Fraction(combine(_integer(result), _integer(other))))
        return result

    return fold


_OF_ONE: dict[str, _Function] = {
    "neg": lambda r, x: -x,
    "pos": lambda r, x: x,
    "percent": lambda r, x: r.divide(x, Fraction(100)),
    "degree": lambda r, x: r.multiply(x, r.mp.pi / 180),
    "abs": lambda r, x: abs(x) if isinstance(x, Fraction) else r.settle(abs(x)),
    "floor": _floor,
    "ceil": lambda r, x: -_floor(r, -x),
    "factorial": lambda r, n: _permutations(r, n, n),
    "double_factorial": _double_factorial,
    "exp": Evaluator.exp,
    "ln": _ln,
    "lg": lambda r, x: _log(r, x, _TEN),
    "sin": _sin,
    "cos": _cos,
    "tan": lambda r, x: r.divide(_sin(r, x), _cos(r, x)),
    "cot": lambda r, x: r.divide(_cos(r, x), _sin(r, x)),
    "sec": lambda r, x: r.divide(_ONE, _cos(r, x)),
    "csc": lambda r, x: r.divide(_ONE, _sin(r, x)),
    "arcsin": _wave("asin"),
    "arccos": _wave("acos"),
    "arctan": _wave("atan"),
    "sinh": _sinh,
    "cosh": _cosh,
    "tanh": lambda r, x: r.divide(_sinh(r, x), _cosh(r, x)),
}
_OF_TWO: dict[str, _Function] = {
    "+": Evaluator.add,
    "-": lambda r, x, y: r.add(x, -y),
    "*": Evaluator.multiply,
    "": Evaluator.multiply,
    "/": Evaluator.divide,
    "mod": _mod,
    "modulo": _mod,
    "frac": Evaluator.divide,
    "mixed": Evaluator.add,
    "base": lambda r, value, base: value,
    "pow": Evaluator.power,
    "root": lambda r, x, index: r.power(x, r.divide(_ONE, index)),
    "log": _log,
    "binomial": _binomial,
    "permutations": _permutations,
}
_OF_MANY: dict[str, _Function] = {
    "min": _extreme(-1),
    "max": _extreme(1),
    "gcd": _folded(math.gcd),
    "lcm": _folded(math.lcm),
}


def apply(evaluator: Evaluator, name: str, args: list[Scalar]) -> Scalar:
    function = {1: _OF_ONE, 2: _OF_TWO}.get(len(args), {}).get(name) or _OF_MANY.get(name)
    if function is None:
        raise UnreadableError("its logarithm has no base" if name == "log" else "it is not a single number")
    return function(evaluator, *args)


@dataclass(frozen=True, slots=True)
class Value:
    """A number. One that is not `exact` is right to 38 digits or more; one that near to an integer is the integer."""

    real: Fraction
    imag: Fraction = Fraction(0)
    exact: bool = True

    def __bool__(self) -> bool:
        return bool(self.real or self.imag)


def evaluate(node: Node, values: Point | None = None, *, evaluator: Evaluator | None = None) -> Value:
    """Raises a `MathsError` if the node has no value. Calls that share a `evaluator` share its budget."""
    evaluator = evaluator or Evaluator()
    evaluator.precision = evaluator.needed = MIN_PRECISION
    number = _compute(node, values or {}, evaluator)
    while evaluator.needed > evaluator.precision:
        evaluator.precision = evaluator.needed
        number = _compute(node, values or {}, evaluator)
    if isinstance(number, Fraction):
        return Value(number)
    return Value(_fraction(number.real), _fraction(number.imag), exact=False)


def _fraction(number: Scalar) -> Fraction:
    return Fraction(int(abs(number.man)) * (-1 if number < 0 else 1)) * Fraction(2) ** int(number.exp)


def _compute(node: Node, values: Point, evaluator: Evaluator) -> Scalar:
    node = bare(node)
    if isinstance(node, Number):
        return node.value
    if isinstance(node, Symbol):
        return values[node.name] if node.name in values else _constant(node.name, evaluator)
    if isinstance(node, Apply):
        return apply(evaluator, node.name, [_compute(arg, values, evaluator) for arg in node.args])
    if isinstance(node, Chain) and node.level in ("sum", "product"):
        result = _compute(node.operands[0], values, evaluator)
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            result = apply(evaluator, operator, [result, _compute(operand, values, evaluator)])
        return result
    raise UnreadableError("it is not a single number")


def _constant(name: str, evaluator: Evaluator) -> Scalar:
    if name not in ("pi", "e", "i"):
        raise UnreadableError(f"{name} has no value")
    return +getattr(evaluator.mp, "j" if name == "i" else name)


def sign_of(node: Node, evaluator: Evaluator) -> int:
    """-1, 0 or 1. Raises a `MathsError` unless the node is a real number."""
    value = evaluate(node, evaluator=evaluator)
    if value.imag:
        raise UnreadableError("a complex number has no sign")
    return (value.real > 0) - (value.real < 0)
