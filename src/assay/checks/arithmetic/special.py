"""Equalities that do not compare two plain values: remainders, congruences, times of day and other bases."""

import re
from dataclasses import replace
from fractions import Fraction

from assay.checks.arithmetic import cues
from assay.checks.arithmetic.links import Link
from assay.checks.arithmetic.setting import bases_in
from assay.checks.arithmetic.sides import Side, bare, in_base_units
from assay.checks.arithmetic.slips import Slip
from assay.checks.arithmetic.tokens import Token
from assay.maths.tree import Apply, Chain, Node
from assay.text.lexicon import any_of
from assay.text.numbers import write_number

_DAY, _HALF_DAY = 86_400, 43_200
_DIVISIONS = ("/", "÷", r"\div")
_MODS = ("mod", r"\mod", r"\bmod")
REMAINDER = re.compile(
    rf"""(?:\ +[^\W\d]+){{0,3}}?[\ ,(]*{any_of(cues.words("remainder"))}[\ :=]*\$?(?P<named>\d{{1,18}})(?![.,/]?\d)
    | (?:\ +[^\W\d]+){{0,3}}?,?\ (?:with|and)\ \$?(?P<left>\d{{1,18}})(?:\ [^\W\d]+)?\ {any_of(cues.words("left_over"))}""",
    re.VERBOSE | re.IGNORECASE,
)


def _integer(side: Side) -> int | None:
    value = side.value()
    return int(value.real) if value is not None and value.exact and value.real.denominator == 1 else None


def _division(side: Side) -> tuple[int, int] | None:
    """The dividend and divisor of a side that is one whole number over another."""
    if side.lone and (match := re.fullmatch(r"\$?(\d+)/(\d+)", side.lone.text)) and len(side.tokens) == 1:
        return int(match[1]), int(match[2])
    if len(side.numbers) != 2 or not side.has(*_DIVISIONS, r"\frac", r"\dfrac") or side.has("-", "−", "^"):
        return None
    top, bottom = map(bare, side.numbers)
    return (int(top), int(bottom)) if top.denominator == bottom.denominator == 1 and bottom else None


def judge_remainder(link: Link, text: str, offset: int) -> Slip | bool | None:
    """Judges "47 ÷ 6 = 7 remainder 5"; None if no remainder is given."""
    result = link.right.tokens[0]
    match = result.number and REMAINDER.match(text, offset + result.end)
    if not match or not result.number:
        return None
    division = _division(link.left)
    if not division or not result.text.lstrip("$").replace(",", "").split()[0].isdecimal():
        return False if link.left.has(*_DIVISIONS, r"\frac") or link.left.lone else None
    quotient, remainder = divmod(*division)
    group = "named" if match["named"] else "left"
    start, end = (position - offset for position in match.span(group))
    if bare(result) == quotient:
        # "20 / 4 = 5 each, and 3 left" may speak of something else.
        return (
            int(match[group]) == remainder
            or (group == "left" and not remainder)
            or Slip((start, end), str(remainder), Fraction(remainder))
        )
    if int(match[group]) == remainder:
        return Slip((result.number_start, result.number.end), str(quotient), Fraction(quotient))
    between = text[offset + result.number.end : match.start(group)]
    return Slip((result.number_start, end), f"{quotient}{between}{remainder}", Fraction(quotient))


def judge_congruence(link: Link) -> Slip | bool:
    """Judges "100 ≡ 2 (mod 7)", and "100 = 2 mod 7"."""
    right, modulus = link.right, link.modulus
    if modulus is None and len(right.tokens) > 2 and right.tokens[-2].text in _MODS:
        right, modulus = Side(right.tokens[:-2]), Side(right.tokens[-1:])
    size = _integer(modulus) if modulus else None
    one, other = _integer(link.left), _integer(right)
    if not size or one is None or other is None or link.left.tokens[0].text == "+":
        return False
    if (one - other) % size == 0:
        return True
    whole = (
        not link.before or not link.before[-1].text.isalpha() or link.before[-1].text.lower() in cues.words("openers")
    )
    return whole and Slip(right.span, write_number(Fraction(one % size)), Fraction(one % size))


def _seconds(token: Token | None) -> Fraction | None:
    if token and token.time:
        return None if token.time.zone else Fraction(token.time.seconds)
    return in_base_units(token) if token and token.unit and token.unit.dimension == (("time", 1),) else None


def _clock_face(seconds: int, like: str, *, twelve: bool) -> str:
    hour, minute, second = seconds // 3600 % 24, seconds // 60 % 60, seconds % 60
    half = re.search(r"( ?)([ap])(\.? ?m\.?)", like, re.IGNORECASE)
    face = f"{(hour - 1) % 12 + 1 if half or twelve else hour:0{1 + like.startswith('0')}}:{minute:02}"
    face += f":{second:02}" if second or like.count(":") > 1 else ""
    if not half:
        return face + " Uhr" * like.endswith("Uhr")
    letter = "ap"[hour >= 12]
    return face + half[1] + (letter.upper() if half[2].isupper() else letter) + half[3]


def judge_clock(link: Link) -> Slip | bool:
    """Judges "9:45 + 50 min = 10:35" and "17:00 - 9:30 = 7.5 hours"."""
    terms, result = [(sign, term.lone) for sign, term in link.left.terms()], link.right.tokens[0]
    parts, written = [_seconds(token) for _, token in terms], _seconds(result)
    if len(terms) < 2 or None in parts or written is None or link.left.tokens[0] is not terms[0][1]:
        return False
    total = sum((sign * (part or 0) for (sign, _), part in zip(terms, parts, strict=True)), Fraction(0))
    times = [token.time for token in (*link.left.numbers, result) if token.time]
    twelve = any(time.either_half for time in times)
    period = _HALF_DAY if twelve else _DAY
    if result.time:
        if (total - written) % period == 0:
            return True
        if any(token.unit and token.unit.name == "s" for token in link.left.numbers) and result.text.count(":") < 2:
            return False  # "3:45 + 30 s" counts minutes and seconds
        if twelve and result.time.either_half and _as_minutes_and_seconds(link, written):
            return False
        on_twelve = all(time.either_half or time.text[-1] in "mM." for time in times) and twelve
        return Slip(result.time.span, _clock_face(int(total), result.text, twelve=on_twelve))
    if not result.unit or not result.number:
        return False
    # "9:00 - 17:00 = 8 hours" is a span of time, and "4:30 - 3:45 = 45 s" counts minutes and seconds.
    spans = (total % period, -total % period, total % _DAY, total / 60)
    if any(
        abs(span - written) <= result.number.step * result.unit.factor / 2 * (result.number.step < 1) for span in spans
    ):
        return True
    right = min(spans[:2], key=lambda span: abs(span - written)) / result.unit.factor
    return Slip((result.start, result.end), f"{write_number(right)} {result.unit.name}", right)


def _as_minutes_and_seconds(link: Link, written: Fraction) -> bool:
    """Whether "3:45 + 2 min = 5:45" holds as the length of a song."""
    terms = ((sign, term.tokens[0]) for sign, term in link.left.terms())
    return sum(sign * (_seconds(token) or 0) * (1 if token.time else 60) for sign, token in terms) == written


def _in_base(side: Side, base: int) -> int | None:
    """Its value if its numbers, but for powers, are written in another base."""
    tokens = []
    for index, token in enumerate(side.tokens):
        if token.number and not (index and side.tokens[index - 1].text in ("^", "_")):
            if not token.text.isdecimal() or int(max(token.text)) >= base or len(token.text) > 999:
                return None
            value = int(token.text, base)
            token = replace(token, text=str(value), number=token.number._replace(value=Fraction(value)))
        tokens.append(token)
    return _integer(Side(tokens))


def holds_in_base(link: Link, base: int) -> bool:
    """Whether it is true with one side or both in that base."""
    lefts, rights = ({_integer(side), _in_base(side, base)} - {None} for side in (link.left, link.right))
    return not lefts.isdisjoint(rights)


def slip_in_base(link: Link, lead: str) -> Slip | None:
    """The slip, told in the one base that its sentence names."""
    bases = bases_in(lead)
    base = min(bases, default=0)
    value = _in_base(link.left, base) if len(bases) == 1 and _in_base(link.right, base) is not None else None
    if value is None or value < 0:
        return None
    digits = ""
    while value or not digits:
        value, digit = divmod(value, base)
        digits = f"{digit:X}{digits}"
    return Slip(link.right.span, digits)
