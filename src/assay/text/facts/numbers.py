"""Numbers written in digits: reading one, and writing one in the style of another."""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction
from typing import Literal, NamedTuple

from assay.core.digits import COMMA_GROUPS, POINT_GROUPS, SPACED_GROUPS
from assay.core.limits import MAX_INTEGER_BITS
from assay.text.lexicon import LETTER, SPACE

DecimalMark = Literal[".", ","]

VULGAR = "¼-¾⅐-⅞"
_MAX_DIGITS = MAX_INTEGER_BITS * 3 // 10
_EXACT, _ONE = Fraction(0), Fraction(1)

_POINT_FORMS = rf"{COMMA_GROUPS}(?:\.\d+)?"
_COMMA_FORMS = rf"{POINT_GROUPS},\d+ | (?=\d+\.\d{{3}}\.\d){POINT_GROUPS}"
_SPACED_FORMS = rf"{SPACED_GROUPS}(?:[.,]\d+)?"
# "2 500 mg tablets" may be two tablets, and "12 737 MAX" twelve aircraft.
_COUNT_AND_SIZE = re.compile(r"\d\d? ([1-9]\d\d)(?: ?(?:[mk]?[gl]|mL|[cm]m|oz|[GM]B) [a-z]+s\b| [A-Z]{2,4} \d)")
_LATEX_MARK = re.compile(r"\{,\}|,\\! ?|\\,")
_DECIMAL_COMMA = r"(?<!\d,)(?:(?<![(\[{])|(?!\d+,\d+[)\]}]))\d+,\d+(?!,?\d|\.\d)"  # but "1,2,3" and "(2,5)" are lists
_PLAIN = r"\d+(?:[.．]\d+)? | \.\d+"
_DIGITS = re.compile(f"{_POINT_FORMS} | {_COMMA_FORMS} | {_SPACED_FORMS} | {_DECIMAL_COMMA} | {_PLAIN}", re.VERBOSE)
_DIGITS_WITH_POINT = re.compile(f"{_POINT_FORMS} | {_SPACED_FORMS} | {_PLAIN}", re.VERBOSE)
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_EXPONENT = re.compile(
    rf"[eE]([-+−]?\d{{1,5}})(?![{LETTER}\d])"
    rf"|{SPACE}?(?:[×x*·]|\\times|\\cdot){SPACE}?10"
    r"(?:(?:\^|\*\*)(?:[{(]([-+−]?\d{1,5})[})]|([-+−]?\d{1,5})(?![.^]?\d))"
    r"|([⁻⁺]?[⁰¹²³⁴-⁹]{1,5}))"
)
_FRACTION = re.compile(r"(?:(\d{1,9})(?: |-| and ))?(?<![/\d])(\d{1,999})[/⁄](\d{1,999})(?:th|rd)?s?(?![/\d]|[.,]\d)")
_VULGAR = re.compile(rf"(?:(\d{{1,9}}){SPACE}?)?([{VULGAR}])")
_COMMA_IN_DIGITS, _POINT_IN_DIGITS = (
    re.compile(r",\d"),
    re.compile(r"\.\d"),
)  # far quicker to look for than the next two
_COMMA_DECIMALS = re.compile(r"(?<![\d,(\[{])(?:\d+,\d\d?|0,\d+)(?!,?\d)")
_POINT_DECIMALS = re.compile(r"(?<![\d.])(?:\d+\.(?:\d\d?|\d{4,})|0\.\d+)(?!\.?\d)")


class Numeral(NamedTuple):
    """A number with no sign or unit; the fields are those of `Quantity`."""

    value: Fraction
    step: Fraction
    end: int
    other: Fraction | None = None
    ordinal: bool = False


def decimal_mark(text: str) -> DecimalMark | None:
    """The decimal mark of a text, if its numbers show one and only one."""
    comma = _COMMA_IN_DIGITS.search(text) and _COMMA_DECIMALS.search(text)
    point = _POINT_IN_DIGITS.search(text) and _POINT_DECIMALS.search(text)
    return None if bool(comma) == bool(point) else "," if comma else "."


def _mark_of(written: str, decimal: DecimalMark | None) -> str | None:
    """Which character of a number is its decimal mark."""
    marks = [character for character in written if character in ".,．"]
    if not marks or marks.count(marks[-1]) > 1:
        return None
    if _AMBIGUOUS.fullmatch(written):
        return marks[0] if marks[0] == (decimal or ".") else None
    return marks[-1]


def _integer(digits: str) -> int:
    return int(digits if len(digits) < 100 else Decimal(digits))  # `int` alone turns down more than 4,300 digits


def fraction_at(text: str, start: int) -> Numeral | None:
    if match := _VULGAR.match(text, start):
        top, bottom = unicodedata.normalize("NFKC", match[2]).split("⁄")
        return Numeral(int(match[1] or 0) + Fraction(int(top), int(bottom)), _EXACT, match.end())
    match = _FRACTION.match(text, start)
    if not match or not int(match[3]):
        return None
    part = Fraction(int(match[2]), int(match[3]))
    return None if match[1] and part >= 1 else Numeral(int(match[1] or 0) + part, _EXACT, match.end())


def decimal_at(text: str, start: int, decimal: DecimalMark | None = None) -> Numeral | None:
    """The whole or decimal number that starts at `start`; None if there is none, or it is past the limit on size."""
    match = (_DIGITS_WITH_POINT if decimal == "." else _DIGITS).match(text, start)
    if not match or len(written := _LATEX_MARK.sub("'", match[0])) > _MAX_DIGITS:
        return None
    if written.isdecimal():
        return Numeral(Fraction(_integer(written)), _ONE, match.end())
    digits = _integer(re.sub(r"\D", "", written))
    mark = _mark_of(written, decimal or ("," if text[match.end() : match.end() + 2].strip() == "€" else None))
    step = Fraction(1, 10 ** len(written.rpartition(mark)[2]) if mark else 1)
    other = Fraction(digits, 1 if mark else 1000) if decimal is None and _AMBIGUOUS.fullmatch(written) else None
    if pair := _COUNT_AND_SIZE.match(text, start):
        other = Fraction(pair[1])
    return Numeral(digits * step, step, match.end(), other)


def digits_at(text: str, start: int, decimal: DecimalMark | None = None) -> Numeral | None:
    """As `decimal_at`, but also a fraction, a mixed number or scientific notation."""
    number = fraction_at(text, start) or decimal_at(text, start, decimal)
    power = number and _EXPONENT.match(text, number.end)
    if not number or not power:
        return number
    exponent = int(unicodedata.normalize("NFKC", power[power.lastindex or 0]).replace("−", "-"))
    if abs(exponent) > _MAX_DIGITS:
        return None
    scale = Fraction(10) ** exponent
    return Numeral(number.value * scale, number.step * scale, power.end())


def decimal_places(value: Fraction) -> int | None:
    """How many decimals write the value in full; None if they never end."""
    twos = (value.denominator & -value.denominator).bit_length() - 1
    rest, fives = value.denominator >> twos, 0
    while rest % 5 == 0:
        rest, fives = rest // 5, fives + 1
    return max(twos, fives) if rest == 1 else None


def write_number(value: Fraction, like: str = "", *, places: int | None = None) -> str:
    """The value with the decimal mark and grouping of `like`.

    Unless `places` is given, it has as many decimals as `like`, and more if up to six make it exact.
    """
    match = _DIGITS.search(like)
    written = _LATEX_MARK.sub("", match[0]) if match else "0"
    mark = _mark_of(written, decimal_mark(like))
    whole, _, decimals = written.rpartition(mark) if mark else (written, "", "")
    group = next((character for character in whole if not character.isdecimal()), "")
    if places is None:
        needed = decimal_places(value)
        places = max(len(decimals), needed) if needed is not None and needed <= 6 else len(decimals) or 2
    digits = str(Decimal(int(abs(value) * 10**places + Fraction(1, 2)))).zfill(places + 1)
    whole, decimals = digits[: len(digits) - places], digits[len(digits) - places :]
    grouped = format(Decimal(whole), ",f").replace(",", group)
    sign = "" if value >= 0 or not digits.strip("0") else "−" if "−" in like else "-"
    return sign + grouped + ((mark or ("," if group == "." else ".")) + decimals if places else "")
