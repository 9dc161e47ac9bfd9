"""From our syntax tree to sympy's, node by node. No text ever reaches sympy's own parsers."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import sympy

from assay.maths.errors import UnreadableError
from assay.maths.parser import parse
from assay.maths.tree import Apply, Chain, Node, Number, Symbol, bare, symbols
from assay.maths.values import evaluate

Expression: TypeAlias = Any

FUNCTIONS = {
    **{name: getattr(sympy, name) for name in ("sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "tanh")},
    "arcsin": sympy.asin,
    "arccos": sympy.acos,
    "arctan": sympy.atan,
    "ln": sympy.log,
    "abs": sympy.Abs,
    "factorial": sympy.factorial,
}
CONSTANTS = {"pi": sympy.pi, "e": sympy.E, "i": sympy.I, "inf": sympy.oo}


def _power(base: Expression, exponent: Expression) -> Expression:
    """The cube root of -8 is -2, as the evaluator has it."""
    if base.is_negative and exponent.is_Rational and exponent.q % 2:
        return (-1) ** exponent.p * (-base) ** exponent
    return base**exponent


_OF_ONE: dict[str, Callable[..., Expression]] = {
    **FUNCTIONS,
    "neg": lambda x: -x,
    "pos": lambda x: x,
    "percent": lambda x: x / 100,
    "degree": lambda x: x * sympy.pi / 180,
    "exp": sympy.exp,
    "log": sympy.log,
    "lg": lambda x: sympy.log(x, 10),
}
_OF_TWO: dict[str, Callable[..., Expression]] = {
    "+": lambda x, y: x + y,
    "-": lambda x, y: x - y,
    "*": lambda x, y: x * y,
    "": lambda x, y: x * y,
    "/": lambda x, y: x / y,
    "frac": lambda x, y: x / y,
    "pow": _power,
    "root": lambda x, index: _power(x, 1 / index),
    "log": sympy.log,
}


def variable(name: str) -> Expression:
    return sympy.Symbol(name, real=True)


def _applied(name: str, *args: Expression) -> Expression:
    function = {1: _OF_ONE, 2: _OF_TWO}.get(len(args), {}).get(name)
    if function is None:
        raise UnreadableError(f"`{name}` cannot be worked with symbolically")
    return function(*args)


def build(node: Node) -> Expression:
    node = bare(node)
    if isinstance(node, Symbol) and node.name != "reals":
        return CONSTANTS[node.name] if node.name in CONSTANTS else variable(node.name)
    if isinstance(node, Number) or not symbols(node):
        # Our evaluator holds the size budgets, and refuses a division by zero.
        with suppress(UnreadableError):
            if (value := evaluate(node)).exact:
                return sympy.Rational(value.real.numerator, value.real.denominator)
    if isinstance(node, Apply):
        return _applied(node.name, *map(build, node.args))
    if isinstance(node, Chain) and node.level in ("sum", "product"):
        result = build(node.operands[0])
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            result = _applied(operator, result, build(operand))
        return result
    raise UnreadableError("it is not a single expression")


def read(text: str) -> Expression:
    return build(parse(text))
