"""Sets of real numbers, however written: intervals, unions, inequalities in one variable, set-builder forms."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cmp_to_key

from assay.core.comparison import EQUAL, Equivalence
from assay.maths.errors import UnreadableError
from assay.maths.sampling import FLIPPED, root_in
from assay.maths.tree import Apply, Chain, Group, Node, Symbol, bare, is_apply, is_chain, minus, symbols, walk
from assay.maths.values import Evaluator, evaluate, sign_of

_TESTS: dict[str, Callable[[int, int], bool]] = {
    "<": operator.lt,
    "≤": operator.le,
    ">": operator.gt,
    "≥": operator.ge,
    "=": operator.eq,
    "≠": operator.ne,
}


@dataclass(frozen=True)
class _Ray:
    """The numbers that stand in `relation` to `edge`."""

    relation: str
    edge: Node


@dataclass(frozen=True)
class _Join:
    how: Callable[[list[bool]], bool]
    parts: tuple["_Ray | _Join", ...]


_Region = _Ray | _Join
_SET_OPERATORS: dict[str, Callable[[list[bool]], bool]] = {"∪": any, "∩": all, "∖": lambda has: has == [True, False]}


def infinity_sign(node: Node) -> int:
    """1 or -1 for an infinity, and 0 for all else."""
    node = bare(node)
    if is_apply(node, "neg", "pos"):
        return infinity_sign(node.args[0]) * (-1 if node.name == "neg" else 1)
    return int(node == Symbol("inf"))


def is_region(node: Node) -> bool:
    """Whether it can only be meant as a set of numbers. (1, 2) alone may be a point."""
    if is_chain(node, "list"):
        return any(map(is_region, node.operands))
    if is_chain(node, "relation"):
        return bool(set(node.operators) & {"<", "≤", ">", "≥", "≠", "∈"})
    if isinstance(node, Group):
        return node.brackets in ("[)", "(]") or (len(node.items) == 2 and any(map(infinity_sign, node.items)))
    return is_chain(node, "sets") or is_apply(node, "such_that") or node == Symbol("reals")


def compare_regions(left: Node, right: Node, evaluator: Evaluator) -> Equivalence:
    """Membership can change only at an edge, so it is tested at each edge and between each two."""
    names = [symbols(left), symbols(right)]
    if any(len(own) > 1 for own in names):
        raise UnreadableError("it has more than one variable")
    regions = [_RegionReader(evaluator).region(side) for side in (left, right)]

    def order(one: Node, other: Node) -> int:
        return sign_of(minus(one, other), evaluator)

    ranks: dict[Node, int] = {}
    edges: list[Node] = []
    for edge in sorted((edge for region in regions for edge in _edges(region)), key=cmp_to_key(order)):
        if not edges or order(edges[-1], edge):
            edges.append(edge)
        ranks[edge] = 2 * len(edges) - 1
    for place in range(2 * len(edges) + 1):
        if _holds(regions[0], place, ranks) != _holds(regions[1], place, ranks):
            return Equivalence(False, f"only one of them holds {_name(place, edges)}")
    return Equivalence(None, "they name different variables") if all(names) and names[0] != names[1] else EQUAL


def _edges(region: _Region) -> list[Node]:
    return [region.edge] if isinstance(region, _Ray) else [edge for part in region.parts for edge in _edges(part)]


def _holds(region: _Region, place: int, ranks: dict[Node, int]) -> bool:
    if isinstance(region, _Ray):
        return _TESTS[region.relation](place, ranks[region.edge])
    return region.how([_holds(part, place, ranks) for part in region.parts])


def _name(place: int, edges: list[Node]) -> str:
    if not edges:
        return "0"
    value = evaluate(edges[max(place - 1, 0) // 2]).real
    near = f"{float(value):g}" if abs(value) < Fraction(10) ** 300 else "an edge"
    return near if place % 2 else f"the numbers just {'above' if place else 'below'} {near}"


@dataclass
class _RegionReader:
    evaluator: Evaluator

    def region(self, node: Node) -> _Region:
        node = bare(node)
        if node == Symbol("reals"):
            return _Join(all, ())
        if is_apply(node, "such_that"):
            return self._such_that(*node.args)
        if isinstance(node, Group):
            return self._group(node)
        if is_chain(node, "relation"):
            pairs = zip(node.operands, node.operators, node.operands[1:], strict=False)
            return _Join(all, tuple(self._relation(*pair) for pair in pairs))
        if is_chain(node, "list"):
            return self._list(node)
        if is_chain(node, "sets"):
            region = self.region(node.operands[0])
            for name, operand in zip(node.operators, node.operands[1:], strict=True):
                region = _Join(_SET_OPERATORS[name], (region, self.region(operand)))
            return region
        if is_chain(node, "sum") and node.operators == ("-",) and isinstance(node.operands[1], Group):
            return _Join(_SET_OPERATORS["∖"], tuple(map(self.region, node.operands)))
        return self._ray("=", node)

    def _such_that(self, member: Node, condition: Node) -> _Region:
        if isinstance(member, Symbol):
            return self.region(condition)
        if is_chain(member, "relation"):
            return _Join(all, (self.region(member), self.region(condition)))
        raise UnreadableError("its members are not a plain variable")

    def _list(self, node: Chain) -> _Region:
        """A comma between conditions means "and" where one excludes a point, and "or" otherwise."""
        conditions = [part.operators for part in node.operands if is_chain(part, "relation")]
        excludes = any("≠" in operators for operators in conditions)
        if "or" in node.operators and "and" in node.operators:
            raise UnreadableError('it mixes "and" with "or"')
        both = "or" not in node.operators and (excludes or ("and" in node.operators and bool(conditions)))
        parts: list[_Region] = []
        for part in node.operands:  # x ≠ 1, 2 excludes both
            more = both and excludes and not is_chain(part, "relation")
            parts.append(self._ray("≠", part) if more else self.region(part))
        return _Join(all if both else any, tuple(parts))

    def _group(self, node: Group) -> _Region:
        if node.brackets == "{}":
            return _Join(any, tuple(self._ray("=", item) for item in node.items))
        if len(node.items) != 2:
            raise UnreadableError("it is not an interval")
        low = self._ray("≥" if node.brackets[0] == "[" else ">", node.items[0])
        return _Join(all, (low, self._ray("≤" if node.brackets[1] == "]" else "<", node.items[1])))

    def _ray(self, relation: str, edge: Node) -> _Region:
        if sign := infinity_sign(edge):
            return _Join(all if _TESTS[relation](0, sign) else any, ())
        if is_apply(edge, "plus_minus"):
            both = (self._ray(relation, side) for side in (edge.args[0], Apply("neg", edge.args)))
            return _Join(all if relation == "≠" else any, tuple(both))
        sign_of(edge, self.evaluator)  # raises unless it is a real number
        return _Ray(relation, edge)

    def _relation(self, left: Node, relation: str, right: Node) -> _Region:
        if relation == "∈" and isinstance(left, Symbol):
            return self.region(right)
        if relation not in _TESTS or not symbols(minus(left, right)):
            raise UnreadableError("it is not a condition on a variable")
        if not symbols(left):
            left, relation, right = right, FLIPPED[relation], left
        if isinstance(left, Symbol) and not symbols(right):
            return self._ray(relation, right)
        if is_apply(left, "abs") and not symbols(right) and sign_of(right, self.evaluator) > 0:
            above = self._relation(left.args[0], relation, right)
            below = self._relation(left.args[0], FLIPPED[relation], Apply("neg", (right,)))
            return _Join(all if relation in "<≤≠" else any, (above, below))
        difference = minus(left, right)
        variable = next(part.name for part in walk(difference) if isinstance(part, Symbol) and symbols(part))
        root, slope = root_in(difference, variable, self.evaluator)
        return self._ray(relation if sign_of(slope, self.evaluator) > 0 else FLIPPED[relation], root)
