"""Whether an expression is written in the form that a question asks for, beside an equal one that is."""

import math
from fractions import Fraction

from assay.maths.tree import Group, Node, Number, bare, children, is_apply, is_chain, symbols, walk
from assay.maths.values import evaluate

FORMS = ("factored", "expanded", "simplified")


def has_form(said: Node, wanted: Node, form: str) -> bool:
    """Whether `said` has been taken as far as `wanted`. Raises a `MathsError` if a root cannot be computed."""
    if form == "expanded":
        return _sums(said) <= _sums(wanted) and _terms(said) <= _terms(wanted)
    if form == "factored":
        is_pulled_out = any(map(_has_common_factor, walk(said))) <= any(map(_has_common_factor, walk(wanted)))
        of_numbers = not symbols(wanted)
        return _factors(said, of_numbers) >= _factors(wanted, of_numbers) and is_pulled_out
    is_short = _size(said) <= _size(wanted) + 2 and _terms(said) <= _terms(wanted)
    is_reduced = any(map(_can_be_reduced, walk(said))) <= any(map(_can_be_reduced, walk(wanted)))
    return is_short and is_reduced and _under_roots(said) <= _under_roots(wanted)


def _can_be_reduced(node: Node) -> bool:
    is_quotient = is_apply(node, "frac") or (is_chain(node, "product") and node.operators == ("/",))
    return is_quotient and math.gcd(*map(_coefficient, children(node))) > 1


def _factors(node: Node, of_numbers: bool) -> int:
    """How many factors there are, with their repeats. A number counts only in a product `of_numbers`."""
    node = bare(node)
    if is_chain(node, "product"):
        return sum(_factors(part, of_numbers) for part in node.operands)
    if is_apply(node, "neg", "frac"):
        return sum(_factors(part, of_numbers) for part in node.args) if not of_numbers else 1
    if is_apply(node, "pow") and isinstance(exponent := bare(node.args[1]), Number):
        return _factors(node.args[0], of_numbers) * max(int(exponent.value), 1)
    return int(of_numbers or bool(symbols(node)))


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
