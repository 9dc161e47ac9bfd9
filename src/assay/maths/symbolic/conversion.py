"""From our syntax tree to sympy's, node by node, and back to text in our grammar.

No text ever reaches sympy's own parsers. The spelling and the order of a result are ours, not its printer's.
"""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import Any, TypeAlias

import sympy

from assay.maths.errors import UndefinedError, UnreadableError
from assay.maths.parser import parse
from assay.maths.symbolic import UnevaluatedError
from assay.maths.tokens import integer_text, is_vocabulary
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
_FUNCTION_NAMES = {function: name for name, function in FUNCTIONS.items()}
_CONSTANT_NAMES = {CONSTANTS[name]: name for name in ("pi", "e", "i")}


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


def write(expression: Expression) -> str:
    """A sum of terms, by falling degree and then by their variables."""
    if expression.is_extended_real and expression in (sympy.oo, -sympy.oo):
        return "+inf" if expression > 0 else "-inf"
    if expression.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.AccumBounds):
        raise UndefinedError("it has no value")
    terms = sorted((_rank(term), *_term(term)) for term in sympy.Add.make_args(expression))
    text = "".join(f" {sign} {body}" for _, body, sign in terms)
    return text.removeprefix(" + ") if text.startswith(" +") else "-" + text.removeprefix(" - ")


def _rank(term: Expression) -> tuple[Fraction, list[tuple[str, Fraction]], tuple[bool, bool], str]:
    powers = (factor.as_base_exp() for factor in sympy.Mul.make_args(term))
    degrees = sorted((base.name, -Fraction(n.p, n.q)) for base, n in powers if base.is_Symbol and n.is_Rational)
    rest = term.as_coeff_Mul()[1]
    constant = (not term.free_symbols, not term.free_symbols and rest != 1)
    return sum((degree for _, degree in degrees), Fraction(0)), degrees, constant, _term(rest)[0]


def _term(term: Expression) -> tuple[str, str]:
    """A product without its sign, and the sign."""
    coefficient, rest = term.as_coeff_Mul()
    if not coefficient.is_Rational:
        raise UnevaluatedError("its value is not exact")
    above, below = [], []
    for factor in sympy.Mul.make_args(rest) if rest != 1 else ():
        base, exponent = factor.as_base_exp()
        kind = (bool(factor.free_symbols), not base.is_Symbol)
        if exponent.is_Rational and exponent < 0:
            below.append((kind, _power_text(base, -exponent)))
        else:
            above.append((kind, _power_text(base, exponent)))
    top, bottom = (
        [integer_text(number)] * (number != 1) + [text for _, text in sorted(factors)]
        for number, factors in ((abs(coefficient.p), above), (coefficient.q, below))
    )
    divisor = f"/({'*'.join(bottom)})" if bottom[1:] else "".join(f"/{only}" for only in bottom)
    return ("*".join(top) or "1") + divisor, "-" if coefficient < 0 else "+"


def _power_text(base: Expression, exponent: Expression) -> str:
    if exponent == 1:
        return _atom(base)
    if exponent == sympy.S.Half:
        return "i" if base == -1 else f"sqrt({write(base)})"
    return f"{_atom(base)}^{_atom(exponent)}"


def _atom(expression: Expression) -> str:
    if expression.is_Symbol:
        letter = expression.name.partition("_")[0].rstrip("'")
        return "\\" * (len(letter) > 1 and not is_vocabulary(letter)) + str(expression.name)
    if expression.is_Integer and expression >= 0:
        return integer_text(expression.p)
    if expression in _CONSTANT_NAMES:
        return _CONSTANT_NAMES[expression]
    if expression.func in _FUNCTION_NAMES:
        return f"{_FUNCTION_NAMES[expression.func]}({write(expression.args[0])})"
    if expression.is_Rational or expression.func in (sympy.Add, sympy.Mul, sympy.Pow, sympy.exp):
        return f"({write(expression)})"
    raise UnevaluatedError("no closed form was found in elementary functions")
