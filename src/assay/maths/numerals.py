"""Numerals as exact numbers, and exact numbers as text that the grammar reads back."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction

from assay.core.digits import COMMA_GROUPS, POINT_GROUPS, SPACED_GROUPS
from assay.core.limits import MAX_INTEGER_BITS
from assay.maths.errors import TooLargeError, UnreadableError
from assay.maths.tree import Apply, Node, Number

TOO_MANY_BITS = f"a number in it would have more than {MAX_INTEGER_BITS:,} bits"
VULGAR = "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"

_MAX_EXPONENT = MAX_INTEGER_BITS * 3 // 10
_COMMA_IN_BRACKETS = re.compile(r"[(\[{]-?[1-9]\d*(?:,[1-9]\d*)+(?:[)\]]|\\\})")
_MIXED = re.compile(r"(\d+) (\d{1,3})/(\d{1,3})(?![\d.^])")
_IN_BASE = re.compile(r"(\d[\dA-F]*)(?:_\{?(\d\d?)\}?|([₀-₉]{1,2}))")


def _pattern(groups: str, point: str) -> re.Pattern[str]:
    whole = rf"{SPACED_GROUPS}|{groups}\d*"
    decimals = rf"(?:{point}|\{{,\}})(?=\d|\\overline|\\bar)(?P<part>\d*)(?:\\(?:overline|bar)\{{(?P<cycle>\d+)\}})?"
    return re.compile(rf"(?P<whole>{whole})(?:{decimals})?(?:[eE](?P<exponent>[-+−]?\d+))?")


_UNGROUPED = _pattern("", r"\.")
_GROUPED = _pattern(rf"(?<!\d,){COMMA_GROUPS}(?!,\d)|", r"\.")
_DECIMAL_COMMA = _pattern(f"{POINT_GROUPS}|", "[.,]")


def read_numeral(text: str, start: int, *, decimal_comma: bool, grouping: bool) -> Node:
    """The numeral that begins at `start`. Its span says where it ends."""
    if text[start] in VULGAR:
        top, bottom = unicodedata.normalize("NFKC", text[start]).split("⁄")
        return _fraction(top, bottom, (start, start + 1))
    if (mixed := _MIXED.match(text, start)) and int(mixed[2]) < int(mixed[3]):
        whole = Number(Fraction(int(mixed[1])), span=mixed.span(1))
        return Apply("mixed", (whole, _fraction(mixed[2], mixed[3], (mixed.start(2), mixed.end()))), span=mixed.span())
    if based := _IN_BASE.match(text, start):
        return _in_base(based)
    # (312,123) is a pair: a number alone has no need of brackets.
    listed = not grouping or any(_COMMA_IN_BRACKETS.match(text, max(start - back, 0)) for back in (1, 2))
    found = (_DECIMAL_COMMA if decimal_comma else _UNGROUPED if listed else _GROUPED).match(text, start)
    if not found or found.end() == start:
        raise UnreadableError(f"{text[start]!r} has no meaning here")
    return _decimal(found)


def _fraction(top: str, bottom: str, span: tuple[int, int]) -> Node:
    return Apply("frac", tuple(Number(Fraction(int(part)), span=span) for part in (top, bottom)), span=span)


def _in_base(found: re.Match[str]) -> Node:
    base = int(unicodedata.normalize("NFKC", found[2] or found[3]))
    try:
        value = int(found[1], max(base, 1))
    except ValueError:
        raise UnreadableError(f"{found[1]} is not a numeral in base {base}") from None
    return Apply("base", tuple(Number(Fraction(n), span=found.span()) for n in (value, base)), span=found.span())


def _decimal(found: re.Match[str]) -> Number:
    part, cycle = found["part"] or "", found["cycle"]
    value = Fraction(int("".join(filter(str.isdecimal, found["whole"])) + part), 10 ** len(part))
    if cycle:
        return Number(value + Fraction(int(cycle), (10 ** len(cycle) - 1) * 10 ** len(part)), span=found.span())
    exponent = int((found["exponent"] or "0").replace("−", "-"))
    if abs(exponent) > _MAX_EXPONENT:
        raise TooLargeError(TOO_MANY_BITS)
    places = len(part) - exponent if part or exponent else None
    return Number(value * Fraction(10) ** exponent if exponent else value, places, span=found.span())


def integer_text(number: int) -> str:
    """`str` refuses an integer of more than 4,300 digits."""
    return str(Decimal(number))


def fraction_text(number: Fraction) -> str:
    top = integer_text(number.numerator)
    return top if number.denominator == 1 else f"{top}/{integer_text(number.denominator)}"


def list_text(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"
