"""How far two sides may differ and still be an honest account of one value."""

from fractions import Fraction

from assay.checks.arithmetic.links import Link
from assay.checks.arithmetic.sides import Reading, Side, bare
from assay.checks.arithmetic.tokens import Token
from assay.maths import Value
from assay.text.facts.match import round_step
from assay.text.facts.numbers import decimal_places

_FLOAT_NOISE = Fraction(1, 10**13)
# Roots, powers and π are worked out from rounded parts, such as 3.14.
_WORKING_ERROR = Fraction(1, 1000)
# Everyday factors between systems of units are rough: 2.2 lb, 1.6 km, 250 ml to the cup.
_ROUGH_FACTOR = Fraction(6, 100)
_ESTIMATE = Fraction(15, 100)
# How far a plain equals sign may move a result to make it whole: more for a quotient, which is seldom even.
_WHOLE, _WHOLE_QUOTIENT = Fraction(1, 200), Fraction(1, 8)
_MAX_DECIMALS_VARIED = 8


def _last_digit(token: Token, reading: Reading) -> Fraction:
    """What the last digit of a number is worth under a reading."""
    if not token.number or not bare(token):
        return token.number.step if token.number else Fraction(0)
    return abs(token.number.step * reading(token) / bare(token))


def _play(side: Side, reading: Reading, value: Fraction) -> Fraction:
    """How far a side moves if each of its decimals is off by one in the last place."""
    play = Fraction(0)
    decimals = [token for token in side.numbers if token.number and 0 < token.number.step < 1]
    for moved in decimals[:_MAX_DECIMALS_VARIED]:

        def nudged(token: Token, moved: Token = moved) -> Fraction:
            return reading(token) + (_last_digit(token, reading) if token is moved else 0)

        if (other := side.value(nudged)) is not None:
            play += abs(other.real - value)
    return play


def _is_endless(value: Value) -> bool:
    return not value.exact or decimal_places(value.real) is None


def _crosses_systems(link: Link) -> bool:
    units = [token.unit for side in (link.left, link.right) for token in side.numbers if token.unit]
    ratios = (unit.factor / units[-1].factor for unit in units if unit.dimension == units[-1].dimension)
    return any(min(ratio.numerator, ratio.denominator) > 1 for ratio in ratios)


def _lone_agrees(link: Link, result: Token, left: Value, written: Fraction, reading: Reading, *, cut: bool) -> bool:
    step, gap = _last_digit(result, reading), abs(left.real - written)
    rough = link.relation.text == "≈"
    if rough and gap <= abs(left.real) / 4 and step >= 1 and 2 * gap <= round_step(written, step):
        return True
    if gap >= step:
        return False
    whole = result.number is not None and result.number.step == 1
    if cut or (rough and whole):
        return True
    if whole:
        nearest = 2 * gap < step or abs(written) - abs(left.real) == step / 2
        return nearest and gap <= abs(left.real) * (_WHOLE_QUOTIENT if link.left.divides or not left.exact else _WHOLE)
    return 2 * gap <= step or rough or (abs(written) < abs(left.real) and _is_endless(left))


def agrees(link: Link, left: Value, right: Value, reading: Reading, *, cut: bool) -> bool:
    """Whether the right side is the left one, rounded. With `cut` it may have been rounded either way."""
    gap, size = abs(left.real - right.real), abs(left.real)
    rough = link.relation.text == "≈"
    if not gap or (
        (not left.exact or not right.exact or right.real.denominator > 10**9) and gap <= size * _FLOAT_NOISE
    ):
        return True
    if _crosses_systems(link) and gap <= size * _ROUGH_FACTOR:
        return True
    worked = rough or not left.exact or (left.real.denominator > 10**4 and link.left.applies("pow"))
    if result := link.right.lone:
        if worked and result.number and result.number.step and gap <= size * _WORKING_ERROR:
            return True
        if _lone_agrees(link, result, left, right.real, reading, cut=cut):
            return True
    elif rough:
        return gap <= size * _ESTIMATE
    elif (worked or _is_endless(left)) and gap <= _play(link.right, reading, right.real):
        return True
    return _is_endless(right) and gap < _play(link.left, reading, left.real)
