"""Sums and differences of times of day."""

import re
from fractions import Fraction

from assay.checks.arithmetic.links import Link
from assay.checks.arithmetic.sides import bare, in_base_units
from assay.checks.arithmetic.slips import Slip, with_unit
from assay.checks.arithmetic.tokens import Token
from assay.text.facts import Time, Unit

_DAY, _HALF_DAY = 86_400, 43_200


def _seconds(token: Token) -> Fraction | None:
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


def _judge_time(link: Link, terms: list[tuple[int, Token, Fraction]], result: Time) -> Slip | bool:
    total = sum(sign * seconds for sign, _, seconds in terms)
    times = [result, *(token.time for _, token, _ in terms if token.time)]
    twelve = any(time.either_half for time in times)
    # "9:95" will do on the way to 10:35, but not as a result.
    overfull = re.search(r":[6-9]", result.text) and not any(token.number for token in link.after)
    if (total - result.seconds) % (_HALF_DAY if twelve else _DAY) == 0 and not overfull:
        return True
    # "3:45 + 30 s = 4:15" counts minutes and seconds.
    in_minutes = sum(sign * seconds * (1 if token.time else 60) for sign, token, seconds in terms)
    if in_minutes == result.seconds and not overfull:
        return True
    on_twelve = twelve and all(time.either_half or time.text[-1] in "mM." for time in times)
    return Slip(result.span, _clock_face(int(total), result.text, twelve=on_twelve))


def _judge_duration(total: Fraction, result: Token, unit: Unit) -> Slip | bool:
    """ "9:00 - 17:00 = 8 hours" is a stretch of time, and "4:30 - 3:45 = 45 s" counts minutes and seconds."""
    step = result.number.step if result.number and result.number.step < 1 else 0
    seconds = [sign * total % Fraction(period) for sign in (1, -1) for period in (_DAY, _HALF_DAY)]
    readings = [reading / unit.factor for reading in seconds]
    if any(2 * abs(reading - bare(result)) <= step for reading in (*readings, total / 60 / unit.factor)):
        return True
    nearest = min(readings, key=lambda reading: abs(reading - bare(result)))
    return Slip((result.start, result.end), with_unit(nearest, unit), nearest)


def judge_clock(link: Link) -> Slip | bool:
    """Judges "9:45 + 50 min = 10:35" and "17:00 - 9:30 = 7.5 hours"."""
    terms, result = [], link.right.tokens[0]
    for sign, term in link.left.terms():
        if len(term.tokens) != 1 or (seconds := _seconds(term.tokens[0])) is None:
            return False
        terms.append((sign, term.tokens[0], seconds))
    if len(terms) < 2 or _seconds(result) is None:
        return False
    if result.time:
        return _judge_time(link, terms, result.time)
    total = sum((sign * seconds for sign, _, seconds in terms), Fraction(0))
    return result.unit is not None and _judge_duration(total, result, result.unit)
