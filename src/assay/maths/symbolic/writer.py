"""sympy's expressions as text in our grammar. The spelling and the order are ours, and owe nothing to its printer."""

from fractions import Fraction

import sympy

from assay.maths.errors import UndefinedError
from assay.maths.symbolic.bridge import CONSTANTS, FUNCTIONS, Expression
from assay.maths.symbolic.worker import UnevaluatedError
from assay.maths.tokens import is_vocabulary
from assay.maths.writing import integer_text

_FUNCTION_NAMES = {function: name for name, function in FUNCTIONS.items()}
_CONSTANT_NAMES = {CONSTANTS[name]: name for name in ("pi", "e", "i")}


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
            below.append((kind, _power(base, -exponent)))
        else:
            above.append((kind, _power(base, exponent)))
    top, bottom = (
        [integer_text(number)] * (number != 1) + [text for _, text in sorted(factors)]
        for number, factors in ((abs(coefficient.p), above), (coefficient.q, below))
    )
    divisor = f"/({'*'.join(bottom)})" if bottom[1:] else "".join(f"/{only}" for only in bottom)
    return ("*".join(top) or "1") + divisor, "-" if coefficient < 0 else "+"


def _power(base: Expression, exponent: Expression) -> str:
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
