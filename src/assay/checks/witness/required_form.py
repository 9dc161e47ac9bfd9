"""What an expression must be like, besides equal, to count as the answer."""

from fractions import Fraction

from assay.checks.witness.problem import Problem
from assay.core.comparison import EQUAL
from assay.maths import Comparison, MathsError, Node, parse, symbols
from assay.maths.evaluator import Evaluator
from assay.maths.forms import FORMS, has_form
from assay.maths.sampling import describe, real_value
from assay.maths.tree import Apply, is_apply, rewrite

_POINTS = tuple(Fraction(n, 97) for n in (31, 71, 131, 263, 541, 1201, -23, -83, -149, -379, -1009))
_ENOUGH_POINTS = 2
# The error of a central difference goes as the square of its step.
_STEP = Fraction(1, 10**20)
_TOLERANCE = Fraction(1, 10**25)


def with_natural_logs(node: Node) -> Node:
    return rewrite(node, lambda part: Apply("ln", part.args) if is_apply(part, "log") and not part.args[1:] else part)


def is_antiderivative(said: Node, integrand: Node, variable: str) -> Comparison:
    """By its slope, so that ln|x| passes as ln x does, and so does any constant of integration."""
    said, integrand, evaluator = with_natural_logs(said), with_natural_logs(integrand), Evaluator()
    names = sorted((symbols(said) | symbols(integrand)) - {variable})
    constants = {name: Fraction(17 + 6 * index, 13) for index, name in enumerate(names)}
    agreed = 0
    for x in _POINTS:
        places = ((integrand, x), (said, x + _STEP), (said, x - _STEP))
        wanted, above, below = (real_value(node, constants | {variable: at}, evaluator) for node, at in places)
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


def is_finished(said: Node, problem: Problem) -> bool:
    """Whether the work that was asked for has been done, and not only restated."""
    try:
        return problem.shape not in FORMS or has_form(said, parse(problem.answer), problem.shape)
    except MathsError:
        return False
