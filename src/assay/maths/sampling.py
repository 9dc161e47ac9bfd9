"""Whether two expressions are one function, or two relations have the same solutions, by computing at chosen points."""

import random
from collections.abc import Iterator
from fractions import Fraction

from assay.core.comparison import EQUAL, Equivalence
from assay.maths.errors import TooLargeError, UndefinedError, UnreadableError
from assay.maths.tree import Apply, Chain, Node, Number, Symbol, bare, is_apply, minus, substitute, symbols, times, walk
from assay.maths.values import Evaluator, Point, Value, bits, evaluate

_RATIONAL = frozenset({"neg", "pos", "frac", "mixed", "percent", "base"})
_OF_INTEGERS = frozenset({"factorial", "double_factorial", "binomial", "permutations", "gcd", "lcm"})
_STEPS = frozenset({"floor", "ceil", "modulo"})
_INDEX_NAMES = frozenset("jklmnN")
_ENOUGH_POINTS = 3
_MAX_LANDMARKS = 12
_DENOMINATOR = 65_521
FLIPPED = {"<": ">", "≤": "≥", ">": "<", "≥": "≤", "=": "=", "≠": "≠"}

_ZERO = Number(Fraction(0))
_HALVINGS = 48
_ONE_SIDED = Equivalence(False, "a solution of one does not solve the other")
_UNKNOWN = Equivalence(None, "neither a proof nor a counter-example was found")


def compare_expressions(left: Node, right: Node, evaluator: Evaluator) -> Equivalence:
    difference = minus(left, right)
    if not symbols(difference):
        return Equivalence(False, "the values differ") if evaluate(difference, evaluator=evaluator) else EQUAL
    agreed, one_sided = 0, None
    for point, values in samples(left, right, evaluator):
        if values[0] is None and values[1] is None:
            continue
        if values[0] is None or values[1] is None:
            one_sided = one_sided or (point if any(v.denominator > 1 for v in point.values()) else None)
        elif _differ(values[0], values[1], difference, point, evaluator):
            return Equivalence(False, f"they differ at {describe(point)}")
        else:
            agreed += 1
    if one_sided:
        return Equivalence(None, f"only one of them has a value at {describe(one_sided)}")
    return EQUAL if agreed >= _ENOUGH_POINTS else Equivalence(None, "too few points give both a value")


def real_value(node: Node, point: Point, evaluator: Evaluator) -> Value | None:
    """None outside the domain. Only an expression that names i may take complex values."""
    try:
        value = evaluate(node, point, evaluator=evaluator)
    except UndefinedError:
        return None
    return None if value.imag and Symbol("i") not in walk(node) else value


def describe(point: Point) -> str:
    return ", ".join(f"{name} = {value if bits(value) < 200 else 'a long number'}" for name, value in point.items())


def _differ(left: Value, right: Value, difference: Node, point: Point, evaluator: Evaluator) -> bool:
    return left != right if left.exact and right.exact else bool(evaluate(difference, point, evaluator=evaluator))


def samples(left: Node, right: Node, evaluator: Evaluator) -> Iterator[tuple[Point, list[Value | None]]]:
    """Both values at each point where neither is too large to compute. The numbers in them seed the points."""
    obstacle, found = None, False
    for point in _points(minus(left, right)):
        try:
            values = [real_value(side, point, evaluator) for side in (left, right)]
        except TooLargeError as error:
            if evaluator.exhausted:
                raise
            obstacle = error
        else:
            found = True
            yield point, values
    if obstacle and not found:
        raise obstacle


def _points(node: Node) -> Iterator[Point]:
    names = sorted(symbols(node))
    numbers = sorted({part.value for part in walk(node) if isinstance(part, Number)})
    chance = random.Random(sum(hash(number) for number in numbers))
    whole = _integer_variables(node)

    def near(name: str, centre: Fraction, reach: Fraction) -> Fraction:
        value = centre + reach * Fraction(chance.randrange(1, _DENOMINATOR), _DENOMINATOR)
        return Fraction(abs(int(value)) + 1) if name in whole else value

    # Small whole numbers come first, as they make the plainest counter-examples.
    yield {name: Fraction(index + 2) for index, name in enumerate(names)}
    if all(map(_is_rational, walk(node))):
        for reach in (1, -1, 97, -97):
            yield {name: near(name, Fraction(0), Fraction(reach)) for name in names}
        return
    for reach in (1, -1, 3, -3, 7, -7, 40, -40):
        yield {name: near(name, Fraction(0), Fraction(reach)) for name in names}
        if len(names) > 1:
            yield {name: near(name, Fraction(-reach), Fraction(2 * reach)) for name in names}
    landmarks = [number * side for number in numbers[-_MAX_LANDMARKS:] for side in (1, -1)]
    for mark in (*landmarks, *_far(numbers)):
        for reach in (1, -1):
            yield {name: near(name, mark, Fraction(reach, 2)) for name in names}
    if whole or _has_steps(node):
        for value in range(1, 25):
            yield {name: Fraction(chance.randint(1, value) if index else value) for index, name in enumerate(names)}


def _far(numbers: list[Fraction]) -> list[Fraction]:
    """Beyond any corner that two of the numbers can make between them."""
    size = 2 * max((max(number, 1 / number) for number in numbers if number), default=Fraction(1)) ** 2
    return [size, -size]


def _is_rational(node: Node) -> bool:
    if is_apply(node, "pow"):
        exponent = bare(node.args[1])
        return isinstance(exponent, Number) and exponent.value.denominator == 1
    if isinstance(node, Apply):
        return node.name in _RATIONAL
    return not (isinstance(node, Chain) and "mod" in node.operators)


def _has_steps(node: Node) -> bool:
    return any(is_apply(part, *_STEPS) or (isinstance(part, Chain) and "mod" in part.operators) for part in walk(node))


def _integer_variables(node: Node) -> set[str]:
    """What a factorial counts is a positive integer, and so by custom is the n in (-1)^n or in floor(n/2)."""
    counted = {name for part in walk(node) if is_apply(part, *_OF_INTEGERS) for name in symbols(part)}
    alternates = any(is_apply(part, "pow") and is_apply(bare(part.args[0]), "neg") for part in walk(node))
    return counted | (symbols(node) & _INDEX_NAMES if alternates or _has_steps(node) else set())


def root_in(expression: Node, name: str, evaluator: Evaluator) -> tuple[Node, Node]:
    """The root and the slope of an expression that is linear in `name`."""
    start, at_one = (substitute(expression, {name: Number(Fraction(value))}) for value in (0, 1))
    slope = minus(at_one, start)
    if not compare_expressions(minus(expression, start), times(slope, Symbol(name)), evaluator).equal:
        raise UnreadableError(f"it is not linear in {name}")
    return Apply("neg", (Apply("frac", (start, slope)),)), slope


def compare_relations(left: Chain, right: Chain, evaluator: Evaluator) -> Equivalence:
    """Each has two sides."""
    one, other = minus(*left.operands), minus(*right.operands)
    (relation,), (other_relation,) = left.operators, right.operators
    if relation not in FLIPPED or other_relation not in FLIPPED:
        return _UNKNOWN
    if sign := _sign_of_factor(one, other, evaluator):
        if relation == (other_relation if sign > 0 else FLIPPED[other_relation]):
            return EQUAL
        return Equivalence(False, "they relate the same sides in different ways")
    if relation == other_relation == "=":
        return _compare_solutions(one, other, evaluator)
    for point, values in samples(one, other, evaluator):
        if values[0] and values[1] and _holds(values[0].real, relation) != _holds(values[1].real, other_relation):
            return Equivalence(False, f"only one of them holds at {describe(point)}")
    return _UNKNOWN


def _holds(difference: Fraction, relation: str) -> bool:
    return relation in (">≥≠" if difference > 0 else "<≤≠")


def _sign_of_factor(one: Node, other: Node, evaluator: Evaluator) -> int:
    """The sign of the constant by which one expression is a multiple of the other, or 0 if there is none."""
    for point, values in samples(one, other, evaluator):
        if values[0] and values[1]:
            fixed = {name: Number(value) for name, value in point.items()}
            crossed = times(one, substitute(other, fixed)), times(other, substitute(one, fixed))
            if not compare_expressions(*crossed, evaluator).equal:
                return 0
            return 1 if (values[0].real > 0) == (values[1].real > 0) else -1
    return 0


def _compare_solutions(one: Node, other: Node, evaluator: Evaluator) -> Equivalence:
    """Solve each equation for a variable in which it is linear, and put that solution into the other."""
    implied = 0
    for solved, tested in ((one, other), (other, one)):
        outcomes = [_test_solution(solved, tested, name, evaluator) for name in sorted(symbols(solved))]
        if failed := next((outcome for outcome in outcomes if outcome.equal is False), None):
            return failed
        implied += any(outcome.equal for outcome in outcomes)
    if implied == 2:
        return EQUAL
    return _ONE_SIDED if _crosses_alone(one, other, evaluator) or _crosses_alone(other, one, evaluator) else _UNKNOWN


def _crosses_alone(one: Node, other: Node, evaluator: Evaluator) -> bool:
    """Close in on a zero of `one` by halving, and see whether `other` stays well away from zero there."""

    def at(node: Node, point: Point) -> Fraction:
        value = real_value(node, point, evaluator)
        if value is None or value.imag:
            raise UndefinedError("it has no real value")
        return value.real

    origin = dict.fromkeys(symbols(minus(one, other)), Fraction(0))
    tried = [*(point for point, _ in samples(one, other, evaluator)), origin]
    ends = {value.real > 0: point for point in tried if (value := real_value(one, point, evaluator))}
    if len(ends) < 2:
        return False
    try:
        gap = at(one, ends[True]) - at(one, ends[False])
        for _ in range(_HALVINGS):
            middle = {name: (ends[True][name] + ends[False][name]) / 2 for name in ends[True]}
            ends[at(one, middle) > 0] = middle
        closed = at(one, ends[True]) - at(one, ends[False]) < gap / _HALVINGS**2  # or else a pole or a step
        return closed and abs(at(other, ends[True]) - at(other, ends[False])) * 10**6 < abs(at(other, ends[True]))
    except UndefinedError:
        return False


def _test_solution(solved: Node, tested: Node, name: str, evaluator: Evaluator) -> Equivalence:
    try:
        root, slope = root_in(solved, name, evaluator)
        outcome = compare_expressions(substitute(tested, {name: root}), _ZERO, evaluator)
    except (UnreadableError, UndefinedError):
        return _UNKNOWN
    if outcome.equal is False:
        return _ONE_SIDED
    # Where the slope and the rest vanish together there are more solutions than the root, as x = 0 in xy = x.
    rest = substitute(solved, {name: _ZERO})
    constant = any(_is_constant(part, evaluator) for part in (slope, rest))
    vanishes = compare_expressions(rest, _ZERO, evaluator).equal and not _is_constant(slope, evaluator)
    return outcome if constant and not vanishes else _UNKNOWN


def _is_constant(node: Node, evaluator: Evaluator) -> bool:
    return bool(compare_expressions(node, renamed(node), evaluator).equal)


def renamed(node: Node) -> Node:
    """The same expression in variables of its own. It equals the original only if both are constant."""
    return substitute(node, {name: Symbol(name + "°") for name in symbols(node)})
