"""A number with all that belongs to it: sign, currency, scale, unit, the other end of its range, and its bound."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import cast

from assay.text.facts import Bound, Quantity, Unit, numbers, units
from assay.text.facts.numbers import VULGAR, DecimalMark, Numeral, digits_at
from assay.text.lexicon import DASH, END, LETTER, SPACE, WORDS, any_of, split_words, word_before, word_set, words_before
from assay.text.words import word_list


def _bounds(side: str) -> dict[str, Bound]:
    return {words: cast(Bound, bound) for bound, all_ in WORDS["bounds"][side].items() for words in split_words(all_)}


_BOUNDS_BEFORE, _BOUNDS_AFTER = _bounds("before"), _bounds("after")
_BOUND_AFTER = re.compile(rf"\+(?![\d(]| ?[\d$])|{SPACE}({any_of(_BOUNDS_AFTER)}){END}(?! than|{SPACE}\d)")
_CURRENCY = re.compile(rf"([A-Z]{{0,2}}[^\w\s]|[A-Z]{{3}}|Rs|kr)(?:(?<=Rs)\.)?{SPACE}?([-−])?(?=\.?[\d{VULGAR}])")
_ORDINAL = re.compile(rf"(?:st|nd|rd|th){END}")
_BEFORE_UNIT = re.compile(rf"(?:{SPACE}|[-‐‑])?")
_ARTICLE = re.compile(rf"(?i) an?{END}")
_WORD = re.compile(rf"[{LETTER}]+")
_MARK = re.compile(rf"p{END}|″")  # pence and inches, only against the digits
_FEET = re.compile(r"['’′] ?(\d\d?)(?:[\"”″]|'')")
_NEXT_PART = re.compile(r",? and |,? |")
_RANGE = re.compile(rf"{SPACE}?{DASH}{SPACE}?|[ -](?:to|bis|à|(and))[ -]")
_SHORT_YEARS = re.compile(rf"[12]\d{{3}}{DASH}\d\d")
_TWO_NUMBERS = re.compile(r"(\d{1,3}) (?=[1-9]\d\d(?![\d/]))")
_YEAR = re.compile(r"[12]\d{3}")
_SIGN_WORD = re.compile(r"(?i)(?<!\w)(?:minus|negative) \Z")
# Sizes that are written one after the other to make one amount, as in "5 ft 10 in".
_COMPOUNDS = (
    "week day h min s",
    "year month",
    "mi yd ft in",
    "km m cm",
    "lb oz",
    "kg g",
    "L mL",
    "$ EUR cent",
    "GBP penny",
)
_SMALLER = {name: row.split()[index + 1 :] for row in _COMPOUNDS for index, name in enumerate(row.split())}


@dataclass(slots=True)
class _Amount:
    """One end of a range, or a whole quantity."""

    start: int
    number_start: int
    number: Numeral
    end: int
    scale: int = 1
    unit: Unit | None = None
    worded: bool = False

    @property
    def value(self) -> Fraction:
        return self.number.value if self.scale == 1 else self.number.value * self.scale


def _worded(text: str, start: int) -> Numeral | None:
    match = _WORD.match(text, start)
    word = match[0].lower() if match else ""
    if not match or word not in numbers.STARTS:
        return None
    if word == "half" and word_before(text, start) in word_set("before_a_part"):
        return None
    if number := numbers.words_at(text, start):
        article = _ARTICLE.match(text, number.end) if word == "half" else None
        end = article.end() if article else number.end
        counted = article and (units.unit_at(text, end + 1) or numbers.scale_at(text, end)[0] > 1)
        return number._replace(end=end) if counted else number
    found = units.unit_at(text, match.end() + 1) if text[match.end() : match.end() + 1] == " " else None
    if not found:
        return None
    if word in numbers.FOREIGN:
        return Numeral(Fraction(numbers.FOREIGN[word]), Fraction(1), match.end())
    period = found[0].name in ("min", "h", "day", "week", "fortnight", "month", "year", "decade", "century")
    counts = start == 0 or word_before(text, start) in word_set("before_one") or text.startswith(" and a ", found[1])
    return Numeral(Fraction(1), Fraction(1), match.end()) if period and counts else None


def _unit_after(text: str, amount: _Amount) -> tuple[Unit, int] | None:
    gap = _BEFORE_UNIT.match(text, amount.end)
    found = units.unit_at(text, gap.end() if gap else amount.end)
    if found and found[0].currencies and re.match(r"[^\w\s]\d", text[found[1] - 1 : found[1] + 1]):
        found = None  # the sign belongs to the next number
    if amount.unit:
        if found and found[0].currencies & amount.unit.currencies and found[0].factor == amount.unit.factor:
            return found  # "$20 CAD" says which dollar
        return units.with_rate(amount.unit, text, amount.end)
    value = amount.value
    tens = found and text[amount.end : found[1]] == "s" and value % 10 == 0
    if tens and (value >= 1000 or word_before(text, amount.start) in word_set("before_decade")):
        return None
    mark = None if found or value >= 100 else _MARK.match(text, amount.end)
    if mark and (unit := units.read_unit("pence" if mark[0] == "p" else "in")):
        return unit, mark.end()
    return found


def _simple(text: str, start: int, decimal: DecimalMark | None) -> _Amount | None:
    sign = None if text[start : start + 1].isdecimal() else _CURRENCY.match(text, start)
    currency = sign and units.currency_signs().get(sign[1])
    number_start = sign.end() if sign and currency else start
    digits = digits_at(text, number_start, decimal)
    number = digits or _worded(text, number_start)
    if number is None:
        return None
    if digits and not currency and (suffix := _ORDINAL.match(text, number.end)):
        number = Numeral(number.value, Fraction(0), suffix.end(), ordinal=True)
    if number.ordinal:
        return _Amount(start, number_start, number, number.end, worded=not digits)
    number = numbers.with_part(number, text, number.end)
    scale, end = numbers.scale_at(text, number.end, money=bool(currency), whole=number.step == 1)
    amount = _Amount(start, number_start, number._replace(end=end), end, scale, currency or None, not digits)
    if found := _unit_after(text, amount):
        amount.unit, amount.end = found
    if sign and currency and sign[2]:
        _negate(amount, start)
    return amount


def _negate(amount: _Amount, start: int) -> None:
    number = amount.number
    amount.number = number._replace(value=-number.value, other=number.other and -number.other)
    if amount.number_start == amount.start:
        amount.number_start = start
    elif start == amount.start:
        amount.number_start -= 1
    amount.start = start


def _add_smaller_parts(text: str, amount: _Amount, decimal: DecimalMark | None) -> None:
    if not amount.unit and (feet := _FEET.match(text, amount.end)):
        amount.unit, amount.end = units.read_unit("ft"), feet.end()
        amount.number = Numeral(amount.value + Fraction(int(feet[1]), 12), Fraction(1, 12), feet.end())
    unit = last = amount.unit
    if not unit or not last or amount.scale != 1 or amount.value.denominator != 1:
        return
    if (half := numbers.with_part(amount.number, text, amount.end)) is not amount.number:
        amount.number, amount.end = half, half.end
    while last.name in _SMALLER and (link := _NEXT_PART.match(text, amount.end)):
        part = _simple(text, link.end(), decimal)
        if part and last.name == "ft" and not part.unit and text[part.end : part.end + 4] == " in ":
            part.unit, part.end = units.read_unit("in"), part.end + 3
        if not part or not part.unit or part.unit.name not in _SMALLER[last.name]:
            return
        if part.value * part.unit.factor >= last.factor or (unit.currencies and "," in link[0]):
            return
        ratio = part.unit.factor / unit.factor
        amount.number = Numeral(amount.value + part.value * ratio, part.number.step * ratio, part.number.end)
        amount.end, last = part.end, part.unit


def _sign_start(text: str, start: int, floor: int) -> int | None:
    """Where the minus sign of the amount at `start` begins, if it has one."""
    if start <= floor:
        return None
    sign, before = text[start - 1], text[max(0, start - 2) : start - 1]
    if sign in "-−－":
        return None if re.match(rf"[{LETTER}\d)\]%°-]", before) or start - 1 == floor > 0 else start - 1
    word = _SIGN_WORD.search(text, max(floor, start - 9), start) if sign == " " and before in "se" else None
    if not word and sign != "–":
        return None
    at = word.start() if word else start - 1
    leads = word_before(text, at)
    return at if not leads or (leads in word_set("before_sign") and not text[at - 1].isalpha()) else None


def _amount(text: str, start: int, decimal: DecimalMark | None, floor: int) -> _Amount | None:
    amount = _simple(text, start, decimal)
    if amount and not amount.number.ordinal:
        _add_smaller_parts(text, amount, decimal)
        if (sign := _sign_start(text, start, floor)) is not None:
            _negate(amount, sign)
    return amount


def _are_alike(text: str, low: _Amount, high: _Amount, link: str, before: list[str]) -> bool:
    """Whether two amounts may be the ends of one range. Those of "from $5 in 2022 to $7" are not."""
    if low.unit:
        return not high.unit or low.unit in (high.unit, high.unit.amount)
    if before[-1:] == ["in"] and _YEAR.fullmatch(text, low.start, low.end):
        return not high.unit and high.scale == 1
    if high.unit:
        return high.number_start == high.start
    return len(link) == 1 or len(link.strip()) > 1  # "3 - 5" is as likely a difference


def _upper_end(text: str, low: _Amount, before: list[str], decimal: DecimalMark | None) -> _Amount | None:
    """The upper end of a range that starts with `low`, which takes its scale and unit if it has none."""
    link = _RANGE.match(text, low.end)
    if not link or low.number.ordinal or (link[1] and before[-1:] != ["between"]):
        return None
    high = _amount(text, link.end() + (text[link.end() : link.end() + 1] in ("-", "−")), decimal, low.end)
    if not high or high.number.ordinal or high.worded != low.worded:
        return None
    if not _are_alike(text, low, high, link[0], before):
        return None
    if _SHORT_YEARS.fullmatch(text, low.start, high.end):
        high.number = high.number._replace(value=low.value // 100 * 100 + high.value)
    scale = high.scale if low.scale == 1 and low.value < high.number.value else low.scale
    changes = before[-1:] == ["from"] and not word_set("before_range").intersection(before[-3:-1])
    if changes or low.number.value * scale < high.value:
        low.scale, low.unit = scale, high.unit or low.unit
    return high if not changes and low.value < high.value else None


def _bound(text: str, before: list[str], end: int) -> Bound:
    for count in (3, 2, 1):
        if len(before) >= count and (bound := _BOUNDS_BEFORE.get(" ".join(before[-count:]))):
            return "exactly" if before[0] == ">" == before[-1] else bound  # a quotation in Markdown
    after = _BOUND_AFTER.match(text, end)
    return _BOUNDS_AFTER.get(after[1], "at_least") if after else "exactly"


def _parts(text: str, amount: _Amount, before: list[str], decimal: DecimalMark | None) -> tuple[Quantity, ...]:
    """A number that follows a noun may be its label, and the digits after the space another number."""
    pair = _TWO_NUMBERS.match(text, amount.start, amount.number.end)
    if not pair or not before or not before[-1].isalpha() or before[-1] in word_list("function"):
        return ()
    label = Quantity(pair.span(1), pair[1], Fraction(pair[1]), Fraction(1), pair.span(1))
    return (label, second) if (second := quantity_at(text, pair.end(), decimal, pair.end())) else ()


def quantity_at(text: str, start: int, decimal: DecimalMark | None = None, floor: int = 0) -> Quantity | None:
    """The quantity whose currency or number is at `start`. Its sign is looked for no further back than `floor`."""
    low = _amount(text, start, decimal, floor)
    if low is None:
        return None
    before = words_before(text, low.start)
    high = _upper_end(text, low, before, decimal)
    last, number = high or low, low.number
    return Quantity(
        span=(low.start, last.end),
        text=text[low.start : last.end],
        value=low.value,
        step=number.step if low.scale == 1 else number.step * low.scale,
        number_span=(low.number_start, last.number.end),
        unit=low.unit,
        other=number.other and number.other * low.scale,
        parts=_parts(text, low, before, decimal),
        high=high.value if high else None,
        bound=_bound(text, before, last.end),
        ordinal=number.ordinal,
        worded=low.worded,
    )
