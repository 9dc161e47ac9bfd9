"""Judges one equality: of values, in another base, of times of day, or with a remainder.

It is false only if it is false under every reading that its writer may have meant.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from assay.checks.arithmetic.equalities import MODS, Equality, Side, bare, in_base_units, scaled
from assay.checks.arithmetic.errors import Mistake, mistake_in, with_unit
from assay.checks.arithmetic.exemptions import Surroundings, is_doubtful, starts_in_words
from assay.checks.arithmetic.interpretations import agrees, readings, with_percent_changes
from assay.checks.arithmetic.tokens import Kind, Lexeme, cue_pattern, cue_words
from assay.text.facts import Time, Unit
from assay.text.facts.numbers import bases_in, write_number
from assay.text.lexicon import any_of

_MAX_DIGITS = 999


def _in_base(side: Side, base: int) -> int | None:
    """Its value if its numbers, but for powers, are written in another base."""
    tokens = []
    for index, token in enumerate(side.tokens):
        if token.number and not (index and side.tokens[index - 1].text in ("^", "_")):
            if not token.text.isdecimal() or int(max(token.text)) >= base or len(token.text) > _MAX_DIGITS:
                return None
            value = int(token.text, base)
            token = replace(token, text=str(value), number=token.number._replace(value=Fraction(value)))
        tokens.append(token)
    return Side(tokens).integer


def holds_in_base(equality: Equality, base: int) -> bool:
    """Whether it is true with one side or both in that base."""
    lefts, rights = ({side.integer, _in_base(side, base)} - {None} for side in (equality.left, equality.right))
    return not lefts.isdisjoint(rights)


def mistake_in_base(equality: Equality, lead: str) -> Mistake | None:
    """The mistake, told in the one base that its sentence names."""
    bases = bases_in(lead)
    base = min(bases, default=0)
    value = _in_base(equality.left, base) if len(bases) == 1 and _in_base(equality.right, base) is not None else None
    if value is None or value < 0:
        return None
    digits = ""
    while value or not digits:
        value, digit = divmod(value, base)
        digits = f"{digit:X}{digits}"
    return Mistake(equality.right.span, digits)


_DAY, _HALF_DAY = 86_400, 43_200


def _seconds(token: Lexeme) -> Fraction | None:
    if token.time:
        return None if token.time.zone else Fraction(token.time.seconds)
    return in_base_units(token) if token.unit and token.unit.dimension == (("time", 1),) else None


def _clock_face(seconds: int, like: str, *, twelve: bool) -> str:
    hour, minute, second = seconds // 3600 % 24, seconds // 60 % 60, seconds % 60
    half = re.search(r"( ?)([ap])(\.? ?m\.?)", like, re.IGNORECASE)
    face = f"{(hour - 1) % 12 + 1 if half or twelve else hour:0{1 + like.startswith('0')}}:{minute:02}"
    face += f":{second:02}" if second or like.count(":") > 1 else ""
    if not half:
        return face + " Uhr" * like.endswith("Uhr")
    letter = "ap"[hour >= 12]
    return face + half[1] + (letter.upper() if half[2].isupper() else letter) + half[3]


def _judge_time(equality: Equality, terms: list[tuple[int, Lexeme, Fraction]], result: Time) -> Mistake | bool:
    total = sum(sign * seconds for sign, _, seconds in terms)
    times = [result, *(token.time for _, token, _ in terms if token.time)]
    twelve = any(time.either_half for time in times)
    # "9:95" will do on the way to 10:35, but not as a result.
    overfull = re.search(r":[6-9]", result.text) and not any(token.number for token in equality.after)
    if (total - result.seconds) % (_HALF_DAY if twelve else _DAY) == 0 and not overfull:
        return True
    # "3:45 + 30 s = 4:15" counts minutes and seconds.
    in_minutes = sum(sign * seconds * (1 if token.time else 60) for sign, token, seconds in terms)
    if in_minutes == result.seconds and not overfull:
        return True
    on_twelve = twelve and all(time.either_half or time.text[-1] in "mM." for time in times)
    return Mistake(result.span, _clock_face(int(total), result.text, twelve=on_twelve))


def _judge_duration(total: Fraction, result: Lexeme, unit: Unit) -> Mistake | bool:
    """ "9:00 - 17:00 = 8 hours" is a stretch of time, and "4:30 - 3:45 = 45 s" counts minutes and seconds."""
    step = result.number.step if result.number and result.number.step < 1 else 0
    seconds = [sign * total % Fraction(period) for sign in (1, -1) for period in (_DAY, _HALF_DAY)]
    readings = [reading / unit.factor for reading in seconds]
    if any(2 * abs(reading - bare(result)) <= step for reading in (*readings, total / 60 / unit.factor)):
        return True
    nearest = min(readings, key=lambda reading: abs(reading - bare(result)))
    return Mistake((result.start, result.end), with_unit(nearest, unit), nearest)


def judge_clock(equality: Equality) -> Mistake | bool:
    """Judges "9:45 + 50 min = 10:35" and "17:00 - 9:30 = 7.5 hours"."""
    terms, result = [], equality.right.tokens[0]
    for sign, term in equality.left.terms():
        if len(term.tokens) != 1 or (seconds := _seconds(term.tokens[0])) is None:
            return False
        terms.append((sign, term.tokens[0], seconds))
    if len(terms) < 2 or _seconds(result) is None:
        return False
    if result.time:
        return _judge_time(equality, terms, result.time)
    total = sum((sign * seconds for sign, _, seconds in terms), Fraction(0))
    return result.unit is not None and _judge_duration(total, result, result.unit)


_DIVISIONS = ("/", "÷", r"\div", r"\frac", r"\dfrac")
_LABEL = r"(?: +[^\W\d]+){0,3}?"
_REMAINDER = re.compile(
    rf"{_LABEL}[ ,(]*(?<![a-z]){any_of(cue_words('remainder'))}[ :=]*\$?(?P<named>\d{{1,18}})(?![.,/]?\d)"
    rf"|{_LABEL},? (?:with|and) \$?(?P<left>\d{{1,18}}){_LABEL} {any_of(cue_words('left_over'))}",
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


def judge_remainder(equality: Equality, text: str, offset: int) -> Mistake | bool | None:
    """Judges "47 ÷ 6 = 7 remainder 5"; None if no remainder is given."""
    result = equality.right.tokens[0]
    match = _REMAINDER.match(text, offset + result.end) if equality.left.divides else None
    if not match or not result.number:
        return None
    division = _division(equality.left)
    if not division or result.number.step != 1 or starts_in_words(equality):
        return False
    quotient, remainder = divmod(division[0], division[1])
    group = "named" if match["named"] else "left"
    start, end = (position - offset for position in match.span(group))
    if bare(result) == quotient:
        elsewhere = group == "left" and not remainder  # "20 / 4 = 5 each, and 3 left" speaks of something else
        return int(match[group]) == remainder or elsewhere or Mistake((start, end), str(remainder), Fraction(remainder))
    if int(match[group]) == remainder:
        return Mistake((result.number_start, result.number.end), str(quotient), Fraction(quotient))
    between = text[offset + result.number.end : match.start(group)]
    return Mistake((result.number_start, end), f"{quotient}{between}{remainder}", Fraction(quotient))


def judge_congruence(equality: Equality) -> Mistake | bool:
    """Judges "100 ≡ 2 (mod 7)", and "100 = 2 mod 7"."""
    right, modulus = equality.right, equality.modulus
    if modulus is None and len(right.tokens) > 2 and right.tokens[-2].text in MODS:
        right, modulus = Side(right.tokens[:-2]), Side(right.tokens[-1:])
    size, one, other = modulus.integer if modulus else None, equality.left.integer, right.integer
    if (
        not size
        or one is None
        or other is None
        or any(token.lettered for token in equality.left.numbers + right.numbers)
    ):
        return False
    if (one - other) % size == 0:
        return True
    residue = Fraction(one % size)
    return not starts_in_words(equality) and Mistake(right.span, write_number(residue), residue)


_MAX_HEAD_TOKENS = 12


def _heads(side: Side) -> Iterator[Side]:
    """What a running chain may have meant by its right side: the 12 of "4 × 3 = 12 + 5 = 17", or of "= 12!"."""
    depth = 0
    for index, token in enumerate(side.tokens[:_MAX_HEAD_TOKENS]):
        goes_on = token.text == "!" or (token.kind in (Kind.OPERATOR, Kind.OPEN) and token.text not in ("^", "{"))
        if index and not depth and goes_on and side.tokens[index - 1].kind in (Kind.NUMBER, Kind.CLOSE):
            yield Side(side.tokens[:index])
            return
        depth += (token.kind is Kind.OPEN) - (token.kind is Kind.CLOSE)


def _holds(equality: Equality, around: Surroundings, *, cut: bool) -> bool:
    for left_reading, right_reading in readings(equality, around):
        left, right = equality.left.value(left_reading), equality.right.value(right_reading)
        if left is not None and right is not None and agrees(equality, left, right, right_reading, cut=cut):
            if equality.right.lone and right.real and left.real != right.real:
                around.rounded[bare(equality.right.lone)] = abs(bare(equality.right.lone) * left.real / right.real)
            return True
    left, right = with_percent_changes(equality.left), equality.right.value()
    return left is not None and right is not None and agrees(equality, left, right, scaled, cut=cut)


def _is_other_notation(equality: Equality, lead: str, left: Fraction, right: Fraction) -> bool:
    """A score, as in "won 3-1 = 3 points"; a map's scale; or cents that come to dollars."""
    tokens, result = equality.left.tokens, equality.right.lone
    if len(tokens) == 3 and tokens[1].text in ("-", "–") and tokens[0].end + 1 == tokens[2].start:
        return bool(cue_pattern("scores").search(lead))
    if equality.left.lone:
        return bool(cue_pattern("scales").search(lead))
    in_cents = result is not None and result.unit is not None and bool(result.unit.currencies) and left == 100 * right
    return in_cents and equality.left.has("+", "-") and all(token.text.isdecimal() for token in equality.left.numbers)


def _holds_in_context(equality: Equality, around: Surroundings, offset: int, left: Fraction, right: Fraction) -> bool:
    start, end = offset + equality.left.span[0], offset + equality.right.span[1]
    if around.mentions("rounds", start, end) and _holds(equality, around, cut=True):
        return True
    if _is_other_notation(equality, around.lead(start), left, right):
        return True
    if equality.left.has(*MODS) and not equality.right.has(*MODS):
        divisor = bare(equality.left.numbers[-1])
        return equality.right.lone is None or (right < 0 and left - right == divisor)
    reduces = left.denominator == right.denominator == 1
    if reduces and any(
        (left - right) % modulus == 0 and (abs(right) < modulus or not equality.right.lone) for modulus in around.moduli
    ):
        return True
    return any(holds_in_base(equality, base) for base in around.bases)


def judge(equality: Equality, around: Surroundings, offset: int) -> Mistake | bool:
    """True if it holds, False if it cannot be read, or the mistake. Its text starts at `offset` in the surrounding."""
    if not equality.left.readable:
        return False
    if (verdict := judge_remainder(equality, around.text, offset)) is not None:
        return verdict
    if not equality.right.readable:
        return False
    if any(token.time for side in (equality.left, equality.right) for token in side.numbers):
        return judge_clock(equality)
    if equality.modulus or equality.relation.text == "≡":
        return judge_congruence(equality)
    return _judge_values(equality, around, offset)


def _judge_values(equality: Equality, around: Surroundings, offset: int) -> Mistake | bool:
    left_reading, right_reading = next(readings(equality, around))
    left, right = equality.left.value(left_reading), equality.right.value(right_reading)
    if left is None or right is None:
        return False
    if left.real == right.real or _holds(equality, around, cut=False):
        return True
    heads = [replace(equality, right=head) for head in _heads(equality.right)]
    if any(_holds(head, around, cut=False) for head in heads):
        return True
    if is_doubtful(equality, left.real, right.real) or _holds_in_context(
        equality, around, offset, left.real, right.real
    ):
        return False
    if equality.right.has(*MODS) and judge_congruence(equality) is True:
        return True
    exact = (with_percent_changes(equality.left) or left).real
    return mistake_in_base(equality, around.lead(offset + equality.left.span[0])) or mistake_in(
        equality, heads, exact, right_reading
    )
