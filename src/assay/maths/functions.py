"""The value of each function and operator that the grammar can apply."""

import math
from collections.abc import Callable
from fractions import Fraction

from assay.maths.errors import UndefinedError, UnreadableError
from assay.maths.reckoner import Reckoner, Scalar

_Function = Callable[..., Scalar]
_ONE, _TWO, _TEN = Fraction(1), Fraction(2), Fraction(10)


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


def _floor(r: Reckoner, x: Scalar) -> Scalar:
    return Fraction(math.floor(x) if isinstance(x, Fraction) else int(r.mp.floor(real(x))))


def _mod(r: Reckoner, x: Scalar, modulus: Scalar) -> Scalar:
    return r.add(x, -r.multiply(modulus, _floor(r, r.divide(x, modulus))))


def _permutations(r: Reckoner, n: Scalar, k: Scalar) -> Scalar:
    r.spend(min(_count(k), _count(n)) * max(_count(n).bit_length() - 3, 1))
    return r.exact(Fraction(math.perm(_count(n), _count(k))))


def _binomial(r: Reckoner, n: Scalar, k: Scalar) -> Scalar:
    smaller = max(min(_count(k), _count(n) - _count(k)), 0)
    r.spend(smaller * (_count(n) // max(smaller, 1)).bit_length())
    return r.exact(Fraction(math.comb(_count(n), _count(k))))


def _double_factorial(r: Reckoner, n: Scalar) -> Scalar:
    r.spend(_count(n) // 2 * max(_count(n).bit_length() - 3, 1))
    return r.exact(Fraction(math.prod(range(_count(n), 0, -2))))


def _mpmath(name: str) -> _Function:
    return lambda r, x: r.settle(getattr(r.mp, name)(r.inexact(x)), may_vanish=True)


def _wave(name: str) -> _Function:
    return lambda r, x: _mpmath(name)(r, real(x))


_sin, _cos, _ln = _wave("sin"), _wave("cos"), _mpmath("ln")


def _log(r: Reckoner, x: Scalar, base: Scalar) -> Scalar:
    return r.divide(_ln(r, x), _ln(r, base))


def _sinh(r: Reckoner, x: Scalar) -> Scalar:
    return r.divide(r.add(r.exp(x), -r.exp(-x)), _TWO)


def _cosh(r: Reckoner, x: Scalar) -> Scalar:
    return r.divide(r.add(r.exp(x), r.exp(-x)), _TWO)


def _extreme(sign: int) -> _Function:
    def pick(r: Reckoner, best: Scalar, *others: Scalar) -> Scalar:
        for other in others:
            best = other if sign * real(r.add(other, -best)) > 0 else best
        return best

    return pick


def _folded(combine: Callable[[int, int], int]) -> _Function:
    def fold(r: Reckoner, result: Scalar, *others: Scalar) -> Scalar:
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
    "exp": Reckoner.exp,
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
    "+": Reckoner.add,
    "-": lambda r, x, y: r.add(x, -y),
    "*": Reckoner.multiply,
    "": Reckoner.multiply,
    "/": Reckoner.divide,
    "mod": _mod,
    "modulo": _mod,
    "frac": Reckoner.divide,
    "mixed": Reckoner.add,
    "base": lambda r, value, base: value,
    "pow": Reckoner.power,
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


def apply(reckoner: Reckoner, name: str, args: list[Scalar]) -> Scalar:
    function = {1: _OF_ONE, 2: _OF_TWO}.get(len(args), {}).get(name) or _OF_MANY.get(name)
    if function is None:
        raise UnreadableError("its logarithm has no base" if name == "log" else "it is not a single number")
    return function(reckoner, *args)
