"""Division with a remainder, and congruences."""

import re
from fractions import Fraction

from assay.checks.arithmetic import cues
from assay.checks.arithmetic.doubts import starts_in_words
from assay.checks.arithmetic.links import Link
from assay.checks.arithmetic.sides import MODS, Side, bare
from assay.checks.arithmetic.slips import Slip
from assay.text.facts.numbers import write_number
from assay.text.lexicon import any_of

_DIVISIONS = ("/", "÷", r"\div", r"\frac", r"\dfrac")
_LABEL = r"(?: +[^\W\d]+){0,3}?"
_REMAINDER = re.compile(
    rf"{_LABEL}[ ,(]*(?<![a-z]){any_of(cues.words('remainder'))}[ :=]*\$?(?P<named>\d{{1,18}})(?![.,/]?\d)"
    rf"|{_LABEL},? (?:with|and) \$?(?P<left>\d{{1,18}}){_LABEL} {any_of(cues.words('left_over'))}",
    re.IGNORECASE,
)


def _division(side: Side) -> tuple[int, int] | None:
    """The dividend and divisor of a side that is one whole number over another."""
    if len(side.tokens) == 1 and (match := re.fullmatch(r"\$?(\d+)/(\d+)", side.tokens[0].text)):
        top, bottom = Fraction(match[1]), Fraction(match[2])
    elif len(side.numbers) == 2 and side.has(*_DIVISIONS) and not side.has("-", "−", "^"):
        top, bottom = map(bare, side.numbers)
    else:
        return None
    return (int(top), int(bottom)) if top.denominator == bottom.denominator == 1 and bottom else None


def judge_remainder(link: Link, text: str, offset: int) -> Slip | bool | None:
    """Judges "47 ÷ 6 = 7 remainder 5"; None if no remainder is given."""
    result = link.right.tokens[0]
    match = _REMAINDER.match(text, offset + result.end) if link.left.divides else None
    if not match or not result.number:
        return None
    division = _division(link.left)
    if not division or result.number.step != 1 or starts_in_words(link):
        return False
    quotient, remainder = divmod(division[0], division[1])
    group = "named" if match["named"] else "left"
    start, end = (position - offset for position in match.span(group))
    if bare(result) == quotient:
        elsewhere = group == "left" and not remainder  # "20 / 4 = 5 each, and 3 left" speaks of something else
        return int(match[group]) == remainder or elsewhere or Slip((start, end), str(remainder), Fraction(remainder))
    if int(match[group]) == remainder:
        return Slip((result.number_start, result.number.end), str(quotient), Fraction(quotient))
    between = text[offset + result.number.end : match.start(group)]
    return Slip((result.number_start, end), f"{quotient}{between}{remainder}", Fraction(quotient))


def judge_congruence(link: Link) -> Slip | bool:
    """Judges "100 ≡ 2 (mod 7)", and "100 = 2 mod 7"."""
    right, modulus = link.right, link.modulus
    if modulus is None and len(right.tokens) > 2 and right.tokens[-2].text in MODS:
        right, modulus = Side(right.tokens[:-2]), Side(right.tokens[-1:])
    size, one, other = modulus.integer if modulus else None, link.left.integer, right.integer
    if not size or one is None or other is None or any(token.lettered for token in link.left.numbers + right.numbers):
        return False
    if (one - other) % size == 0:
        return True
    residue = Fraction(one % size)
    return not starts_in_words(link) and Slip(right.span, write_number(residue), residue)
