"""Reasons to think that an equality which looks false was not read as its writer meant it."""

from fractions import Fraction

from assay.checks.arithmetic import cues
from assay.checks.arithmetic.links import Link
from assay.checks.arithmetic.sides import SIGNS, Side, bare, is_percent
from assay.checks.arithmetic.tokens import Kind, Token
from assay.text.facts import Unit
from assay.text.facts.units import convertible, read_unit
from assay.text.lexicon import word_set

_CALENDAR = {"time", "month", "business_day"}


def _words(tokens: list[Token]) -> list[str]:
    """The words at the start of the tokens, up to anything else."""
    count = next((index for index, token in enumerate(tokens) if token.kind is not Kind.WORD), len(tokens))
    return [token.text.lower() for token in tokens[:count]]


def _starts_afresh(link: Link) -> bool:
    lead = _words(link.before[::-1])
    if lead[:1] == ["and"]:  # but not "the gcd of 12 and 2^3 is 4"
        return len(link.before) == 1 or any(token.kind in (Kind.RELATION, Kind.BREAK) for token in link.before[-4:])
    return not lead or lead[0] in cues.words("openers")


def _is_subject(link: Link) -> bool:
    """Whether "is" speaks of the left side, and not of "the last digit of" it or a "30-60-90 triangle"."""
    if link.relation.relative and link.left.tokens[-1].label:
        return False
    lead = _words(link.before[::-1])
    return _starts_afresh(link) or (link.relation.relative and lead[0] not in cues.words("ties") | {"and", "in", "to"})


def starts_in_words(link: Link) -> bool:
    """Whether words before the left side are part of the calculation."""
    lead, (first, *rest) = _words(link.before[::-1]), link.left.tokens
    if first.text in SIGNS and (first.text == "+" or first.worded or rest[0].start > first.end) and not link.chained:
        return True
    if not lead:
        return False
    if first.text in SIGNS and link.before[-1].end == first.start:
        return True
    if lead[0] in cues.words("names") and link.before[-1].text.istitle():
        return True
    tied = lead[0] in cues.words("ties")
    if not cues.words("acts_on").isdisjoint(lead[: 3 if tied else 1]):
        return True
    earlier = link.before[-len(lead) - 1] if len(link.before) > len(lead) else None
    return tied and len(lead) <= 2 and earlier is not None and earlier.kind is not Kind.BREAK


def _right_is_a_head(link: Link) -> bool:
    """Whether words after the right side are part of the result: "1 out of 4", "3 and 1/2", "2 boxes of 6"."""
    trail = _words(link.after)
    label = link.right.tokens[-1].label.split() or trail
    if label and label[0] in cues.words("changes_result") and label[0] not in {t.label for t in link.left.numbers}:
        return True
    following = link.after[len(trail)] if len(trail) < len(link.after) else None
    if "than" in trail[:3] or (link.relation.worded and trail[:1] in (["times"], ["more"], ["less"], ["away"])):
        return True
    if following is None or not trail or not (following.number or following.text == r"\frac"):
        return False
    if trail[-1] == "and" and len(trail) <= 2:
        return following.text == r"\frac" or 0 < bare(following) < 1 or link.left.divides
    return trail in (["out", "of"], ["in"], ["to"], ["or"], ["over"], ["by"]) or (len(trail) <= 2 and trail[-1] == "of")


def _is_range(side: Side) -> bool:
    triples = zip(side.tokens, side.tokens[1:], side.tokens[2:], strict=False)
    return any(
        dash.text in ("-", "–") and low.end + 1 == high.start and 0 <= bare(low) < bare(high) and low.number
        for low, dash, high in triples
    )


def _names_and_does_not_compute(link: Link) -> bool:
    """A key, such as "90-100 = 4 points", "Day 1 = 3 × 5" or "1/4 = 15 students"."""
    left, right = link.left, link.right
    if _is_range(left) and (_is_range(right) or (len(left.tokens) == 3 and right.tokens[0].text not in SIGNS)):
        return True
    if not left.lone:
        return link.relation.worded and not (right.lone and _is_subject(link))
    if link.relation.worded or left.lone.text in word_set("idioms"):
        return True
    if left.lone.unit and right.lone and right.lone.unit and not is_percent(left.lone):
        return not _is_conversion(link, left.lone, right.lone)
    if "/" in left.lone.text and not left.lone.unit and not left.lone.label:
        return (
            0 < bare(left.lone) < 1 and right.lone is not None and right.lone.text.isdecimal() and bare(right.lone) > 1
        )
    if link.chained and not left.lone.label and (not left.lone.unit or left.lone.unit.currencies):
        return bool(right.lone) and not (right.lone and is_percent(right.lone) and bare(left.lone) < 1)
    return bool(right.lone or left.lone.unit or left.lone.label) or not _starts_afresh(link)


def _is_conversion(link: Link, one: Token, other: Token) -> bool:
    """ "1 inch = 5 miles" is a scale, and "2 days = 16 hours" may be working days."""
    if not (one.unit and other.unit and convertible(one.unit, other.unit)) or one.unit.name == other.unit.name:
        return False
    if one.label or bare(one) == 1 or {one.unit.name, other.unit.name} & {"day", "week"}:
        return False
    return link.chained or _starts_afresh(link)


def _may_be_algebra(link: Link) -> bool:
    """In "2m + 3 = 11" the letter is no unit."""
    if not any(token.lettered for side in (link.left, link.right) for token in side.numbers):
        return False
    if not any(token.lettered for token in link.left.numbers) and link.right.lone:
        return link.right.lone.text[-2:-1] != " " and not any(token.unit for token in link.left.numbers)
    glued = [token for token in link.left.numbers if token.lettered and token.text[-2:-1] != " "]
    if len(glued) == 1 and link.left.divides and not any(token.lettered for token in link.right.numbers):
        return True
    terms = (term for side in (link.left, link.right) for _, term in side.terms())
    return not all(any(token.unit or token.scale > 1 for token in term.numbers) for term in terms)


def _unit_of(token: Token) -> Unit | None:
    return token.unit or (read_unit(token.label.split()[0]) if token.label else None)


def _needs_unknown_rates(link: Link) -> bool:
    """ "1 year - 30 days", "€5 + $3" and "(1 + 2) km = 3000 m" rest on rates that are not applied."""
    tokens = [*link.left.tokens, *link.right.tokens]
    units = [unit for token in tokens if not is_percent(token) and (unit := _unit_of(token))]
    if len({unit.name for unit in units}) < 2:
        return False
    if any(not token.unit and _unit_of(token) for token in tokens) or any(unit.offset for unit in units):
        return not any(unit.amount for unit in units) and not (link.left.lone and link.right.lone)
    terms = [term for _, term in link.left.terms()]
    money = [unit.currencies for unit in units if unit.currencies]
    if money and not frozenset.intersection(*money):
        return len(terms) > 1
    if len({base for unit in units for base, _ in unit.dimension} & _CALENDAR) > 1:
        written_rate = any(len(unit.dimension) > 1 and unit.dimension[0][0] in _CALENDAR for unit in units)
        bare_rate = len(terms) == 1 and any(not token.unit and not token.label for token in link.left.numbers)
        return not (written_rate or bare_rate)
    added = [term.lone.unit for term in terms if term.lone and term.lone.unit and not is_percent(term.lone)]
    return len({(unit.amount or unit).dimension for unit in added}) > 1


def _counts_other_things(link: Link, exact: Fraction, written: Fraction) -> bool:
    """In "2 cars + 3 bikes = 14 wheels" each thing is worth more than one. So is "half of the cake"."""
    numbers = link.left.numbers
    if any(token.label.startswith(("of ", "off")) and (is_percent(token) or not token.unit) for token in numbers):
        return True
    if not link.right.lone and any(token.label for token in numbers):
        return len(list(link.left.terms())) > 1 and len({token.label for token in numbers}) > 1
    counted = [term.lone for _, term in link.left.terms() if term.lone and term.lone.label and not term.lone.unit]
    result = link.right.tokens[-1]
    kinds = {token.label.split()[0].removesuffix("s") for token in (*counted, result) if token.label}
    if not counted or link.left.lone or (len(kinds) < 2 and not result.unit):
        return False
    return bool(result.unit) or abs(written - exact) >= min(bare(token) for token in counted)


def _rests_on_a_convention(side: Side) -> bool:
    """Degrees or radians, and the base of a bare "log"."""
    if side.applies("arcsin", "arccos", "arctan") or (side.applies("log") and not side.has("_")):
        return True
    if side.applies("sin", "cos", "tan", "cot", "sec", "csc"):
        return not side.applies("degree") and not side.has(r"\pi", "π", "pi")
    return False


def is_doubtful(link: Link, exact: Fraction, written: Fraction) -> bool:
    sides = (link.left, link.right)
    degrees = any(
        (token.unit and token.unit.name == "°") or token.text == "°" for side in sides for token in side.tokens
    )
    return (
        starts_in_words(link)
        or _right_is_a_head(link)
        or _names_and_does_not_compute(link)
        or _may_be_algebra(link)
        or _needs_unknown_rates(link)
        or _counts_other_things(link, exact, written)
        or any(map(_rests_on_a_convention, sides))
        or (degrees and any(side.has(r"\pi", "π", "pi") for side in sides))
    )
