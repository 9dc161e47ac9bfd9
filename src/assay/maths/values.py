"""The value of an expression."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from assay.maths.errors import UnreadableError
from assay.maths.functions import apply
from assay.maths.reckoner import MIN_PRECISION, Reckoner, Scalar
from assay.maths.tree import Apply, Chain, Node, Number, Symbol, bare

Point = Mapping[str, Fraction]
"""A value for each variable."""


@dataclass(frozen=True, slots=True)
class Value:
    """A number. One that is not `exact` is right to 38 digits or more; one that near to an integer is the integer."""

    real: Fraction
    imag: Fraction = Fraction(0)
    exact: bool = True

    def __bool__(self) -> bool:
        return bool(self.real or self.imag)


def evaluate(node: Node, values: Point | None = None, *, reckoner: Reckoner | None = None) -> Value:
    """Raises a `MathsError` if the node has no value. Calls that share a `reckoner` share its budget."""
    reckoner = reckoner or Reckoner()
    reckoner.precision = reckoner.needed = MIN_PRECISION
    number = _compute(node, values or {}, reckoner)
    while reckoner.needed > reckoner.precision:
        reckoner.precision = reckoner.needed
        number = _compute(node, values or {}, reckoner)
    if isinstance(number, Fraction):
        return Value(number)
    return Value(_fraction(number.real), _fraction(number.imag), exact=False)


def _fraction(number: Scalar) -> Fraction:
    return Fraction(int(abs(number.man)) * (-1 if number < 0 else 1)) * Fraction(2) ** int(number.exp)


def _compute(node: Node, values: Point, reckoner: Reckoner) -> Scalar:
    node = bare(node)
    if isinstance(node, Number):
        return node.value
    if isinstance(node, Symbol):
        return values[node.name] if node.name in values else _constant(node.name, reckoner)
    if isinstance(node, Apply):
        return apply(reckoner, node.name, [_compute(arg, values, reckoner) for arg in node.args])
    if isinstance(node, Chain) and node.level in ("sum", "product"):
        result = _compute(node.operands[0], values, reckoner)
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            result = apply(reckoner, operator, [result, _compute(operand, values, reckoner)])
        return result
    raise UnreadableError("it is not a single number")


def _constant(name: str, reckoner: Reckoner) -> Scalar:
    if name not in ("pi", "e", "i"):
        raise UnreadableError(f"{name} has no value")
    return +getattr(reckoner.mp, "j" if name == "i" else name)


def sign_of(node: Node, reckoner: Reckoner) -> int:
    """-1, 0 or 1. Raises a `MathsError` unless the node is a real number."""
    value = evaluate(node, reckoner=reckoner)
    if value.imag:
        raise UnreadableError("a complex number has no sign")
    return (value.real > 0) - (value.real < 0)
