"""What an expression must be like, besides equal, to count as the answer."""

import math
from fractions import Fraction

from assay.checks.witness.problem import Problem
from assay.core.comparison import EQUAL
from assay.maths import Comparison, MathsError, Node, evaluate, parse, symbols, walk
from assay.maths.reckoner import Reckoner
from assay.maths.sampling import describe, real_value
from assay.maths.tree import Apply, Group, Number, bare, children, is_apply, is_chain, rewrite

_POINTS = tuple(Fraction(n, 97) for n in (31, 71, 131, 263, 541, 1201, -23, -83, -149, -379, -1009))
_ENOUGH_POINTS = 2
# The error of a central difference goes as the square of its step.
_STEP = Fraction(1, 10**20)
_TOLERANCE = Fraction(1, 10**25)


def with_natural_logs(node: Node) -> Node:
    return rewrite(node, lambda part: Apply("ln", part.args) if is_apply(part, "log") and not part.args[1:] else part)


def is_antiderivative(said: Node, integrand: Node, variable: str) -> Comparison:
    """By its slope, so that ln|x| passes as ln x does, and so does any constant of integration."""
    said, integrand, reckoner = with_natural_logs(said), with_natural_logs(integrand), Reckoner()
    names = sorted((symbols(said) | symbols(integrand)) - {variable})
    constants = {name: Fraction(17 + 6 * index, 13) for index, name in enumerate(names)}
    agreed = 0
    for x in _POINTS:
        places = ((integrand, x), (said, x + _STEP), (said, x - _STEP))
        wanted, above, below = (real_value(node, constants | {variable: at}, reckoner) for node, at in places)
        if wanted is None or above is None or below is None:
            continue
        if wanted.imag or above.imag:
            return Comparison(None, "it takes complex values")
        if (
            abs((above.real - below.real) / (2 * _STEP) - wanted.real)
            > _TOLERANCE * abs(wanted.real) + _STEP**2 * 10**6
        ):
            if x < 0 and agreed >= _ENOUGH_POINTS:
                return Comparison(None, f"it holds only for positive {variable}")
            return Comparison(False, f"its derivative differs from the integrand at {describe({variable: x})}")
        agreed += 1
    return EQUAL if agreed >= _ENOUGH_POINTS else Comparison(None, "too few points give it a value")


def _factors(node: Node) -> int:
    """How many factors hold a variable, with their repeats."""
    node = bare(node)
    if is_chain(node, "product"):
        return sum(map(_factors, node.operands))
    if is_apply(node, "neg", "frac"):
        return sum(map(_factors, node.args))
    if is_apply(node, "pow") and isinstance(exponent := bare(node.args[1]), Number):
        return _factors(node.args[0]) * max(int(exponent.value), 1)
    return int(bool(symbols(node)))


def _coefficient(term: Node) -> int:
    while is_apply(term, "neg") or is_chain(term, "product"):
        term = children(term)[0]
    return term.value.numerator if isinstance(term, Number) else 1


def _has_common_factor(node: Node) -> bool:
    return is_chain(node, "sum") and math.gcd(*map(_coefficient, node.operands)) > 1


def _sums(node: Node) -> int:
    return sum(isinstance(part, Group) and is_chain(bare(part), "sum") for part in walk(bare(node)))


def _terms(node: Node) -> int:
    return 1 + sum(len(part.operators) for part in walk(node) if is_chain(part, "sum"))


def _size(node: Node) -> int:
    return sum(not isinstance(part, Group) for part in walk(node))


def _under_roots(node: Node) -> Fraction:
    radicands = (part.args[0] for part in walk(node) if is_apply(part, "root") and not symbols(part))
    return sum((abs(evaluate(radicand).real) for radicand in radicands), Fraction(0))


def is_finished(said: Node, problem: Problem) -> bool:
    """Whether the work that was asked for has been done, and not only restated."""
    try:
        wanted = parse(problem.answer)
        if problem.shape == "expanded":
            return _sums(said) <= _sums(wanted) and _terms(said) <= _terms(wanted)
        if problem.shape == "factored":
            return _factors(said) >= _factors(wanted) and not any(map(_has_common_factor, walk(said)))
        if problem.shape == "simplified":
            short = _size(said) <= _size(wanted) + 2 and _terms(said) <= _terms(wanted)
            return short and _under_roots(said) <= _under_roots(wanted)
    except MathsError:
        return problem.shape not in ("expanded", "factored", "simplified")
    return True
