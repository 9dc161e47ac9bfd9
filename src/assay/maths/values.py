"""The value of an expression, and of each function and operator that the grammar can apply."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction

from assay.maths.errors import UndefinedError, UnreadableError
from assay.maths.evaluator import MIN_PRECISION, Evaluator, Scalar
from assay.maths.tree import Apply, Chain, Node, Number, Symbol, bare

_Function = Callable[..., Scalar]
_ONE, _TWO, _TEN = Fraction(1), Fraction(2), Fraction(10)
Point = Mapping[str, Fraction]
"""A value for each variable."""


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
