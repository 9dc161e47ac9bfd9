"""What a tree stands for (a named value, several values or a grid), and whether it has the form asked for."""

import math
from dataclasses import replace
from fractions import Fraction

from assay.maths.tree import (
    Apply,
    Chain,
    Group,
    Matrix,
    Node,
    Number,
    Symbol,
    bare,
    children,
    is_apply,
    is_chain,
    rewrite,
    symbols,
    walk,
)
from assay.maths.values import evaluate

_EITHER_SIGN = {"plus_minus": ("pos", "neg"), "minus_plus": ("neg", "pos"), "±": ("+", "-"), "∓": ("-", "+")}

FORMS = ("factored", "expanded", "simplified")


def _is_label(node: Node) -> bool:
    """x, AB, f(x), P(2) or (x, y): it names a value and says nothing of it."""
    if isinstance(node, Symbol):
        return bool(symbols(node)) or node.name in ("e", "i")
    if isinstance(node, Group):
        return all(map(_is_label, node.items))
    if is_chain(node, "product") and not any(node.operators):
        first, second, *more = node.operands
        segment = all(isinstance(part, Symbol) and part.name.isupper() for part in node.operands)
        return segment or (
            isinstance(first, Symbol) and isinstance(second, Group) and not more and _is_argument(second)
        )
    return is_apply(node, "call")


def _is_argument(group: Group) -> bool:
    """p(x) names a function, while x(x - 2) is a product."""
    return not any(isinstance(item, Chain) for item in group.items)


def labelled(node: Node) -> tuple[Node | None, Node]:
    """The name and the value of `x = 15/3 = 5`. Working with no variable, such as `2 + 3 = 5`, has only a value."""
    if is_chain(node, "relation") and set(node.operators) == {"="}:
        first, last = node.operands[0], node.operands[-1]
        if _is_label(first) and not (isinstance(first, Symbol) and first.name in symbols(last)):
            return first, last
        if not symbols(node):
            return None, last
    if is_chain(node, "relation") and node.operators == ("∈",) and _is_label(node.operands[0]):
        values = node.operands[1]
        return (node.operands[0], values) if isinstance(values, Group) and values.brackets == "{}" else (None, node)
    return None, node


def _has_either_sign(node: Node) -> bool:
    if isinstance(node, Chain):
        return "±" in node.operators or "∓" in node.operators
    return isinstance(node, Apply) and node.name in _EITHER_SIGN


def _with_sign(node: Node, which: int) -> Node:
    if is_apply(node, "plus_minus", "minus_plus"):
        return Apply(_EITHER_SIGN[node.name][which], node.args)
    if is_chain(node, "sum"):
        return replace(node, operators=tuple(_EITHER_SIGN.get(sign, (sign, sign))[which] for sign in node.operators))
    return node


def members(node: Node) -> list[Node]:
    """The values that a list or set holds, with each ± taken both ways. Anything else holds only itself."""
    if is_chain(node, "list"):
        items = node.operands
    else:
        items = node.items if isinstance(node, Group) and node.brackets == "{}" else (node,)
    found: list[Node] = []
    for item in items:
        if any(map(_has_either_sign, walk(item))):
            found += [rewrite(item, lambda part: _with_sign(part, 0)), rewrite(item, lambda part: _with_sign(part, 1))]
        else:
            found.append(item)
    return found


def grid(node: Node) -> tuple[tuple[Node, ...], ...] | None:
    """The rows of a matrix, whether in LaTeX or as a list of lists."""
    if isinstance(node, Matrix):
        return node.rows
    if isinstance(node, Group) and node.brackets == "[]":
        rows = tuple(row.items for row in node.items if isinstance(row, Group) and row.brackets == "[]")
        return rows if len(rows) == len(node.items) else None
    if is_chain(node, "product") and node.operators in (("",), ("*",)) and (scaled := grid(bare(node.operands[1]))):
        factor = node.operands[0]
        return tuple(tuple(Chain("product", (factor, cell), ("*",)) for cell in row) for row in scaled)
    return None


def sequence(node: Node) -> tuple[Node, ...] | None:
    """The items of a tuple or of a vector, upright or flat."""
    if rows := grid(node):
        return rows[0] if len(rows) == 1 else tuple(row[0] for row in rows) if {*map(len, rows)} == {1} else None
    return node.items if isinstance(node, Group) and node.brackets != "{}" else None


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
