"""Whether two pieces of maths mean the same."""

import cmath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TypeGuard

from assay.core.comparison import EQUAL, Equivalence, every, some
from assay.maths.errors import MathsError, UndefinedError, UnreadableError
from assay.maths.regions import compare_regions, infinity_sign, is_region
from assay.maths.sampling import compare_expressions, compare_relations, renamed
from assay.maths.shapes import grid, labelled, members, sequence
from assay.maths.tree import (
    Apply,
    Chain,
    Group,
    Node,
    Number,
    Symbol,
    bare,
    is_apply,
    is_chain,
    minus,
    rewrite,
    symbols,
    times,
    walk,
)
from assay.maths.values import Evaluator, evaluate, sign_of

_OTHER_KINDS = Equivalence(None, "they are different kinds of thing")
_OTHER_COUNT = Equivalence(False, "they have different numbers of parts")
_OTHER_VALUE = Equivalence(False, "the values differ")
_MISSING = Equivalence(False, "one holds a value that the other lacks")
_SOME_VALUE = Fraction(5)
_OTHER_NAMES = Equivalence(None, "they name different variables")


def equivalent(left: Node, right: Node, *, ordered: bool = False) -> Equivalence:
    """Compare numbers, expressions, equations, inequalities, intervals, sets, tuples, ratios or matrices.

    With `ordered`, a bare list such as `1, 2` is a sequence and not a set.
    """
    try:
        if left == right and not symbols(left):  # what is past the limits is turned down even beside itself
            with suppress(UnreadableError, UndefinedError):
                evaluate(left)
        outcomes = [_Comparer(ordered).compare(*pair) for pair in _readings(left, right)]
    except MathsError as error:
        return Equivalence(None, str(error), error.code)
    if len({outcome.equal for outcome in outcomes}) > 1:
        return Equivalence(None, "it depends on the base of the logarithm")
    return outcomes[0]


def _readings(left: Node, right: Node) -> list[tuple[Node, Node]]:
    """A logarithm with no base is natural to some and decimal to others."""

    def has_no_base(node: Node) -> TypeGuard[Apply]:
        return is_apply(node, "log") and len(node.args) == 1

    def read(node: Node, name: str) -> Node:
        return rewrite(node, lambda part: Apply(name, part.args) if has_no_base(part) else part)

    if not any(map(has_no_base, walk(minus(left, right)))):
        return [(left, right)]
    return [(read(left, name), read(right, name)) for name in ("ln", "lg")]


def _may_be_near(one: complex | None, other: complex | None) -> bool:
    return one is None or other is None or cmath.isclose(one, other, abs_tol=1e-300)


def _is_set(node: Node) -> bool:
    return isinstance(node, Group) and node.brackets == "{}"


def _mentions(value: Node, name: Node) -> bool:
    return name in walk(value)


def _without_constant(node: Node) -> Node | None:
    """An antiderivative without its + C."""
    if is_chain(node, "sum") and node.operands[-1] == Symbol("C") and node.operators[-1] == "+":
        rest = Chain("sum", node.operands[:-1], node.operators[:-1])
        return rest if symbols(rest) == {"x"} else None
    return None


@dataclass
class _Comparer:
    ordered: bool
    evaluator: Evaluator = field(default_factory=Evaluator)

    def compare(self, left: Node, right: Node) -> Equivalence:
        self.evaluator.spend(0)
        left, right = bare(left), bare(right)
        if left == right:
            return EQUAL
        if isinstance(left, Number) and isinstance(right, Number):
            return _OTHER_VALUE
        if is_region(left) or is_region(right):
            with suppress(UnreadableError, UndefinedError):
                return compare_regions(left, right, self.evaluator)
        if any(members(side) != [side] for side in (left, right)):
            return self._collections(left, right)
        if is_chain(left, "relation") or is_chain(right, "relation"):
            return self._statements(left, right)
        if any(grid(side) or sequence(side) for side in (left, right)):
            return self._arrays(left, right)
        if is_chain(left, "ratio"):
            return self._ratios(left, right)
        return self._ratios(right, left) if is_chain(right, "ratio") else self._expressions(left, right)

    def _in_order(self, left: Sequence[Node], right: Sequence[Node]) -> Equivalence:
        return every(map(self.compare, left, right)) if len(left) == len(right) else _OTHER_COUNT

    def _expressions(self, left: Node, right: Node) -> Equivalence:
        if infinity_sign(left) or infinity_sign(right):
            same = infinity_sign(left) == infinity_sign(right)
            return EQUAL if same else _OTHER_VALUE
        if (one := _without_constant(left)) and (other := _without_constant(right)):
            left, right = minus(one, other), renamed(minus(one, other))
        return compare_expressions(left, right, self.evaluator)

    def _statements(self, left: Node, right: Node) -> Equivalence:
        (name, value), (other_name, other_value) = labelled(left), labelled(right)
        if name and other_name and not (_mentions(value, other_name) or _mentions(other_value, name)):
            return self._named(name, other_name, self.compare(value, other_value))
        if not is_chain(left, "relation") or not is_chain(right, "relation"):
            unsolved = is_chain(value, "relation") or is_chain(other_value, "relation")
            return _OTHER_KINDS if unsolved else self.compare(value, other_value)
        if not symbols(left) or not symbols(right):
            solved = not is_chain(value, "relation") and not is_chain(other_value, "relation")
            return self.compare(value, other_value) if solved else _OTHER_KINDS
        if len(left.operators) != len(right.operators):
            return _OTHER_KINDS
        if len(left.operators) == 1:
            return compare_relations(left, right, self.evaluator)
        same = left.operators == right.operators and self._in_order(left.operands, right.operands).equal
        return EQUAL if same else _OTHER_KINDS

    def _named(self, name: Node, other_name: Node, values: Equivalence) -> Equivalence:
        """y and f(x) are two customs for one thing; x = 3 and y = 3 may be two lines."""
        if name == other_name:
            return values
        if isinstance(name, Group) or isinstance(other_name, Group):
            return _OTHER_NAMES
        customs = Symbol("y") in (name, other_name) and isinstance(name, Symbol) != isinstance(other_name, Symbol)
        return values if customs or not values.equal else _OTHER_NAMES

    def _collections(self, left: Node, right: Node) -> Equivalence:
        for listed, other in ((left, right), (right, left)):
            items = sequence(labelled(other)[1])
            if items and is_chain(listed, "list") and not any(sequence(labelled(m)[1]) for m in members(listed)):
                return self._list_and_tuple(listed, labelled(other)[1], items)
        sides = [members(labelled(side)[1] if _is_set(labelled(side)[1]) else side) for side in (left, right)]
        names = [{labelled(member)[0] for member in side} for side in sides]
        # x = 1, y = 2 says which is which, and a bare list can only match it by order.
        by_place = any(len(own - {None}) > 1 for own in names) and {None} in names
        if (self.ordered and not (_is_set(left) or _is_set(right))) or (by_place and not _indexed(names)):
            return self._in_order(*sides)
        unnamed = _indexed(names) or names == [{None}, {None}]
        ours, theirs = ([labelled(member)[1] for member in side] for side in sides) if unnamed else sides
        return self._match(ours, theirs, repeats_count=not (_is_set(left) or _is_set(right)))

    def _match(self, ours: list[Node], theirs: list[Node], *, repeats_count: bool) -> Equivalence:
        """Whether each value on one side is on the other."""
        guesses = {id(node): self._guess(node) for node in (*ours, *theirs)}
        rows: list[list[Equivalence]] = []
        for one in ours:
            self.evaluator.spend(0)
            near = [_may_be_near(guesses[id(one)], guesses[id(other)]) for other in theirs]
            rows.append(
                [
                    self._same_member(one, other) if close else _MISSING
                    for other, close in zip(theirs, near, strict=True)
                ]
            )
            if all(outcome.equal is False for outcome in rows[-1]):
                return _MISSING
        columns = [[row[index] for row in rows] for index in range(len(theirs))]
        covered = every(some(line, _MISSING) for line in (*rows, *columns))
        counts = [sorted(sum(bool(cell.equal) for cell in line) for line in lines) for lines in (rows, columns)]
        if covered.equal and repeats_count and counts[0] != counts[1]:
            return Equivalence(None, "they repeat different values")
        return covered

    def _guess(self, node: Node) -> complex | None:
        """A rough value, which spares comparing members that are far apart."""
        try:
            value = evaluate(node, dict.fromkeys(symbols(node), _SOME_VALUE), evaluator=self.evaluator)
            return None if value.imag and symbols(node) else complex(value.real, value.imag)
        except (UnreadableError, UndefinedError, OverflowError):
            return None

    def _same_member(self, one: Node, other: Node) -> Equivalence:
        names = labelled(one)[0], labelled(other)[0]
        return _MISSING if all(names) and names[0] != names[1] else self.compare(one, other)

    def _list_and_tuple(self, listed: Chain, group: Node, items: tuple[Node, ...]) -> Equivalence:
        names = [labelled(member)[0] for member in listed.operands]
        coordinates = [name.name for name in names if isinstance(name, Symbol)]
        if len(set(coordinates)) == len(names):
            by_name = [member for _, member in sorted(zip(coordinates, listed.operands, strict=True))]
            outcomes = [self._in_order(order, items) for order in (listed.operands, by_name)]
            customary = set(coordinates) <= set("xyz") or outcomes[0].equal == outcomes[1].equal
            return outcomes[1] if customary else _OTHER_NAMES
        # Two roots are not the interval between them.
        if any(names) or "or" in listed.operators or ("and" in listed.operators and self._may_be_interval(group)):
            return _OTHER_KINDS
        return self._in_order(members(listed), items)

    def _may_be_interval(self, node: Node) -> bool:
        if not isinstance(node, Group) or len(node.items) != 2 or "⟨" in node.brackets:
            return False
        try:
            return sign_of(minus(*node.items), self.evaluator) < 0
        except UnreadableError:
            return True

    def _arrays(self, left: Node, right: Node) -> Equivalence:
        rows, other_rows = grid(left), grid(right)
        if rows and other_rows:
            return every(map(self._in_order, rows, other_rows)) if len(rows) == len(other_rows) else _OTHER_COUNT
        items, other_items = sequence(left), sequence(right)
        if not items or not other_items:
            number = any(not symbols(side) and not sequence(side) and not grid(side) for side in (left, right))
            return _OTHER_COUNT if number and not is_region(left) and not is_region(right) else _OTHER_KINDS
        brackets = {side.brackets for side in (left, right) if isinstance(side, Group)}
        if len(brackets) > 1 and self._may_be_interval(left) and self._may_be_interval(right):
            return Equivalence(False, "only one of them holds an end of the interval")
        return self._in_order(items, other_items)

    def _ratios(self, left: Chain, right: Node) -> Equivalence:
        if not is_chain(right, "ratio"):
            return self.compare(Apply("frac", left.operands), right) if len(left.operands) == 2 else _OTHER_KINDS
        if len(left.operands) != len(right.operands):
            return _OTHER_COUNT
        one, other = left.operands, right.operands
        if any(not symbols(terms[0]) and not sign_of(terms[0], self.evaluator) for terms in (one, other)):
            return self._in_order(one, other)
        return self._in_order([times(term, other[0]) for term in one], [times(term, one[0]) for term in other])


def _indexed(names: list[set[Node | None]]) -> bool:
    """x_1 and x_2 are the roots of one unknown, in no order."""
    stems = {name.name.partition("_")[0] if isinstance(name, Symbol) else "" for own in names for name in own if name}
    return len(stems) == 1 and stems != {""}
